"""A plain run: one model with the given settings, on each split and seed."""

from dataclasses import replace
from pathlib import Path

from hetero_bench.base.errors import UserError
from hetero_bench.config.checks import show
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.job import Job
from hetero_bench.fits.fit import Details, OnNews, Outcomes
from hetero_bench.fits.trainings import Trainings, predictor_of, train_together
from hetero_bench.fits.winners import trainings_by_split, winners_details
from hetero_bench.predicting.predictor import Predictor
from hetero_bench.records.formats import Record
from hetero_bench.records.rerun import write_rerun
from hetero_bench.records.result import Point

STACKS = "stacks"  # in the job's folder


class PlainFit:
    def __init__(self, job: Job, experiment: Experiment) -> None:
        self.job = job
        self.experiment = experiment
        self.plan = experiment.plan(job.cores)
        self.key = experiment.run_key
        self.title = job.subject
        self.uses_processes = self.plan.uses_processes
        self.points = _points(experiment)
        whole = Trainings(experiment, self.plan, job.folder / STACKS)
        by_split = trainings_by_split(whole, self.points, job.graphs)
        self.groups = {f"winner_{split}": group for split, group in by_split.items()} or {"model": whole}

    @property
    def outcomes(self) -> Outcomes:
        return {replicate: outcome for group in self.groups.values() for replicate, outcome in group.outcomes.items()}

    @property
    def measured(self) -> Record:
        return next(iter(self.groups.values())).measured

    def result_id(self, folders_id: str) -> str:
        return folders_id

    def run(self, folder: Path, result_id: str, on_news: OnNews) -> None:
        shelf = folder / STACKS  # the folder may be an earlier command's
        self.groups = {name: replace(group, shelf=shelf) for name, group in self.groups.items()}
        train_together(list(self.groups.values()), self.job.title)

    def details(self) -> Details:
        if not self.points:
            return Details()
        keys = {key for point in self.points.values() for key in point}
        return winners_details(self.experiment, list(self.groups.values()), keys)

    def write_files(self, folder: Path) -> None:
        write_rerun(folder / "rerun.yaml", self.experiment.config, self.plan, self.job.names_model, self.points)

    def predictor(self) -> Predictor:
        return predictor_of(self.experiment, self.groups)

    def clean_up(self) -> None:
        for group in self.groups.values():
            group.clear_shelf()


def _points(experiment: Experiment) -> dict[int, Point]:
    """Return the settings of each split, if this job repeats a sweep's winners."""
    winners = experiment.config.sweep.winners
    if not winners:
        return {}
    splits = [split.index for split in experiment.splits.members]
    if missing := sorted(set(splits) - set(winners)):
        cause = f"The sweep chose no winner for split {missing[0]}."
        raise UserError(cause, f"Keep split.indices within {show(sorted(winners))}, or use best.yaml.", "split.indices")
    return {split: winners[split] for split in splits}
