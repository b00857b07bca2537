"""These are the keys of `dataset=files`."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

PATH_KEYS = ("edges", "nodes", "features", "path")
Columns = str | tuple[str, ...] | None


class Chosen(str):
    """A note of this type tells of a choice made for the user. The summary repeats it."""


class Alarming(str):
    """A note of this type is shown as a warning when a saved model predicts."""


@dataclass(frozen=True)
class Settings:
    edges: Path | None = None
    nodes: Path | None = None
    features: Path | None = None
    path: Path | None = None
    label: str | None = None
    id: str | None = None
    source: str | None = None
    target: str | None = None
    split: str | None = None
    ignore: Columns = None
    unlabeled: str | Literal[False] | None = None
    directed: bool | Literal["auto"] | None = None
    header: Literal["auto"] | bool = "auto"
    decimal: Literal["auto", "point", "comma"] = "auto"
    text: Columns = None
    keep: Columns = None
    layout: Literal["pairs", "rows", "adjacency_list", "matrix"] | None = None
    unlisted: Literal["refuse", "unlabeled", "drop"] = "refuse"
    delimiter: Literal["comma", "semicolon", "tab", "bar", "space"] | None = None
    dates: Literal["day_first", "month_first", "year_first"] | None = None
    comments: bool | None = None
    categories: Columns = None
    scale: bool = True
    encoding: str | None = None
    weight: str | Literal[False] | None = None
    time: str | Literal[False] | None = None
    as_of: str | None = None
    bipartite: bool | None = None
    formats: dict[str, str] | None = field(default=None, hash=False)
    code_pages: tuple[str, ...] = ()  # that of a saved model's training, for any file which is not Unicode


def format_key(column: str) -> str:
    """Spell a column's name with the letters that Hydra takes in a key."""
    words = re.sub(r"[\W_]+", "_", column.lower()).strip("_")
    return words.encode("ascii", "backslashreplace").decode().replace("\\", "")
