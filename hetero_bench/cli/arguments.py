import re
from itertools import pairwise

from hetero_bench.base.errors import UserError, suggest
from hetero_bench.config.overrides import for_hydra

COMMANDS = ("train", "metrics", "diagnose", "predict", "study", "status", "report", "download", "list", "ui", "sync")

# Hydra's flags that take a value, which must not be mistaken for a command word.
FLAGS_WITH_VALUE = (
    *("--cfg", "-c", "--package", "-p", "--info", "-i", "--experimental-rerun"),
    *("--config-path", "-cp", "--config-name", "-cn", "--config-dir", "-cd"),
)


def rewrite(arguments: list[str], sweeping: bool = False) -> list[str]:
    """Put the overrides first and together, as argparse needs them, and a leading word as `command=<word>`."""
    overrides: list[str] = []
    flags: list[str] = []
    for previous, argument in pairwise(["", *arguments]):
        is_info_override = previous in ("--info", "-i") and "=" in argument  # that flag's value is optional
        if argument.startswith("-") or (previous in FLAGS_WITH_VALUE and not is_info_override):
            flags.append(argument)
        elif not overrides and re.fullmatch(r"[\w-]+", argument):
            overrides.append(f"command={check_command(argument)}")
        elif argument.startswith("report.names."):  # its keys are the user's, so Hydra has to add them
            overrides.append(f"++{argument}")
        elif "=" in argument or argument.startswith("~"):
            overrides.append(argument)
        else:
            raise UserError(
                f"'{argument}' is not an override. Write key=value without spaces, as in dataset=texas; "
                "a command word goes first."
            )
    return for_hydra(overrides, sweeping) + flags


def check_command(word: str) -> str:
    if word not in COMMANDS:
        raise UserError(f"'{word}' is not a command. {suggest(word, COMMANDS)}")
    return word


def completion_line(line: str) -> str:
    """Hydra completes from the whole line, which it reads from COMP_LINE and parses as overrides."""
    return re.sub(rf"^(\s*\S+\s+)({'|'.join(COMMANDS)})(?=\s)", r"\1command=\2", line)
