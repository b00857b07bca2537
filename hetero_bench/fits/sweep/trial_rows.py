import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property

from hetero_bench.base.errors import SettingsError
from hetero_bench.base.grouping import grouped
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.identity import key_of
from hetero_bench.experiment.job import Job
from hetero_bench.fits.sweep.slots import Turn
from hetero_bench.fits.sweep.space import Point, Space
from hetero_bench.training.failures import blaming_settings
from hetero_bench.training.plan import Plan, Row, largest_stack, make_plan, shape_of
from hetero_bench.training.task import Replicate, Task

TPE_BATCH = 10  # points that TPE proposes at once for a GPU; it learns only between batches
MEDIAN_POINTS = 5  # of one search in a GPU's stack, since the median rule compares with trials that are over


class TrialRows:
    """A trial has one seed, and keeps no weights."""

    def __init__(self, job: Job, experiment: Experiment, space: Space, searches: int) -> None:
        self.job = job
        self.experiment = experiment
        self.space = space
        self.searches = searches
        self.splits = experiment.splits.indices
        self.devices = job.devices
        self.workers = len(self.devices) * job.config.sweep.jobs
        self.data: Point = {}  # the swept values that the experiment's graph and splits were loaded with
        self.tasks: dict[str, Task] = {}  # by point
        self.plans: dict[Hashable, Plan] = {}  # by shape
        self.layout: tuple[list[Turn], list[list[Turn]]] = [], []  # the last round, and its parts

    @cached_property
    def batch(self) -> int:
        """The slots in a round of each search, which are enough to give every worker some work."""
        if not self.space.is_steered:
            return len(self.space.slots)
        most = MEDIAN_POINTS if self.space.config.sweep.pruner == "median" else TPE_BATCH
        stacked = 1 if self.devices[0] == "cpu" else min(most, self._usual_stack // len(self.splits))
        return max(stacked, math.ceil(self.workers / self.searches))

    @cached_property
    def in_step(self) -> bool:
        """Whether the searches wait for each other. A GPU's results never repeat exactly, so there they do not."""
        return self.devices[0] == "cpu" and self._usual_stack > 1

    def choose(self, turns: list[Turn], due: list[Turn]) -> list[Turn]:
        """Return the first stack's worth of turns that are due.

        Some models round differently in another stack. So the stacks follow from the whole round, and never from the
        part of it that happens to be left.
        """
        on_one_graph = [turn for turn in turns if self._data_of(turn.point) == self._data_of(due[0].point)]
        if self.layout[0] != on_one_graph:
            self.layout = on_one_graph, self._parts(on_one_graph, math.ceil(len(turns) / self.workers))
        waiting = {turn: turn for turn in due}  # these have their trials' numbers
        parts = ([waiting[turn] for turn in part if turn in waiting] for part in self.layout[1])
        return next(part for part in parts if part)

    @blaming_settings()
    def rows_of(self, turn: Turn) -> list[Row]:
        task = self._task(turn.point)
        plan = self._plan(task)  # for all the epochs, so that a rung is the start of the whole training
        if turn.share < 1:
            task = replace(task, settings=replace(task.settings, epochs=math.ceil(task.settings.epochs * turn.share)))
        # Other splits' scores decide a row's neighbours if they steer searches, or end their rows early.
        neighbours_vary = turn.split is not None or task.settings.patience is not None
        apart = self.space.config.sweep.select == "per_split" and neighbours_vary
        splits = list(task.train) if turn.split is None else [turn.split]
        return [
            Row(f"{folder_of(turn)}/split{split}", task, Replicate(split, 0), plan, mixes=True, apart=apart)
            for split in splits
        ]

    def _parts(self, turns: list[Turn], share_of_a_worker: int) -> list[list[Turn]]:
        parts = []
        for (_, shape), alike in grouped(_in_order(turns), lambda turn: (turn.share, self._shape(turn.point))).items():
            rows = self.plans[shape].stack_size if shape else 1
            most = min(rows, max(1, rows // len(self.splits)) * self.searches, share_of_a_worker)
            while alike:
                size = math.ceil(len(alike) / math.ceil(len(alike) / most))
                parts.append(alike[:size])
                alike = alike[size:]
        if not self.space.is_steered:
            return parts
        # A round ends with its last stack, so the largest start first.
        return sorted(parts, key=lambda part: -len(part) * part[0].point.get("model.hidden", 1))

    def _shape(self, point: Point) -> Hashable | None:
        try:
            with blaming_settings():
                task = self._task(point)
                self._plan(task)
        except SettingsError:  # `rows_of` meets it again, and the trial records it
            return None
        return shape_of(task, self.devices[0])

    def _data_of(self, point: Point) -> Point:
        return {key: point[key] for key in self.space.data_keys}

    def _task(self, point: Point) -> Task:
        if (data := self._data_of(point)) != self.data:
            self.experiment = Experiment.load(self.space.config.at(data), self.job.graphs)
            self.data, self.tasks, self.plans = data, {}, {}
        if repr(point) not in self.tasks:
            task = self.experiment.at(point).task
            settings = replace(task.settings, seeds=1, workers=1, device=self.devices[0], save=False)
            self.tasks[repr(point)] = replace(task, settings=settings)
        return self.tasks[repr(point)]

    def _plan(self, task: Task) -> Plan:
        shape = shape_of(task, self.devices[0])
        if shape not in self.plans:
            plan = make_plan(task, cores=max(1, self.job.cores // len(self.devices)))
            self.plans[shape] = replace(plan, sizes=(self._largest_stack(task),))
        return self.plans[shape]

    @cached_property
    def _usual_stack(self) -> int:
        return self._largest_stack(self.experiment.task)

    def _largest_stack(self, task: Task) -> int:
        return min(largest_stack(task, device, self.devices.count(device)) for device in set(self.devices))


def folder_of(turn: Turn) -> str:
    return key_of([turn.slot, turn.point, turn.share, turn.split])


def _in_order(turns: list[Turn]) -> list[Turn]:
    """Let the searches take turns."""
    ahead: Counter[int | None] = Counter()
    places = {}
    for turn in turns:
        places[turn] = turn.share, ahead[turn.split]
        ahead[turn.split] += 1
    return sorted(turns, key=lambda turn: places[turn])
