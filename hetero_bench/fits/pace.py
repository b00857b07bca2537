"""Showing how a job's replicates advance, and timing their epochs."""

import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack

from hetero_bench.base.terminal import count, note
from hetero_bench.base.terminal.progress import Progress
from hetero_bench.training.rows import Row, Rows
from hetero_bench.training.task import Outcome
from hetero_bench.training.workers.driver import Listener


class Pace(Listener):
    """A `title` stands in for the line on how the rows train."""

    measures_memory = True

    def __init__(self, title: str, devices: Sequence[str]) -> None:
        super().__init__()
        self.title = title
        self.devices = devices
        self.shown = ExitStack()
        self.progress: Progress | None = None
        self.done: dict[Rows, int] = {}
        self.is_timed = False
        self.marks: list[tuple[float, int]] = []  # the first and the last report, each with its time
        self.saved = 0  # epochs that count as done, and that an early stop left out

    def begins(self, stacks: list[Rows], resumes: bool) -> None:
        self.is_timed = not resumes  # whose saved epochs would count as taking no time
        epochs = [row.task.settings.epochs for stack in stacks for row in stack]
        devices = self.devices[: len(stacks)]
        note(
            self.title
            or f"{count(len(epochs), 'training')} of {count(max(epochs), 'epoch')} on "
            f"{', '.join(sorted(set(devices)))} ({count(len(devices), 'process')}, stacks of {max(map(len, stacks))})"
        )
        self.progress = self.shown.enter_context(Progress(self.title or "Training", total=sum(epochs)))

    def advances(self, stack: Rows, epochs: int) -> None:
        assert self.progress is not None
        self.done[stack] = epochs
        done = sum(self.done.values())
        self.progress.update(done)
        if self.is_timed and done > (self.marks[-1][1] if self.marks else 0):
            self.marks[1:] = [(time.perf_counter(), done)]

    def finishes(self, outcomes: dict[Row, Outcome], stopped: Collection[Row]) -> Collection[Row]:
        if self.progress is None:
            note(f"Keeping {count(len(outcomes), 'finished training')}")
        else:
            self.saved += sum(row.task.settings.epochs - outcome.epochs for row, outcome in outcomes.items())
        return super().finishes(outcomes, stopped)

    @property
    def epoch_seconds(self) -> float | None:
        """The time of one replicate's epoch, from the end of the first: that one also builds and loads things."""
        if len(self.marks) < 2:
            return None
        (start, first), (end, last) = self.marks
        trained = last - first - self.saved
        return (end - start) / trained if trained > 0 else None
