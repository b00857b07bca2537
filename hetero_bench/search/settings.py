"""The `sweep.*` keys."""

from dataclasses import dataclass
from typing import Any, Literal

from hetero_bench.bounds import Count, Natural
from hetero_bench.errors import UserError


@dataclass(frozen=True)
class SweepSettings:
    name: str
    sampler: Literal["grid", "tpe"]
    space: dict[str, Any]
    trials: Count | None
    workers: Literal["auto"] | Count
    jobs: Count
    job: Natural
    pruner: Literal["none", "median"] | None
    prune_every: Count
    select: Literal["shared", "per_split"]
    fresh: bool

    def __post_init__(self) -> None:
        if self.sampler == "tpe" and self.trials is None:
            raise UserError("TPE needs a budget. Set sweep.trials to a number.")
        asked = self.trials or self.jobs > 1 or self.workers != "auto" or self.prunes or self.fresh
        if not self.active and (asked or self.select != "shared"):
            raise UserError("The sweep.* keys need a sweep. Add sweep=cagnn, local_aggregation or tpe.")

    @property
    def active(self) -> bool:
        return self.name != "none" or bool(self.space)

    @property
    def prunes(self) -> bool:
        return self.pruner == "median"
