import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from hetero_bench.base.bounds import Count, NonNegative
from hetero_bench.base.errors import UserError

# A cell as its study lists it: config groups and dotted keys, each with one value.
Values = dict[str, Any]
BudgetName = Literal["paper", "one_seed", "hour", "quick", "smoke"]
BUDGETS = get_args(BudgetName)  # from the largest
View = Literal["table", "graphs", "homophily", "curves", "kendall", "classes", "gates", "timing", "metric_power"]
SETTINGS = "settings"  # a cell's key that is no config key
SEED_KEYS = ("seed", "dataset.seed", "graph.seed")


@dataclass(frozen=True)
class Caps:
    epochs: Count | None = None
    splits: Count | None = None
    seeds: Count | None = None
    trials: Count | None = None

    @property
    def given(self) -> dict[str, int]:
        return {cap.name: most for cap in fields(Caps) if (most := getattr(self, cap.name))}


@dataclass(frozen=True)
class Cut(Caps):
    """A budget cuts the cells that match `where`. With `full`, it lifts the earlier cuts."""

    where: Values = field(default_factory=dict)
    only: Values = field(default_factory=dict)
    full: bool = False
    set: Values = field(default_factory=dict)


@dataclass(frozen=True)
class Budget(Caps):
    """`usual` comes before a study's own cuts, and the caps that the user sets after them."""

    name: BudgetName = "quick"
    usual: Caps = Caps()


@dataclass(frozen=True)
class Expectation:
    """It claims that the `best_of` some rows, on validation, `beats` others or is `at_least` a test percentage."""

    says: str
    best_of: tuple[str, ...]
    beats: tuple[str, ...] = ()
    at_least: float | dict[str, float] | None = None
    margin: NonNegative = 0.0  # by which it may fall short
    over: tuple[str, ...] = ()  # the columns; else all
    on_average: bool = False  # else on each column
    where: Values = field(default_factory=dict)

    def __post_init__(self) -> None:
        if bool(self.beats) == (self.at_least is not None):
            raise UserError(f"The claim '{self.says}' needs one of `beats` and `at_least`. Give exactly one.")


@dataclass(frozen=True)
class StudySettings:
    name: str | None
    title: str | None
    about: str | None
    view: View
    options: dict[str, Any]
    common: Values
    cells: tuple[Values, ...]
    claims: tuple[Expectation, ...]
    budgets: dict[str, tuple[Cut, ...]]
    shared_point: tuple[str, ...]
    tune: tuple[str, ...]
    train: bool
    models: tuple[str, ...] | None
    datasets: tuple[str, ...] | None
    mem_gb: Count | None = None
    reference: bool = False

    def __post_init__(self) -> None:
        if self.name is None or not self.cells:
            raise UserError(
                "Choose a study, as in `hetero-bench study study=cagnn_table2`; `hetero-bench list` shows them. "
                "One of your own needs a `name` and `cells`."
            )
        if not re.fullmatch(r"\w[\w-]*", self.name):
            raise UserError(f"study.name={self.name} names a folder. Use only letters, digits, _ and -.")
        if unknown := [name for name in self.budgets if name not in BUDGETS]:
            raise UserError(f"study.budgets.{unknown[0]} is no budget's name.", f"Use one of {', '.join(BUDGETS)}.")

    def expand(self, one_seed: bool = False) -> list[Values]:
        """Each entry of `cells` stands for every combination of the values that it lists."""
        cells = []
        for entry in ({**self.common, **entry} for entry in self.cells):
            if empty := [key for key, value in entry.items() if value == []]:
                raise UserError(f"A cell of {self.name} lists no value for {empty[0]}. Give one, or remove the key.")
            if one_seed:
                entry |= {key: listed(entry[key])[0] for key in SEED_KEYS if key in entry}
                if "train.seeds" in entry:
                    entry["train.seeds"] = 1
            cells += [dict(zip(entry, row, strict=True)) for row in itertools.product(*map(listed, entry.values()))]
        for cell in cells:
            if cell.get(SETTINGS, "default") not in ("default", "tuned"):
                raise UserError(f"A cell of {self.name} has settings: {cell[SETTINGS]}. Use tuned or default.")
        return cells

    def cuts(self, budget: Budget) -> list[Cut]:
        name = "quick" if budget.name == "hour" and "hour" not in self.budgets else budget.name
        return [Cut(**vars(budget.usual)), *self.budgets.get(name, ())]


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def value_of(cell: Values, key: str) -> Any:
    """A model goes by its label, if the study gives it one."""
    return cell.get("model.name", cell.get(key)) if key == "model" else cell.get(key)


def matches(cell: Values, wanted: Mapping[str, Any]) -> bool:
    return all(value_of(cell, key) in listed(values) for key, values in wanted.items())
