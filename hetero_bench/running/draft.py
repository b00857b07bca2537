"""A job's result and files, as far as its work has come."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from hetero_bench.records.environment import describe_environment
from hetero_bench.records.formats import Record
from hetero_bench.records.rerun import write_rerun
from hetero_bench.records.result import Result
from hetero_bench.running.description import describe_experiment
from hetero_bench.running.evaluation import Evaluation
from hetero_bench.running.experiment import Experiment
from hetero_bench.running.job import Job
from hetero_bench.running.scoring import Outcomes, score_replicates, write_replicate_arrays
from hetero_bench.training.plan import Plan

if TYPE_CHECKING:
    from hetero_bench.running.sweep import Sweep


class Draft:
    def __init__(self, job: Job, experiment: Experiment, plan: Plan, sweep: "Sweep | None") -> None:
        self.job = job
        self.experiment = experiment
        self.plan = plan
        self.sweep = sweep
        self.id = sweep.id if sweep else ""  # a plain run's comes with its folder
        self.folder = job.folder
        self.evaluations: list[Evaluation] = []
        self.started = time.time()
        self.description = describe_experiment(experiment)

    def result(self, state: str) -> Result:
        scores = score_replicates(self._subject, self._outcomes)
        if state == "complete" and scores["val"]["mean"] is None:
            state = "failed"
        values = self._description() | scores | {"environment": self._environment(), "overrides": self.job.overrides}
        if self.sweep:
            values["sweep"] = self.sweep.summary()
        if self.job.tuned:
            values["tuned"] = self.job.tuned.model_dump()
        return Result.of(**values, state=state, id=self.id, folder=self.folder)

    def write_files(self, folder: Path) -> None:
        """All but result.json."""
        if self.sweep:
            self.sweep.write_files(folder)
        else:
            write_rerun(folder / "rerun.yaml", self.job.config, self.plan, self.job.names_model)
        write_replicate_arrays(folder, self._subject, self._outcomes)

    @property
    def _subject(self) -> Experiment:
        """What the result is about: a sweep's winner, once one has won on all splits."""
        if self.sweep and self.evaluations and not self.sweep.best_by_split:
            return self.evaluations[0].experiment
        return self.experiment

    @property
    def _outcomes(self) -> Outcomes:
        return {replicate: outcome for each in self.evaluations for replicate, outcome in each.outcomes.items()}

    def _description(self) -> Record:
        if self.sweep and self.sweep.best_by_split:
            recipe = self.description["recipe"]
            changed = sorted({*recipe["changed"], *self.sweep.space.distributions})
            return self.description | {"published": None, "recipe": recipe | {"changed": changed}}
        return self.description if self._subject is self.experiment else describe_experiment(self._subject)

    def _environment(self) -> Record:
        first = self.evaluations[0] if self.evaluations else None
        environment = describe_environment(first.plan if first else self.plan, self.started, time.time())
        environment["epoch_seconds"] = first.pace.seconds if first else None
        for evaluation in self.evaluations:
            environment |= evaluation.facts
        return environment
