"""A plain run: one model on each split and seed. A sweep's winners are one too, with settings for each split."""

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from hetero_bench.base.errors import UserError
from hetero_bench.base.terminal import count, note
from hetero_bench.base.terminal.progress import Progress
from hetero_bench.config.checks import show
from hetero_bench.config.protocol import departures
from hetero_bench.config.sweep import PointsBySplit
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.job import Job
from hetero_bench.fits.fit import Details, OnNews, Outcomes
from hetero_bench.predicting.piece import TrainedPiece
from hetero_bench.predicting.predictor import Predictor
from hetero_bench.records.formats import Record
from hetero_bench.records.rerun import write_rerun
from hetero_bench.records.result import Recipe
from hetero_bench.records.saved_model import Blend, SavedReplicate, Vote
from hetero_bench.records.shelf import FolderShelf
from hetero_bench.training.plan import Plan, Row, Rows, make_plan, rows_of, training_of
from hetero_bench.training.scoring.decisions import Decision
from hetero_bench.training.task import Outcome
from hetero_bench.training.workers.driver import Listener, train_rows

STACKS = "stacks"  # in the job's folder


class Setting(NamedTuple):
    """The experiment of some of a job's splits, and its plan."""

    experiment: Experiment
    plan: Plan


class PlainFit:
    def __init__(self, job: Job, experiment: Experiment, plan: Plan, points: PointsBySplit | None = None) -> None:
        self.job = job
        self.experiment = experiment
        self.plan = plan
        self.key = experiment.run_key
        self.shares_result = False
        self.title = job.subject
        self.uses_processes = plan.uses_processes
        self.points = _of_its_splits(points, experiment) if points else {}
        self.by_split = {split: self._setting(split) for split in self.points}
        self.settings = list(self.by_split.values()) or [Setting(experiment, plan)]
        self.shelf = FolderShelf(job.folder / STACKS, experiment.runs_as_written)
        self.rows: list[Row] = []
        self.pace = Pace(job.title, plan.devices)

    @property
    def outcomes(self) -> Outcomes:
        return {row.replicate: outcome for row, outcome in self.pace.outcomes.items()}

    @property
    def measured(self) -> Record:
        return {"epoch_seconds": self.pace.epoch_seconds, **self.pace.facts}

    def run(self, folder: Path, result_id: str, on_news: OnNews) -> None:
        self.train(folder / STACKS)  # the folder may be an earlier command's

    def train(self, shelf: Path, trials: Mapping[Row, Outcome] | None = None) -> None:
        """`trials` are a sweep's rows that trained alone. A winner need not repeat them."""
        self.shelf = replace(self.shelf, path=shelf)
        apart = bool(self.points) and all(map(_stacks_without_a_trace, self.settings))
        mixes = apart or self.plan.device != "cpu"
        for experiment, plan in self.settings:
            folder = experiment.folder_in(shelf).name
            self.rows += rows_of(experiment.task, self.plan if mixes else plan, folder, mixes, apart)
        done = {training_of(row): outcome for row, outcome in (trials or {}).items()}
        # The first is trained all the same, since the result gives the time of an epoch.
        repeats = [row for row in self.rows[1:] if row.plan.stack_size == 1 and training_of(row) in done]
        for row in repeats:
            self.shelf.keep({row: done[training_of(row)]})
        with self.pace.shown:
            train_rows(self.rows, self.plan.devices, self.pace, self.shelf)

    def details(self) -> Details:
        if not self.points:
            return Details()
        config = self.experiment.config
        changed = sorted(set(departures(config)).union(*self.points.values()))
        details = Details(recipe=Recipe(name=config.recipe.name, changed=changed), published=None)
        if sizes := [each.experiment.parameters for each in self.settings if each.experiment.parameters]:
            details["parameters"] = round(fmean(sizes))
        return details

    def write_files(self, folder: Path) -> None:
        write_rerun(folder / "rerun.yaml", self.experiment.config, self.plan, self.job.names_model, self.points)

    def predictor(self) -> Predictor:
        pieces, replicates = {}, []
        complete = [outcome for _, outcome in sorted(self.outcomes.items()) if outcome.state == "complete"]
        for number, (experiment, _) in enumerate(self.settings):
            name = f"winner_{number}" if self.points or experiment.config.sweep.active else "model"
            outcomes = [outcome for outcome in complete if outcome.replicate.split in experiment.task.train]
            pieces[name] = TrainedPiece.of(experiment, outcomes)
            for outcome in outcomes:
                decision = Decision.of(experiment.task, outcome)
                threshold = decision.threshold if decision.uses_threshold else None
                blend = Blend(votes=[Vote(piece=name)], threshold=threshold)
                replicates.append(
                    SavedReplicate(
                        **outcome.replicate._asdict(),
                        rare_class=decision.val.rare_class,
                        blend=blend,
                        for_new_nodes=None if pieces[name].settings.has_a_row_per_node else blend,
                    )
                )
        replicates.sort(key=lambda replicate: (replicate.split, replicate.seed))
        return Predictor.of(self.experiment, pieces, replicates)

    def clean_up(self) -> None:
        self.shelf.discard(self.rows)
        with suppress(OSError):  # it may hold the stacks of other work
            self.shelf.path.rmdir()

    def _setting(self, split: int) -> Setting:
        experiment = self.experiment.at(self.points[split]).only(split)
        alone = replace(experiment.task, settings=replace(experiment.task.settings, workers=1))
        return Setting(experiment, replace(make_plan(alone, cores=self.plan.threads), devices=self.plan.devices))


def _stacks_without_a_trace(setting: Setting) -> bool:
    """Say whether a split's only replicate gets the same numbers on a CPU beside any other splits' winners."""
    is_single = len(setting.experiment.task.replicates) == 1
    return is_single and setting.plan.kernels and setting.experiment.traits.rounds_as_alone


def _of_its_splits(points: PointsBySplit, experiment: Experiment) -> PointsBySplit:
    if missing := sorted(set(experiment.splits.indices) - set(points)):
        cause = f"The sweep chose no winner for split {missing[0]}."
        raise UserError(cause, f"Keep split.indices within {show(sorted(points))}, or use best.yaml.", "split.indices")
    return {split: points[split] for split in experiment.splits.indices}


class Pace(Listener):
    """It shows the progress and times the epochs. A `title` stands in for the line on how the rows train."""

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
