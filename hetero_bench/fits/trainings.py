"""Training an experiment's replicates, and keeping each stack while it runs and when it finishes."""

import shutil
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from hetero_bench.base.grouping import grouped
from hetero_bench.base.interrupts import deferring_interrupts
from hetero_bench.base.terminal import count, note
from hetero_bench.base.terminal.progress import Progress
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.predicting.piece import TrainedPiece
from hetero_bench.predicting.predictor import Predictor
from hetero_bench.records.formats import Record
from hetero_bench.records.running_stacks import Rows, RunningStack, resumable, saved_stacks
from hetero_bench.records.saved_model import Blend, SavedReplicate, Vote
from hetero_bench.records.stacks import load_stacks, save_stack
from hetero_bench.training.decisions import Decision
from hetero_bench.training.plan import Plan
from hetero_bench.training.task import Outcome, Replicate
from hetero_bench.training.workers.stacks import Facts, PlannedTask, in_shared_stacks, run_together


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


@dataclass(frozen=True, eq=False)
class Trainings:
    """Of one experiment's replicates. `shelf` holds stacks, and only that experiment's are taken from it."""

    experiment: Experiment
    plan: Plan
    shelf: Path
    outcomes: dict[Replicate, Outcome] = field(default_factory=dict)
    pace: Pace = field(default_factory=Pace)
    facts: Facts = field(default_factory=dict)

    def resume(self) -> PlannedTask:
        """Take the finished replicates from the shelf, and return what is left to train."""
        task = self.experiment.task
        stored = load_stacks(self._folder, task.replicates, self.experiment.runs_as_written)
        self.outcomes.update({row: kept for row, kept in stored.items() if kept.weights or not task.keeps_weights})
        return PlannedTask(task, self.plan.without(self.outcomes))

    def keep(self, outcomes: list[Outcome]) -> None:
        self.outcomes.update({outcome.replicate: outcome for outcome in outcomes})
        save_stack(self._folder, outcomes, self.experiment.runs_as_written)
        self._discard_running(outcome.replicate for outcome in outcomes)

    def name_of(self, replicate: Replicate) -> str:
        """Among the rows of running stacks, which may join several experiments. Weights are kept from the start."""
        weights = "_weights" if self.experiment.task.keeps_weights else ""
        return f"{self._folder.name}/split{replicate.split}_seed{replicate.seed}{weights}"

    def _discard_running(self, replicates: Iterable[Replicate]) -> None:
        RunningStack(self.shelf, tuple(map(self.name_of, replicates))).discard()

    @cached_property
    def _folder(self) -> Path:
        return self.experiment.folder_in(self.shelf)

    @property
    def measured(self) -> Record:
        """For the result's environment."""
        return {"epoch_seconds": self.pace.seconds, **self.facts}

    def clear_shelf(self) -> None:
        """Once a job's folder holds all that the stacks did."""
        shutil.rmtree(self._folder, ignore_errors=True)
        self._discard_running(self.experiment.task.replicates)
        with suppress(OSError):  # it may hold the stacks of other work
            self.shelf.rmdir()


def train_together(groups: list[Trainings], title: str = "") -> None:
    """Train the replicates that are not finished yet, on one set of workers. A `title` stands in for the line on how.

    The first group records the pace and the device for all.
    """
    first = groups[0]
    runs = [group.resume() for group in groups]
    if first.plan.device != "cpu":  # a CPU gains little by it, and there each keeps the very numbers that it has alone
        runs = in_shared_stacks(runs)
    owners = {replicate: each for each in groups for replicate in each.experiment.task.replicates}
    if kept := sum(len(group.outcomes) for group in groups):
        note(f"Keeping {count(kept, 'finished training')}")
    names = {replicate: owner.name_of(replicate) for replicate, owner in owners.items()}
    saved = saved_stacks(first.shelf)
    runs = [_with_running_stacks(run, names, saved, first.shelf) for run in runs]
    begun = [tuple(names[row] for row in stack) for run in runs for stack in run.plan.stacks]
    begun = [rows for rows in begun if rows in saved]
    for rows in begun:
        note(f"Going on with {count(len(rows), 'training')} after epoch {saved[rows]:,}")
    stacks = [(stack, run.task.settings.epochs) for run in runs for stack in run.plan.stacks]
    if not stacks:
        return
    devices = first.plan.devices[: len(stacks)]
    missing = sum(len(stack) for stack, _ in stacks)
    longest = max(epochs for _, epochs in stacks)
    largest = max(run.plan.stack_size for run in runs)
    note(
        title
        or f"{count(missing, 'training')} of {count(longest, 'epoch')} on "
        f"{', '.join(sorted(set(devices)))} ({count(len(devices), 'process')}, stacks of {largest})"
    )

    def report(done: int) -> None:
        progress.update(done)
        if not begun:  # whose saved epochs would count as taking no time
            first.pace.note(done)

    with (
        Progress(title or "Training", total=sum(len(stack) * epochs for stack, epochs in stacks)) as progress,
        closing(run_together(runs, report, first.facts.update, measures_memory=True)) as finished,
    ):
        for outcomes in finished:
            with deferring_interrupts():
                for owner, own in grouped(outcomes, lambda outcome: owners[outcome.replicate]).items():
                    owner.keep(own)
                    first.pace.saved += sum(owner.experiment.task.settings.epochs - outcome.epochs for outcome in own)


def _with_running_stacks(
    run: PlannedTask, names: dict[Replicate, str], saved: dict[Rows, int], shelf: Path
) -> PlannedTask:
    """A saved stack goes on as it was, even where this machine would have laid its rows out in another way."""
    by_name = {names[replicate]: replicate for stack in run.plan.stacks for replicate in stack}
    begun = [tuple(by_name[name] for name in rows) for rows in resumable(saved, by_name)]
    stacks = (*begun, *run.plan.without({replicate for stack in begun for replicate in stack}).stacks)
    shelves = {stack: RunningStack(shelf, tuple(names[replicate] for replicate in stack)) for stack in stacks}
    return replace(run, plan=replace(run.plan, stacks=stacks), shelves=shelves)


def predictor_of(experiment: Experiment, groups: dict[str, Trainings]) -> Predictor:
    """Each group becomes a piece of that name."""
    pieces, replicates = {}, []
    for name, group in groups.items():
        outcomes = [outcome for outcome in group.outcomes.values() if outcome.state == "complete"]
        pieces[name] = TrainedPiece.of(group.experiment, outcomes)
        for outcome in outcomes:
            decision = Decision.of(group.experiment.task, outcome)
            blend = Blend(votes=[Vote(piece=name)], threshold=decision.threshold if decision.uses_threshold else None)
            replicates.append(
                SavedReplicate(
                    split=outcome.replicate.split,
                    seed=outcome.replicate.seed,
                    rare_class=decision.val.rare_class,
                    blend=blend,
                    for_new_nodes=None if pieces[name].settings.has_a_row_per_node else blend,
                )
            )
    replicates.sort(key=lambda replicate: (replicate.split, replicate.seed))
    return Predictor.of(experiment, pieces, replicates)
