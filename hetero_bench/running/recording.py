"""The life of a training job's record: announced when the job starts, and written however it ends."""

import shlex
import time
from contextlib import ExitStack
from typing import Self

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import check_writable
from hetero_bench.base.interrupts import deferring_interrupts, termination_as_interrupt
from hetero_bench.data.splits import untrained_classes
from hetero_bench.pages.summary import graph_size, result_rows, show_notes
from hetero_bench.records.environment import describe_environment
from hetero_bench.records.formats import Record
from hetero_bench.records.predictions import PREDICTIONS
from hetero_bench.records.result import Result
from hetero_bench.running.description import describe_experiment
from hetero_bench.running.evaluation import Evaluation
from hetero_bench.running.experiment import Experiment
from hetero_bench.running.job import Job
from hetero_bench.running.scoring import score_replicates, write_replicate_arrays
from hetero_bench.terminal import note, show_rows, warn
from hetero_bench.tracking import entries
from hetero_bench.tracking.tracker import Tracker
from hetero_bench.training.plan import make_plan


class Recording:
    """Within the block, add to `evaluations` and `extra`. Jobs with the same `id` share one MLflow run."""

    def __init__(self, job: Job, experiment: Experiment, id: str, extra: Record | None = None) -> None:
        self.job, self.id, self.extra = job, id, extra or {}
        self.evaluations: list[Evaluation] = []
        self.tracker = Tracker(job.config)
        self.started, self.signals = time.time(), ExitStack()
        self.describe(experiment)

    def describe(self, experiment: Experiment) -> None:
        """Set what the result is about. A sweep does so again when it has its winner."""
        self.experiment, self.description = experiment, describe_experiment(experiment)

    def __enter__(self) -> Self:
        check_writable(self.job.folder)
        self._announce()
        self.signals.enter_context(termination_as_interrupt())
        try:
            self.tracker.start(self._result("running", {}))
        except BaseException as error:
            self.__exit__(type(error))
            raise
        if self.tracker.problem:
            warn(f"MLflow failed: {self.tracker.problem}. The job goes on, and its result will be on disk.")
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        state = "complete" if error is None else "failed" if issubclass(error, Exception) else "interrupted"
        with self.signals:
            with deferring_interrupts():
                result = self._write(state)
            try:
                self.tracker.finish(result)
            finally:
                rows = [*result_rows(result), ("Files", str(self.job.folder)), ("MLflow", self._tracking())]
                if (self.job.folder / PREDICTIONS).exists():
                    rows.insert(-1, ("Predictions", str(self.job.folder / PREDICTIONS)))
                show_rows(entries.run_name(result) + (", interrupted" if state == "interrupted" else ""), rows)
        if error is None and result.state == "failed":
            raise UserError("Every replicate diverged. Lower train.lr, or try graph.features=standardized.")

    def _announce(self) -> None:
        config, experiment = self.job.config, self.experiment
        result = self._result("running", {})
        note(f"{result.title}: {graph_size(result.dataset)}")
        show_notes(result.dataset)
        if config.recipe.requested not in ("auto", config.recipe.name):
            warn(
                f"The recipe {config.recipe.requested} has no settings for {config.model.id} on "
                f"{config.dataset.id}, so the defaults apply."
            )
        for label, splits in untrained_classes(experiment.splits, experiment.graph.y).items():
            name = result.dataset.labels[label]
            warn(f"Class {name} has no training node in splits {splits}, and cannot be learned there.")

    def _result(self, state: str, outcomes: dict) -> Result:
        scores = score_replicates(self.experiment, outcomes)
        plan = self.evaluations[0].plan if self.evaluations else make_plan(self.experiment.task, self.job.cores)
        pace = self.evaluations[0].pace.seconds if self.evaluations else None
        ending = {
            "state": "failed" if state == "complete" and scores["val"]["mean"] is None else state,
            "environment": describe_environment(plan, self.started, time.time()) | {"epoch_seconds": pace},
            "overrides": self.job.overrides,
        }
        values = self.description | scores | ending | self.extra | dict(self.job.notes)
        return Result.of(**values, id=self.id, folder=self.job.folder)

    def _write(self, state: str) -> Result:
        outcomes = {r: o for evaluation in self.evaluations for r, o in evaluation.finished().items()}
        result = self._result(state, outcomes)
        write_replicate_arrays(self.job.folder, self.experiment, outcomes)
        result.write()  # last: whoever finds it finds the rest too
        return result

    def _tracking(self) -> str:
        tracker, config = self.tracker, self.job.config
        where = f" {shlex.quote(f'paths.output={config.paths.output}')}" * ("paths.output" in self.job.typed_keys)
        if tracker.problem:
            return (
                f"not logged to {tracker.store.location}: {tracker.problem}. "
                f"The result is on disk, and `hetero-bench sync{where}` logs it later."
            )
        if tracker.deferred:
            return f"cluster jobs do not write {tracker.store.location}; `hetero-bench sync{where}` imports this."
        if tracker.mirror is None:
            return "off"
        link = tracker.store.link(config.mlflow.port, tracker.mirror.experiment_id, tracker.mirror.run_id)
        if tracker.store.is_http:
            return link
        return f"{link}\nstored in {tracker.store.location}; `hetero-bench ui{where}` serves it"
