"""Which of a sweep's turns train together: those that differ only in split, learning rate, weight decay and dropout."""

import math
from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import Any

from hetero_bench.base.errors import SettingsError, UserError
from hetero_bench.base.grouping import grouped
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.fits.sweep.space import Space
from hetero_bench.fits.sweep.turns import Point, Turn
from hetero_bench.nn.dropout import THINNING_RATE, THINNING_WIDTH
from hetero_bench.training.plan import largest_stack

TPE_BATCH = 10  # points that TPE proposes at once for a GPU; it learns only between batches
MEDIAN_POINTS = 5  # of one search in a GPU's stack, since the median rule compares with trials that are over


class Stacker:
    """It counts in points on all splits. Where each split has its own search, that is a turn from each.

    Some models round differently in another stack. So the stacks follow from a whole round, and never from the part of
    it that happens to be left.
    """

    def __init__(self, experiment: Experiment, devices: list[str], space: Space, searches: int) -> None:
        self.experiment = experiment
        self.devices = devices
        self.space = space
        self.searches = searches
        self.splits = len(experiment.splits.members)
        self.workers = len(devices) * experiment.config.sweep.jobs
        self.on_cpu = devices[0] == "cpu"
        self.rows: dict[str, int] = {}  # that a stack has room for, by shape

    @cached_property
    def batch(self) -> int:
        """The slots in a round of each search, which are enough to give every worker some work."""
        if not self.space.is_steered:
            return len(self.space.slots)
        most = MEDIAN_POINTS if self.experiment.config.sweep.pruner == "median" else TPE_BATCH
        stacked = 1 if self.on_cpu else min(most, self._points_for({}))
        return max(stacked, math.ceil(self.workers / self.searches))

    @property
    def in_step(self) -> bool:
        """Whether the searches wait for each other. A GPU's results never repeat exactly, so there they do not."""
        return self.on_cpu and self.rows_for({}) > 1

    def choose(self, turns: list[Turn], due: list[Turn]) -> list[Turn]:
        """Return the first stack's worth of turns that are due."""
        waiting = {turn: turn for turn in due}  # these have their trials' numbers
        share_of_a_worker = math.ceil(len(turns) / self.workers)
        for alike in grouped(_in_order(turns), lambda turn: (turn.share, self._shape(turn.point))).values():
            most = min(self._turns_for(alike[0].point), share_of_a_worker)
            while alike:
                size = math.ceil(len(alike) / math.ceil(len(alike) / most))
                stack, alike = alike[:size], alike[size:]
                if chosen := [waiting[turn] for turn in stack if turn in waiting]:
                    return chosen
        return []

    def rows_for(self, point: Point) -> int:
        shape = self._shape(point)
        if shape not in self.rows:
            try:
                config = self.experiment.config.with_values(point)
                task = replace(self.experiment.task, model=config.model.factory(), settings=config.train)
                self.rows[shape] = min(largest_stack(task, d, self.devices.count(d)) for d in set(self.devices))
            except (UserError, SettingsError):  # its worker meets the same mistake, and the trial records it
                self.rows[shape] = 1
        return self.rows[shape]

    def _points_for(self, point: Point) -> int:
        return max(1, self.rows_for(point) // self.splits)

    def _turns_for(self, point: Point) -> int:
        return min(self.rows_for(point), self._points_for(point) * self.searches)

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


def _in_order(turns: list[Turn]) -> list[Turn]:
    """Let the searches take turns."""
    ahead: Counter[int | None] = Counter()
    places = {}
    for turn in turns:
        places[turn] = turn.share, ahead[turn.split]
        ahead[turn.split] += 1
    return sorted(turns, key=lambda turn: places[turn])
