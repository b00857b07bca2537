"""Guess the time that a study has left from each cell's size, and correct that by the cells that have finished."""

import time
from collections.abc import Callable, Hashable

from hetero_bench.base.grouping import grouped
from hetero_bench.studies.cells import Cell


class Estimate:
    def __init__(self, workers: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.workers = workers
        self.clock = clock
        self.begun: dict[Cell, float] = {}  # those that are running
        self.seconds: dict[Cell, float] = {}  # of those that have finished

    def begin(self, cell: Cell) -> None:
        self.begun[cell] = self.clock()

    def end(self, cell: Cell, is_trained: bool) -> None:
        seconds = self.clock() - self.begun.pop(cell)
        if is_trained:  # a failure says nothing of the pace
            self.seconds[cell] = seconds

    def seconds_left(self, waiting: list[Cell]) -> float | None:
        """Each model and each data set has a pace of its own, which covers what the size cannot, as early stops."""
        if not self.seconds:
            return None
        pace = sum(self.seconds.values()) / sum(map(_work, self.seconds))
        by_model = self._factors(_model, lambda cell: pace * _work(cell))

        def by_its_model(cell: Cell) -> float:
            return pace * _work(cell) * by_model.get(_model(cell), 1)

        by_graph = self._factors(_graph, by_its_model)
        now = self.clock()
        left = [
            max(0, by_its_model(cell) * by_graph.get(_graph(cell), 1) - (now - self.begun.get(cell, now)))
            for cell in (*self.begun, *waiting)
        ]
        return max([sum(left) / self.workers, *left])

    def _factors(self, kind: Callable[[Cell], Hashable], expected: Callable[[Cell], float]) -> dict[Hashable, float]:
        return {
            name: sum(self.seconds[cell] for cell in cells) / sum(map(expected, cells))
            for name, cells in grouped(self.seconds, kind).items()
        }


def _work(cell: Cell) -> float:
    return 1 + cell.work


def _model(cell: Cell) -> Hashable:
    return cell.config.model.name, cell.config.sweep.active


def _graph(cell: Cell) -> Hashable:
    return cell.config.dataset.name
