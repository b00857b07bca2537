import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from hetero_bench.base.bounds import Count, Natural
from hetero_bench.base.errors import UserError
from hetero_bench.config.checks import show

PointsBySplit = dict[int, dict[str, Any]]
RANGE = re.compile(r"\s*(int|log|uniform)\((.*),(.*)\)\s*")


class SpaceEntry(NamedTuple):
    kind: str  # list, int, log or uniform
    values: list[Any]  # all of a list's, or the two ends of a range

    @property
    def is_continuous(self) -> bool:
        return self.kind in ("log", "uniform")

    @property
    def size(self) -> float:
        if self.kind == "int":
            return self.values[1] - self.values[0] + 1
        return math.inf if self.is_continuous and self.values[0] < self.values[1] else len(self.listed)

    @property
    def listed(self) -> Sequence[Any]:
        """A continuous range gives only its low end, which is all that it can have in a grid."""
        if self.kind == "int":
            return range(self.values[0], self.values[1] + 1)
        return self.values[:1] if self.is_continuous else self.values


def read_entry(key: str, entry: Any) -> SpaceEntry:
    if not isinstance(entry, str) or "(" not in entry:
        choices = entry if isinstance(entry, list) else [entry]
        if choices and not any(isinstance(choice, dict) for choice in choices):
            return SpaceEntry("list", [choice for place, choice in enumerate(choices) if choice not in choices[:place]])
    elif match := RANGE.fullmatch(entry):
        kind, *ends = match.groups()
        with suppress(ValueError):
            low, high = map(int if kind == "int" else float, ends)
            if low <= high and (kind != "log" or low > 0):
                return SpaceEntry(kind, [low, high])
    raise UserError(
        f"sweep.space.{key}={show(entry)} is neither a list of values nor a range.",
        "Write [0.01,0.05], log(1e-4,1e-1), uniform(0,0.7) or int(1,5), with the low end first, and above 0 for log.",
        f"sweep.space.{key}",
    )


@dataclass(frozen=True)
class SweepSettings:
    name: str
    sampler: Literal["grid", "tpe"]
    space: dict[str, Any]
    trials: Count | None
    workers: Literal["auto"] | Count
    jobs: Count
    job: Natural
    pruner: Literal["none", "median", "halving"] | None
    prune_every: Count
    select: Literal["shared", "per_split"]
    fresh: bool
    winner_of: Count | None = None
    winners: PointsBySplit | None = None  # in a sweep's rerun.yaml
    tunable: tuple[str, ...] = ()  # the keys of the model's own space, whether or not it is searched

    def __post_init__(self) -> None:
        if self.sampler == "tpe" and self.trials is None:
            raise UserError("TPE needs a budget. Set sweep.trials to a number.")

    def require_active(self, spreads_cells: bool) -> None:
        """A study spreads its cells over the workers and jobs, with or without a sweep."""
        spread = (self.jobs > 1 or self.workers != "auto") and not spreads_cells
        if self.active and self.winners:
            raise UserError("This config has a sweep's winners already.", "To search again, start from best.yaml.")
        if not self.active and (spread or self.trials or self.prunes or self.fresh):
            raise UserError("The sweep.* keys need a sweep. Add sweep=cagnn, local_aggregation or tpe.")

    @property
    def active(self) -> bool:
        return self.name != "none" or bool(self.space)

    @property
    def stays_to_the_end(self) -> bool:
        """The first two jobs wait for all the work, so that one is there to take over whichever job dies."""
        return self.job < 2

    @property
    def prunes(self) -> bool:
        return self.pruner in ("median", "halving")
