"""Rewriting the command line as people type it into the one that Hydra parses."""

import re

from hetero_bench.base.errors import UserError, suggest
from hetero_bench.config.overrides import quote_text

COMMANDS = ("train", "metrics", "diagnose", "predict", "study", "status", "report", "download", "list", "ui", "sync")

# Hydra's flags that take a value, which must not be mistaken for a command word.
FLAGS_WITH_VALUE = (
    *("--cfg", "-c", "--package", "-p", "--info", "-i", "--experimental-rerun"),
    *("--config-path", "-cp", "--config-name", "-cn", "--config-dir", "-cd"),
)
STARTS_A_MULTIRUN = re.compile(r"-m|--multirun|\+*hydra\.mode=MULTIRUN|\+*cluster=(?!null$).+")


def rewrite(arguments: list[str]) -> list[str]:
    """Overrides first and together, as argparse needs them, with a leading word as `command=<word>`."""
    overrides: list[str] = []
    flags: list[str] = []
    sweeping = any(map(STARTS_A_MULTIRUN.fullmatch, arguments))
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        is_info_override = previous in ("--info", "-i") and "=" in argument  # that flag's value is optional
        if argument.startswith("-") or (previous in FLAGS_WITH_VALUE and not is_info_override):
            flags.append(argument)
        elif not overrides and re.fullmatch(r"[\w-]+", argument):
            overrides.append(f"command={check_command(argument)}")
        elif argument.startswith("report.names."):  # its keys are the user's, so Hydra has to add them
            overrides.append(quote_text(f"++{argument}", sweeping))
        elif "=" in argument or argument.startswith("~"):
            overrides.append(quote_text(argument, sweeping))
        else:
            raise UserError(
                f"'{argument}' is not an override. Write key=value without spaces, as in dataset=texas; "
                "a command word goes first."
            )
    return overrides + flags


def check_command(word: str) -> str:
    if word not in COMMANDS:
        raise UserError(f"'{word}' is not a command. {suggest(word, COMMANDS)}")
    return word


def completion_line(line: str) -> str:
    """Hydra completes from the whole line, which it reads from COMP_LINE and parses as overrides."""
    return re.sub(rf"^(\s*\S+\s+)({'|'.join(COMMANDS)})(?=\s)", r"\1command=\2", line)
