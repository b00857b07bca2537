"""What was learned in making a graph's features and classes. A saved model keeps it, to treat new data alike."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Rule:
    """How one column, or a degree, becomes features."""

    column: str
    kind: Literal["number", "date", "vector", "category", "text", "degree"]
    width: int = 1
    fill: list[float] = field(default_factory=list)  # for gaps: one number, or a vector
    mean: float | list[float] = 0.0
    scale: float | list[float] = 1.0  # 0 for a constant column, which stays 0
    low: float = 0
    high: float = 0
    categories: list[str] = field(default_factory=list)  # of a number: its codes; of a degree: its powers of two
    day_first: bool | None = None
    year_first: bool = False  # as in 22/01/31
    stand_ins: list[float] = field(default_factory=list)  # values that mean a gap, such as the day 9999-12-31


@dataclass(frozen=True)
class Preparation:
    """If the features came as a matrix, `rules` are for its `taken_out` columns, which follow the others."""

    classes: list[str]
    width: int
    rules: list[Rule]
    # The header's name for "id", "label", "source" and "target", where the column had one.
    columns: dict[str, str] = field(default_factory=dict)
    matrix_fill: list[float] = field(default_factory=list)  # for the gaps in each column of the matrix
    taken_out: list[int] = field(default_factory=list)
