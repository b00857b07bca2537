"""A plain run: one model with the given settings, on each split and seed."""

from dataclasses import replace
from pathlib import Path

from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.job import Job
from hetero_bench.fits.fit import Details, OnNews, Outcomes
from hetero_bench.fits.trainings import Trainings, predictor_of, train_together
from hetero_bench.predicting.predictor import Predictor
from hetero_bench.records.formats import Record
from hetero_bench.records.rerun import write_rerun

STACKS = "stacks"  # in the job's folder


class PlainFit:
    def __init__(self, job: Job, experiment: Experiment) -> None:
        self.job = job
        self.experiment = experiment
        self.plan = experiment.plan(job.cores)
        self.key = experiment.run_key
        self.title = job.subject
        self.uses_processes = self.plan.uses_processes
        self.trainings = Trainings(experiment, self.plan, job.folder / STACKS)

    @property
    def outcomes(self) -> Outcomes:
        return self.trainings.outcomes

    @property
    def measured(self) -> Record:
        return self.trainings.measured

    def result_id(self, folders_id: str) -> str:
        return folders_id

    def run(self, folder: Path, result_id: str, on_news: OnNews) -> None:
        self.trainings = replace(self.trainings, shelf=folder / STACKS)  # the folder may be an earlier command's
        train_together([self.trainings], self.job.title)

    def details(self) -> Details:
        return Details()

    def write_files(self, folder: Path) -> None:
        write_rerun(folder / "rerun.yaml", self.experiment.config, self.plan, self.job.names_model)

    def predictor(self) -> Predictor:
        return predictor_of(self.experiment, {"model": self.trainings})

    def clean_up(self) -> None:
        self.trainings.clear_shelf()
