import re
import shlex
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from hetero_bench.data.own.settings import format_key

# These steer a study or a diagnosis itself. Any other key on the command line is meant for its trainings.
STEERING_SECTIONS = ("command", "study", "budget", "cluster", "hydra")
# Free text, which Hydra's grammar would reject (`~/runs`, `données`) or read as a sweep (`a,b`).
TEXT_OVERRIDE = re.compile(
    r"(\+*(?:paths\.\w+|predict\.run|mlflow\.experiment|(?:model|dataset)\.name|report\.names\.[^=]+"
    r"|dataset\.formats\.[^=]+"
    r"|predict\.explain(?!=null$)|report\.runs(?!=\[|=null$)))=(.+)",
    re.DOTALL,
)
FILE_OVERRIDE = re.compile(
    r"(\+*dataset\.(?:(?:edges|nodes|features|path|label|id|source|target|split|ignore|text|keep|categories|as_of"
    r"|args\.root)(?!=null$)|(?:weight|time)(?!=null$|=false$)|unlabeled(?!=false$)))=(.+)",
    re.DOTALL,
)
FORMAT = re.compile(r"^\+*dataset\.formats\.([^=]+)=")  # of a column, which no config can declare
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
    return [
        word
        for previous, word in pairwise(words)
        if re.match("--config-|-c[dnp]", word) or re.fullmatch(r"--config-\w+|-c[dnp]", previous)
    ]


def command_line(words: list[str], flags: list[str] | None = None) -> str:
    """Write a line to paste into a shell. `flags` are by default those of this command."""
    if flags is None:
        flags = config_flags(sys.argv)
    return shlex.join(["hetero-bench", *(_as_typed(word).removeprefix("command=") for word in words), *flags])


def for_hydra(overrides: Sequence[str], sweeping: bool = False) -> list[str]:
    """Quote the free text. A key that is added only so that it can be swept is left to the sweep, which adds it."""
    keys = {override_key(each) for each in overrides if not each.startswith("~") and not each.endswith("=null")}
    swept = tuple(f"+{key.removeprefix('sweep.space.')}=" for key in keys if key.startswith("sweep.space."))
    overrides = [FORMAT.sub(lambda found: f"++dataset.formats.{format_key(found[1])}=", each) for each in overrides]
    return [_quoted(override, sweeping) for override in overrides if not override.startswith(swept)]


def _as_typed(override: str) -> str:
    bare = re.sub(r"^([^=]*)='([^\\']*)'$", r"\1=\2", override)
    return bare if _quoted(bare, sweeping=False) == override else override


def _quoted(override: str, sweeping: bool) -> str:
    match = TEXT_OVERRIDE.fullmatch(override) or FILE_OVERRIDE.fullmatch(override) or RANGE_OVERRIDE.fullmatch(override)
    if not match:
        return override
    key, value = match.groups()
    is_a_sweep = sweeping and match.re is FILE_OVERRIDE and PLAIN_SWEEP.fullmatch(value) and not Path(value).exists()
    if is_a_sweep or re.fullmatch(r"'.*'|\".*\"", value, re.DOTALL) or "${" in value:
        return override
    # Inside quotes, backslashes need doubling only before a quote or at the end.
    text = re.sub(r"(\\+)(?='|$)", r"\1\1", value).replace("'", r"\'")
    return f"{key}='{text}'"
