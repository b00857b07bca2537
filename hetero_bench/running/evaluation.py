"""Training an experiment's replicates, and keeping each stack as it finishes."""

import time
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from hetero_bench.base.interrupts import deferring_interrupts
from hetero_bench.records.stacks import load_stacks, save_stack
from hetero_bench.running.experiment import Experiment, key_of
from hetero_bench.terminal import count, note
from hetero_bench.terminal.progress import Progress
from hetero_bench.training.plan import Plan
from hetero_bench.training.task import Outcome, Replicate
from hetero_bench.training.workers import run_plan


class Pace:
    """The time of one replicate's epoch, taken from the end of the first: that one also builds and loads things."""

    def __init__(self) -> None:
        self.marks: list[tuple[float, int]] = []

    def note(self, done: int) -> None:
        if done > (self.marks[-1][1] if self.marks else 0):
            self.marks[1:] = [(time.perf_counter(), done)]

    @property
    def seconds(self) -> float | None:
        if len(self.marks) < 2:
            return None
        (start, first), (end, last) = self.marks
        return (end - start) / (last - first)


@dataclass(frozen=True)
class Evaluation:
    """`shelf` holds finished stacks. Only those of an identical experiment are taken from it."""

    experiment: Experiment
    plan: Plan
    shelf: Path
    pace: Pace = field(default_factory=Pace)

    @property
    def folder(self) -> Path:
        return self.shelf / key_of(self.experiment.identity)

    def finished(self) -> dict[Replicate, Outcome]:
        wanted = self.experiment.task.replicates
        return {replicate: outcome for replicate, outcome in load_stacks(self.folder).items() if replicate in wanted}

    def run(self, title: str = "") -> None:
        """Train the replicates that are not finished yet. A `title` stands in for the line on how."""
        task, folder, kept = self.experiment.task, self.folder, self.finished()
        plan, missing = self.plan.without(kept), len(task.replicates) - len(kept)
        if kept:
            note(f"Keeping {count(len(kept), 'finished training')}")
        if not missing:
            return
        layout = f"{count(min(plan.workers, len(plan.stacks)), 'process')}, stacks of {plan.stack_size}"
        note(
            title
            or f"{count(missing, 'training')} of {count(task.settings.epochs, 'epoch')} on {plan.device} ({layout})"
        )

        def report(done: int) -> None:
            progress.update(done)
            if task.settings.patience is None:  # else `done` also counts the epochs that were saved
                self.pace.note(done)

        with (
            Progress(title or "Training", total=missing * task.settings.epochs) as progress,
            closing(run_plan(task, plan, report)) as stacks,
        ):
            for outcomes in stacks:
                with deferring_interrupts():
                    save_stack(folder, outcomes)
