"""The text of overrides: taking one apart, quoting it for Hydra, and writing a command line."""

import re
import shlex
import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

# These steer a study or a diagnosis itself. Any other key on the command line is meant for its trainings.
STEERING_SECTIONS = ("command", "study", "budget", "cluster", "hydra")
# Free text, which Hydra's grammar would reject (`~/runs`, `données`) or read as a sweep (`a,b`).
TEXT_OVERRIDE = re.compile(
    r"(\+*(?:paths\.\w+|predict\.run|mlflow\.experiment|(?:model|dataset)\.name|report\.names\.[^=]+"
    r"|predict\.explain(?!=null$)|report\.runs(?!=\[|=null$)))=(.+)",
    re.DOTALL,
)
FILE_OVERRIDE = re.compile(
    r"(\+*dataset\.(?:edges|nodes|features|path|label|id|source|target|split|ignore|text|keep|categories|unlabeled"
    r"|weight|time|as_of|args\.root))=(.+)",
    re.DOTALL,
)
PLAIN_SWEEP = re.compile(r"[\w./-]+(,[\w./-]+)+|(choice|range|glob)\(.*\)", re.ASCII)
# A range, whose quotes the shell has taken away.
RANGE_OVERRIDE = re.compile(r"(\+*sweep\.space\.[\w.]+)=(\w+\(.*\))")


def override_key(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def override_section(override: str) -> str:
    return re.split(r"[./]", override_key(override))[0]


def override_value(override: str) -> Any:
    text = override.partition("=")[2]
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        return text


def config_flags(words: list[str]) -> list[str]:
    """Those of a command's words that name its config files."""
    return [
        word
        for previous, word in pairwise(words)
        if re.match("--config-|-c[dnp]", word) or re.fullmatch(r"--config-\w+|-c[dnp]", previous)
    ]


def command_line(words: list[str], flags: list[str] | None = None) -> str:
    """A line to paste into a shell, without the quotes that `rewrite` added. `flags` are by default this one's."""
    if flags is None:
        flags = config_flags(sys.argv)
    bare = (re.sub(r"^([^=]*)='([^\\']*)'$", r"\1=\2", word) for word in words)
    typed = (
        unquoted if quote_text(unquoted, False) in (word, unquoted) and _is_text(unquoted) else word
        for unquoted, word in zip(bare, words, strict=True)
    )
    return shlex.join(["hetero-bench", *(word.removeprefix("command=") for word in typed), *flags])


def _is_text(override: str) -> re.Match[str] | None:
    return TEXT_OVERRIDE.fullmatch(override) or FILE_OVERRIDE.fullmatch(override) or RANGE_OVERRIDE.fullmatch(override)


def quote_text(override: str, sweeping: bool) -> str:
    match = _is_text(override)
    if not match or re.fullmatch(r"'.*'|\".*\"", match[2], re.DOTALL) or "${" in match[2]:
        return override
    if match.re is FILE_OVERRIDE:
        several = sweeping and PLAIN_SWEEP.fullmatch(match[2]) and not Path(match[2]).exists()
        if several or match[2] == ("false" if match[1].endswith("unlabeled") else "null"):
            return override
    # Inside quotes, backslashes need doubling only before a quote or at the end.
    text = re.sub(r"(\\+)(?='|$)", r"\1\1", match[2]).replace("'", r"\'")
    return f"{match[1]}='{text}'"
