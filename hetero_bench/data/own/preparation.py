"""A saved model keeps what was learned in making its graph's features and classes, to treat new data alike."""

from dataclasses import dataclass, field
from typing import Literal

LEFT_OUT = "left out"
IGNORED = f"{LEFT_OUT}: dataset.ignore"
FREE_TEXT, SELDOM_REPEATS = f"{LEFT_OUT}: free text", f"{LEFT_OUT}: seldom repeats"


@dataclass(frozen=True)
class ReadColumn:
    """This tells the user how a column was read. Times are ISO 8601 in UTC."""

    table: str
    name: str
    role: str
    format: str
    least: float | str | None = None
    greatest: float | str | None = None


@dataclass(frozen=True)
class Rule:
    """A rule makes features of a column, a degree or a summary of the edges. A summary is a signed logarithm."""

    column: str
    kind: Literal["number", "date", "age", "vector", "category", "text", "degree", "summary"]
    width: int = 1
    fill: list[float] = field(default_factory=list)  # for gaps: one number, or a vector
    mean: float | list[float] = 0.0
    scale: float | list[float] = 1.0  # 0 for a constant column, which stays 0
    low: float = 0
    high: float = 0
    categories: list[str] = field(default_factory=list)  # of a number: its codes; of a degree: its powers of two
    format: str = ""  # which settles a doubt in later data
    stand_ins: list[float] = field(default_factory=list)  # values that mean a gap, such as the day 9999-12-31


@dataclass(frozen=True)
class EdgeRules:
    """These give the edges' columns their roles. With these defaults, an edge is no more than its ends."""

    numbers: list[str] = field(default_factory=list)
    categories: dict[str, list[str]] = field(default_factory=dict)  # the commonest of each column
    attributes: list[str] = field(default_factory=list)  # the numbers that make up `edge_attr`
    weight: str | None = None  # a row with 0 there is no edge
    is_weighted: bool = False  # not if those values are signed, or all alike
    time: str | None = None
    has_dates: bool = False  # whether times are days since 1970, and no plain numbers
    formats: dict[str, str] = field(default_factory=dict)  # as `Rule.format`
    windows: dict[str, float] = field(default_factory=dict)  # their lengths
    has_sides: bool = False  # whether what a node sent is summed up apart from what it received
    listed_end: int | None = None  # with two kinds of node: 0 if the node table lists the sources, and 1 the targets


@dataclass(frozen=True)
class Preparation:
    """If the features came as a matrix, `rules` are for its `taken_out` columns, which follow the others.

    The rules of the summaries come last.
    """

    classes: list[str]
    width: int
    rules: list[Rule]
    # The header's name for "id", "label", "source" and "target", where the column had one.
    columns: dict[str, str] = field(default_factory=dict)
    matrix_fill: list[float] = field(default_factory=list)  # for the gaps in each column of the matrix
    taken_out: list[int] = field(default_factory=list)
    edges: EdgeRules = field(default_factory=EdgeRules)

    @property
    def summaries(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.kind == "summary"]
