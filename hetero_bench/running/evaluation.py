"""Training an experiment's replicates, and keeping each stack as it finishes."""

import shutil
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from hetero_bench.base.interrupts import deferring_interrupts
from hetero_bench.records.stacks import load_stacks, save_stack
from hetero_bench.running.experiment import Experiment
from hetero_bench.running.replicates import Facts, run_plan
from hetero_bench.terminal import count, note
from hetero_bench.terminal.progress import Progress
from hetero_bench.training.plan import Plan
from hetero_bench.training.task import Outcome, Replicate


class Pace:
    """The time of one replicate's epoch, taken from the end of the first: that one also builds and loads things."""

    def __init__(self) -> None:
        self.marks: list[tuple[float, int]] = []
        self.saved = 0  # epochs that count as done, and that an early stop left out

    def note(self, done: int) -> None:
        if done > (self.marks[-1][1] if self.marks else 0):
            self.marks[1:] = [(time.perf_counter(), done)]

    @property
    def seconds(self) -> float | None:
        if len(self.marks) < 2:
            return None
        (start, first), (end, last) = self.marks
        trained = last - first - self.saved
        return (end - start) / trained if trained > 0 else None


@dataclass(frozen=True)
class Evaluation:
    """`shelf` holds finished stacks. Only those of an identical experiment are taken from it."""

    experiment: Experiment
    plan: Plan
    shelf: Path
    outcomes: dict[Replicate, Outcome] = field(default_factory=dict)
    pace: Pace = field(default_factory=Pace)
    facts: Facts = field(default_factory=dict)

    def run(self, title: str = "") -> None:
        """Train the replicates that are not finished yet. A `title` stands in for the line on how."""
        task, folder = self.experiment.task, self.experiment.folder_in(self.shelf)
        stored = load_stacks(folder, task.replicates)
        self.outcomes.update({row: kept for row, kept in stored.items() if kept.weights or not task.keeps_weights})
        plan, missing = self.plan.without(self.outcomes), len(task.replicates) - len(self.outcomes)
        if self.outcomes:
            note(f"Keeping {count(len(self.outcomes), 'finished training')}")
        if not missing:
            return
        devices = plan.devices[: len(plan.stacks)]
        note(
            title
            or f"{count(missing, 'training')} of {count(task.settings.epochs, 'epoch')} on "
            f"{', '.join(sorted(set(devices)))} ({count(len(devices), 'process')}, stacks of {plan.stack_size})"
        )

        def report(done: int) -> None:
            progress.update(done)
            self.pace.note(done)

        with (
            Progress(title or "Training", total=missing * task.settings.epochs) as progress,
            closing(
                run_plan(task, plan, report, self.facts.update, self.experiment.source.require_unchanged)
            ) as stacks,
        ):
            for outcomes in stacks:
                with deferring_interrupts():
                    self.outcomes.update({outcome.replicate: outcome for outcome in outcomes})
                    save_stack(folder, outcomes)
                self.pace.saved += sum(task.settings.epochs - outcome.epochs for outcome in outcomes)

    def clear_shelf(self) -> None:
        """Once a job's folder holds all that the stacks did."""
        shutil.rmtree(self.experiment.folder_in(self.shelf), ignore_errors=True)
        with suppress(OSError):  # it may hold the stacks of other work
            self.shelf.rmdir()
