"""Which of a sweep's points train together: those that differ only in learning rate, weight decay and dropout."""

import math
from dataclasses import replace
from typing import Any

from hetero_bench.base.errors import UserError
from hetero_bench.running.experiment import Experiment
from hetero_bench.search.turns import Point, Turn
from hetero_bench.training.plan import largest_stack

TPE_BATCH = 10  # points that TPE proposes at once for a GPU; it learns only between batches
MEDIAN_POINTS = 5  # in a GPU's stack, since the median rule compares with trials that are over


class Stacker:
    def __init__(self, experiment: Experiment, devices: list[str]) -> None:
        self.experiment = experiment
        self.devices = devices
        self.on_cpu = devices[0] == "cpu"
        self.room: dict[str, int] = {}  # in points, by shape
        self.most_due: dict[float, int] = {}  # by share of the epochs, which is by rung

    @property
    def tpe_batch(self) -> int:
        return 1 if self.on_cpu else min(TPE_BATCH, self._room_for({}))

    def choose(self, due: list[Turn]) -> list[Turn]:
        """The first turn, and some of its shape: as many as fit, while every worker of every job gets its part."""
        first = due[0]
        shape = self._shape(first.point)
        alike = [turn for turn in due if self._shape(turn.point) == shape]
        self.most_due[first.share] = max(len(due), self.most_due.get(first.share, 0))
        workers = len(self.devices) * self.experiment.config.sweep.jobs
        most = min(self._room_for(first.point), math.ceil(self.most_due[first.share] / workers))
        stacks = math.ceil(len(alike) / most)
        return alike[: math.ceil(len(alike) / stacks)]

    def _shape(self, point: Point) -> str:
        shape: dict[str, Any] = {}
        for key, value in sorted(point.items()):
            if key.startswith("model.") and key.endswith("dropout") and not isinstance(value, bool | str | None):
                shape[key] = self.on_cpu and value == 0  # on a CPU, a stack without dropout saves a forward pass
            elif key not in ("train.lr", "train.weight_decay"):
                shape[key] = value
        return repr(shape)

    def _room_for(self, point: Point) -> int:
        shape = self._shape(point)
        if shape not in self.room:
            try:
                config = self.experiment.config.with_values(point)
                task = replace(self.experiment.task, model=config.model.factory(), settings=config.train)
                rows = min(largest_stack(task, device, self.devices.count(device)) for device in set(self.devices))
            except UserError:  # its worker meets the same mistake, and the trial records it
                rows = 1
            self.room[shape] = max(1, rows // len(self.experiment.splits.members))
        if self.experiment.config.sweep.pruner == "median":
            return 1 if self.on_cpu else min(MEDIAN_POINTS, self.room[shape])
        return self.room[shape]
