"""A job's result and files, as far as its work has come."""

import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from hetero_bench.experiment.description import describe_experiment
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.job import Job
from hetero_bench.fits.auto import Portfolio
from hetero_bench.fits.trainings import Evaluation
from hetero_bench.predicting.importance import column_importance
from hetero_bench.records.environment import describe_environment
from hetero_bench.records.formats import Record
from hetero_bench.records.kept_source import keep_source
from hetero_bench.records.rerun import write_rerun
from hetero_bench.records.result import Result
from hetero_bench.running.final_scores import Outcomes, score_replicates, write_replicate_arrays
from hetero_bench.running.saving import save_evaluations, save_portfolio
from hetero_bench.training.plan import Plan

if TYPE_CHECKING:
    from hetero_bench.fits.sweep.fit import Sweep


class Draft:
    def __init__(self, job: Job, experiment: Experiment, plan: Plan, sweep: "Sweep | None") -> None:
        self.job = job
        self.experiment = experiment
        self.plan = plan
        self.sweep = sweep
        self.id = sweep.id if sweep else ""  # a plain run's comes with its folder
        self.folder = job.folder
        self.evaluations: list[Evaluation] = []
        self.portfolio = Portfolio(job, experiment) if experiment.members else None
        self.importance: list[Record] = []
        self.varied = job.entry.read().varied if job.entry else ()
        self.started = time.time()
        self.description = describe_experiment(experiment)

    def result(self, state: str) -> Result:
        scores = score_replicates(self._subject, self._outcomes)
        if state == "complete" and scores["val"]["mean"] is None:
            state = "failed"
        values = self._description() | scores | {"environment": self._environment(), "overrides": self.job.overrides}
        if self.sweep:
            values["sweep"] = self.sweep.summary()
        if self.varied:
            values["varied"] = self.varied
        if self.job.tuned:
            values["tuned"] = self.job.tuned.model_dump()
        if self.job.member_of:
            values["member_of"] = self.job.member_of
        if self.portfolio:
            values |= {"members": self.portfolio.summary(), "importance": self.importance}
        return Result.of(**values, state=state, id=self.id, folder=self.folder)

    def write_files(self, folder: Path) -> None:
        """All but result.json."""
        if self.sweep:
            self.sweep.write_files(folder)
        else:
            write_rerun(folder / "rerun.yaml", self.job.config, self.plan, self.job.names_model)
        write_replicate_arrays(folder, self._subject, self._outcomes)
        keep_source(folder, self.experiment.source.kept)

    def write_model(self, folder: Path) -> None:
        if self.portfolio:
            save_portfolio(folder, self.portfolio)
        else:
            save_evaluations(folder, self._subject, self.evaluations)

    def measure_importance(self) -> None:
        """On a scratch copy of the model, since the folder may still hold an earlier result."""
        with TemporaryDirectory(prefix=".", dir=self.folder) as scratch:
            self.write_model(Path(scratch))
            self.importance = column_importance(Path(scratch), self.experiment)

    @property
    def _subject(self) -> Experiment:
        """What the result is about: a sweep's best point, once there is one."""
        return self.sweep.at_best.experiment if self.sweep and self.sweep.at_best else self.experiment

    @property
    def _outcomes(self) -> Outcomes:
        if self.portfolio:
            return self.portfolio.outcomes
        return {replicate: outcome for each in self.evaluations for replicate, outcome in each.outcomes.items()}

    def _description(self) -> Record:
        if self._subject is self.experiment:
            return self.description
        description = describe_experiment(self._subject)
        if self.sweep and len(self.evaluations) > 1:  # each split has its own winner
            changed = sorted({*description["recipe"]["changed"], *self.sweep.space.distributions})
            description["recipe"] |= {"changed": changed}
            description["published"] = None
            if sizes := [size for each in self.evaluations if (size := each.experiment.parameters)]:
                description["parameters"] = round(fmean(sizes))
        return description

    def _environment(self) -> Record:
        first = self.evaluations[0] if self.evaluations else None
        environment = describe_environment(first.plan if first else self.plan, self.started, time.time())
        environment["epoch_seconds"] = first.pace.seconds if first else None
        if commit := self.experiment.source.git_commit:
            environment["git_commit"] = commit
        for evaluation in self.evaluations:
            environment |= evaluation.facts
        return environment
