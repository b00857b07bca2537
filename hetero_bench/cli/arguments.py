"""Rewriting the command line as people type it into the one that Hydra parses."""

import re
import shlex
import sys
from pathlib import Path

from hetero_bench.errors import UserError, suggest

COMMANDS = ("train", "metrics", "diagnose", "study", "report", "download", "list", "ui", "sync")

# Hydra's flags that take a value, which must not be mistaken for a command word.
FLAGS_WITH_VALUE = (
    *("--cfg", "-c", "--package", "-p", "--info", "-i", "--experimental-rerun"),
    *("--config-path", "-cp", "--config-name", "-cn", "--config-dir", "-cd"),
)
# Free text, which Hydra's grammar would reject (`~/runs`, `données`) or read as a sweep (`a,b`).
TEXT_OVERRIDE = re.compile(r"(\+*(?:paths\.\w+|mlflow\.experiment|(?:model|dataset)\.name))=(.+)", re.DOTALL)
FILE_OVERRIDE = re.compile(
    r"(\+*dataset\.(?:edges|nodes|features|path|label|id|source|target|split|ignore|unlabeled|args\.root))=(.+)",
    re.DOTALL,
)
PLAIN_SWEEP = re.compile(r"[\w./-]+(,[\w./-]+)+|(choice|range|glob)\(.*\)", re.ASCII)
# A range, whose quotes the shell has taken away.
RANGE_OVERRIDE = re.compile(r"(\+*sweep\.space\.[\w.]+)=(\w+\(.*\))")


def rewrite(arguments: list[str]) -> list[str]:
    """Overrides first and together, as argparse needs them, with a leading word as `command=<word>`."""
    overrides: list[str] = []
    flags: list[str] = []
    sweeping = bool({"-m", "--multirun", "cluster=slurm"} & set(arguments))
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        is_info_override = previous in ("--info", "-i") and "=" in argument  # that flag's value is optional
        if argument.startswith("-") or (previous in FLAGS_WITH_VALUE and not is_info_override):
            flags.append(argument)
        elif not overrides and re.fullmatch(r"[\w-]+", argument):
            overrides.append(f"command={check_command(argument)}")
        elif "=" in argument or argument.startswith("~"):
            overrides.append(_quote_text(argument, sweeping))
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


def command_line(words: list[str]) -> str:
    """A line to paste into a shell, with this one's config files, and without the quotes that `rewrite` added."""
    flags = [
        word
        for previous, word in zip(sys.argv, sys.argv[1:], strict=False)
        if re.match("--config-|-c[dnp]", word) or re.fullmatch(r"--config-\w+|-c[dnp]", previous)
    ]
    bare = (re.sub(r"^([^=]*)='([^\\']*)'$", r"\1=\2", word) for word in words)
    typed = (
        own if _quote_text(own, False) in (word, own) and _is_text(own) else word
        for own, word in zip(bare, words, strict=True)
    )
    return shlex.join(["hetero-bench", *typed, *flags])


def _is_text(override: str) -> re.Match[str] | None:
    return TEXT_OVERRIDE.fullmatch(override) or FILE_OVERRIDE.fullmatch(override) or RANGE_OVERRIDE.fullmatch(override)


def _quote_text(override: str, sweeping: bool) -> str:
    match = _is_text(override)
    if not match or re.fullmatch(r"'.*'|\".*\"", match[2], re.DOTALL) or "${" in match[2]:
        return override
    if match.re is FILE_OVERRIDE:
        several = sweeping and PLAIN_SWEEP.fullmatch(match[2]) and not Path(match[2]).exists()
        if several or (match[2] == "null" and not match[1].endswith("unlabeled")):
            return override
    # Inside quotes, backslashes need doubling only before a quote or at the end.
    text = re.sub(r"(\\+)(?='|$)", r"\1\1", match[2]).replace("'", r"\'")
    return f"{match[1]}='{text}'"
