from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from hetero_bench.config import builtin
from hetero_bench.reports.pages.charts import Chart


@dataclass(frozen=True)
class Entry:
    """A table's cell has a value, its `marks`, and smaller lines beneath it."""

    text: str
    details: tuple[str, ...] = ()
    marks: str = ""
    bold: bool = False
    link: Path | None = None
    underlined: bool = False


Row = list[Entry | str]


@dataclass(frozen=True, eq=False)
class Tabular:
    """The first `labels` columns are words, the rest numbers. `footer` rows stand below a rule."""

    name: str  # of its CSV file
    caption: str
    header: list[str]
    rows: list[Row]
    numbers: pd.DataFrame | None = None  # unrounded, for the CSV file
    footer: list[Row] = field(default_factory=list)
    labels: int = 1
    bare: str | None = None  # the name of a LaTeX file that holds only its values, for a paper
    plain_caption: str | None = None  # for its values as plain text, if `caption` speaks of marks or details

    @property
    def sections(self) -> list[list[list[Entry]]]:
        parts = filter(None, (self.rows, self.footer))
        return [[[Entry(cell) if isinstance(cell, str) else cell for cell in row] for row in part] for part in parts]

    @classmethod
    def of(cls, name: str, caption: str, numbers: pd.DataFrame, digits: int = 3, labels: int = 1) -> "Tabular":
        rows: list[Row] = [[number(v, digits) for v in row] for row in numbers.itertuples(index=False)]
        return cls(name, caption, list(map(str, numbers.columns)), rows, numbers, labels=labels)


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Command:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: list[str]


Block = str | Heading | Command | Bullets | Tabular | Chart


@dataclass(frozen=True)
class Page:
    title: str
    blocks: list[Block]


def number(value: object, digits: int = 3) -> str:
    if value is None or (isinstance(value, float) and pd.isna(value)):
        return "–"
    if isinstance(value, float):
        return f"{value:z.{digits}f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def percent(mean: float, std: float | None = None) -> str:
    return f"{100 * mean:.2f}" + ("" if std is None or pd.isna(std) else f" ± {100 * std:.2f}")


def points(difference: float) -> str:
    return f"{100 * difference:+z.2f}"


def display_name(label: str, chosen: Mapping[str, str] | None = None) -> str:
    """Return the `chosen` name, or else the paper's. A variant keeps what sets it apart, as in `GCN (layers=4)`."""
    names = {**builtin.read("tables/names"), **(chosen or {})}
    if label in names:
        return names[label]
    subject, bracket, settings = label.partition(" (")
    if bracket:
        return f"{display_name(subject, chosen)} ({settings}"
    model, _, variant = label.partition("-")
    return f"{names[model]} ({variant})" if model in names else label
