"""Rewriting the command line as people type it into the one that Hydra parses."""

import re

from hetero_bench.errors import UserError, suggest

COMMANDS = ("train", "metrics", "diagnose", "study", "report", "download", "list", "ui", "sync")

# Hydra's flags that take a value, which must not be mistaken for a command word.
FLAGS_WITH_VALUE = (
    *("--cfg", "-c", "--package", "-p", "--info", "-i", "--experimental-rerun"),
    *("--config-path", "-cp", "--config-name", "-cn", "--config-dir", "-cd"),
)
# Free text, which Hydra's grammar would reject (`~/runs`, `données`) or read as a sweep (`a,b`).
TEXT_OVERRIDE = re.compile(r"(\+*(?:paths\.\w+|mlflow\.experiment|(?:model|dataset)\.name))=(.+)", re.DOTALL)
# A range, whose quotes the shell has taken away.
RANGE_OVERRIDE = re.compile(r"(\+*sweep\.space\.[\w.]+)=(\w+\(.*\))")


def rewrite(arguments: list[str]) -> list[str]:
    """Overrides first and together, as argparse needs them, with a leading word as `command=<word>`."""
    overrides: list[str] = []
    flags: list[str] = []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        is_info_override = previous in ("--info", "-i") and "=" in argument  # that flag's value is optional
        if argument.startswith("-") or (previous in FLAGS_WITH_VALUE and not is_info_override):
            flags.append(argument)
        elif not overrides and re.fullmatch(r"[\w-]+", argument):
            overrides.append(f"command={check_command(argument)}")
        elif "=" in argument or argument.startswith("~"):
            overrides.append(_quote_text(argument))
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


def _quote_text(override: str) -> str:
    match = TEXT_OVERRIDE.fullmatch(override) or RANGE_OVERRIDE.fullmatch(override)
    if not match or match[2][0] in "'\"" or "${" in match[2]:
        return override
    # Inside quotes, backslashes need doubling only before a quote or at the end.
    text = re.sub(r"(\\+)(?='|$)", r"\1\1", match[2]).replace("'", r"\'")
    return f"{match[1]}='{text}'"
