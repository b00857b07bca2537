"""Which of a sweep's turns train together: those that differ only in split, learning rate, weight decay and dropout."""

import math
from collections import Counter
from dataclasses import replace
from typing import Any

from hetero_bench.base.errors import UserError
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.fits.sweep.turns import Point, Turn
from hetero_bench.nn.dropout import THINNING_RATE, THINNING_WIDTH
from hetero_bench.training.plan import largest_stack

TPE_BATCH = 10  # points that TPE proposes at once for a GPU; it learns only between batches
MEDIAN_POINTS = 5  # of one search in a GPU's stack, since the median rule compares with trials that are over


class Stacker:
    """It counts in points on all splits. Where each split has its own search, that is a turn from each."""

    def __init__(self, experiment: Experiment, devices: list[str], searches: int) -> None:
        self.experiment = experiment
        self.devices = devices
        self.searches = searches
        self.splits = len(experiment.splits.members)
        self.on_cpu = devices[0] == "cpu"
        self.rows: dict[str, int] = {}  # that a stack has room for, by shape
        self.most_due: dict[float, int] = {}  # by share of the epochs, which is by rung

    @property
    def tpe_batch(self) -> int:
        return 1 if self.on_cpu else min(TPE_BATCH, self._points_for({}))

    def choose(self, due: list[Turn]) -> list[Turn]:
        """The first turn, and some of its shape: as many as fit, while every worker of every job gets its part."""
        due = self._in_order(due)
        first = due[0]
        shape = self._shape(first.point)
        alike = [turn for turn in due if turn.share == first.share and self._shape(turn.point) == shape]
        self.most_due[first.share] = max(len(due), self.most_due.get(first.share, 0))
        workers = len(self.devices) * self.experiment.config.sweep.jobs
        part = math.ceil(self.most_due[first.share] / self.searches / workers)
        stacks = math.ceil(len(alike) / (min(self._points_for(first.point), part) * self.searches))
        return alike[: math.ceil(len(alike) / stacks)]

    def rows_for(self, point: Point) -> int:
        shape = self._shape(point)
        if shape not in self.rows:
            try:
                config = self.experiment.config.with_values(point)
                task = replace(self.experiment.task, model=config.model.factory(), settings=config.train)
                self.rows[shape] = min(largest_stack(task, d, self.devices.count(d)) for d in set(self.devices))
            except UserError:  # its worker meets the same mistake, and the trial records it
                self.rows[shape] = 1
        return self.rows[shape]

    def _points_for(self, point: Point) -> int:
        return max(1, self.rows_for(point) // self.splits)

    def _in_order(self, due: list[Turn]) -> list[Turn]:
        """The searches take turns. The median rule needs each one's trials to end in their own order."""
        most = math.inf
        if self.experiment.config.sweep.pruner == "median":
            most = 1 if self.on_cpu else MEDIAN_POINTS
        ahead: Counter[int | None] = Counter()
        places = []
        for turn in due:
            if ahead[turn.split] < most:
                places.append((turn.share, ahead[turn.split], turn))
            ahead[turn.split] += 1
        return [turn for *_, turn in sorted(places, key=lambda place: place[:2])]

    def _shape(self, point: Point) -> str:
        shape: dict[str, Any] = {}
        for key, value in sorted(point.items()):
            if key.startswith("model.") and key.endswith("dropout") and not isinstance(value, bool | str | None):
                shape[key] = self.on_cpu and self._way_of_dropping(value, point)
            elif key not in ("train.lr", "train.weight_decay"):
                shape[key] = value
        return repr(shape)

    def _way_of_dropping(self, rate: float, point: Point) -> str:
        """On a CPU, a stack without dropout saves a forward pass, and a wide one with much of it is kept sparse."""
        if rate == 0:
            return "none"
        width = point.get("model.hidden", self.experiment.config.model.arguments.get("hidden"))
        is_wide = isinstance(width, int) and width >= THINNING_WIDTH
        return "sparse" if is_wide and rate >= THINNING_RATE else "dense"
