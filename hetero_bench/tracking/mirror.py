"""Copying a job's folder into MLflow. Doing it twice changes nothing."""

import json
import time
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from hetero_bench.records.formats import FORMAT
from hetero_bench.records.result import Result
from hetero_bench.records.trials import TRIALS, Trial, read_trials
from hetero_bench.tracking import entries
from hetero_bench.tracking.store import Store

if TYPE_CHECKING:
    from mlflow.entities import Run

STATUS = {"complete": "FINISHED", "pruned": "FINISHED", "interrupted": "KILLED", "failed": "FAILED"}
# These tie a run to a result: its `id`, and when the version of it that the store holds had ended.
ID_TAG, ENDED_TAG = "hetero_bench.id", "hetero_bench.ended"
TRIAL_TAG, PARENT_TAG = "hetero_bench.trial", "mlflow.parentRunId"


class Mirror:
    """The MLflow run of one result. When the job starts, that is still `running`.

    With `respect_deletion`, a run that its user deleted in MLflow stays deleted and gets no successor.
    """

    def __init__(self, store: Store, experiment: str, result: Result, respect_deletion: bool = False) -> None:
        self.store, self.client, self.result = store, store.client, result
        self.logged_trials: set[int] = set()
        with store.exclusive():
            self.experiment_id = store.experiment_id(experiment)
            self.run = self._find(respect_deletion) or self._create(
                entries.run_name(result), result.environment.started, {ID_TAG: result.id}
            )
        self.run_id: str = self.run.info.run_id

    def mark_running(self) -> None:
        if self.run.info.status != "FINISHED":
            with self.store.exclusive():
                self._log(self.run_id, entries.params(self.result), self.result.graph_metrics.numbers)
                self.client.update_run(self.run_id, status="RUNNING")

    def is_current(self) -> bool:
        """Whether the store holds this result already, or a later or more finished one of the same id."""
        ended = self.run.data.tags.get(ENDED_TAG)
        if self.run.info.lifecycle_stage != "active" or ended is None:
            return self.run.info.lifecycle_stage != "active"
        if (self.run.info.status == "FINISHED") != (self.result.state == "complete"):
            return self.run.info.status == "FINISHED"
        return float(ended) >= self.result.environment.ended

    def publish(self) -> None:
        from mlflow.entities import Dataset, DatasetInput, Metric

        result, environment = self.result, self.result.environment
        folder = result.folder
        if (folder / TRIALS).exists():
            self.log_trials(read_trials(folder / TRIALS))
        tags = {"folder": folder} | {
            key: getattr(environment, key) for key in ("device", "workers", "threads", "stack")
        }
        # Stamped with the run's start, the points of a result that is published again are not stored again.
        curves = [Metric(n, v, self.run.info.start_time, step) for n, v, step in entries.curves(result)]
        dataset = Dataset(result.dataset.name, result.dataset.fingerprint, "code", json.dumps({"tags": {}}))

        with self.store.exclusive():
            self._log(self.run_id, entries.params(result), entries.metrics(result), tags, environment.ended)
            self.client.log_batch(self.run_id, metrics=curves)
            self.client.log_inputs(self.run_id, [DatasetInput(dataset)])
            for path in sorted(folder.iterdir()):
                if path.is_file() and not path.name.startswith("."):
                    self.client.log_artifact(self.run_id, str(path))
            self.client.set_terminated(self.run_id, STATUS[result.state], _stamp(environment.ended))
            self.client.set_tag(self.run_id, ENDED_TAG, repr(environment.ended))  # last, as it means "whole"

    def log_trials(self, trials: Iterable[Trial]) -> None:
        """Give each trial a child run, unless it has one."""
        for trial in trials:
            if trial.number not in self.logged_trials:
                with self.store.exclusive():
                    self._log_trial(trial)
                self.logged_trials.add(trial.number)

    def _log_trial(self, trial: Trial) -> None:
        tags = {PARENT_TAG: self.run_id, TRIAL_TAG: str(trial.number)}
        found = self._search(tags, include_deleted=True)
        child = found[0] if found else self._create(entries.trial_name(self.result, trial), trial.started, tags)
        if child.info.status == "RUNNING" and child.info.lifecycle_stage == "active":
            ended = trial.started + trial.seconds
            params, metrics = (entries.trial_params(self.result, trial), entries.trial_metrics(self.result, trial))
            notes = {"state": trial.state} | ({"error": trial.error} if trial.error else {})
            self._log(child.info.run_id, params, metrics, notes, ended)
            self.client.set_terminated(child.info.run_id, STATUS[trial.state], _stamp(ended))

    def _log(
        self,
        run_id: str,
        params: Mapping[str, str],
        metrics: Mapping[str, float | None],
        tags: Mapping[str, Any] | None = None,
        when: float | None = None,
    ) -> None:
        from mlflow.entities import Metric, Param, RunTag

        stamp = _stamp(when or time.time())
        self.client.log_batch(
            run_id,
            [Metric(name, value, stamp, 0) for name, value in metrics.items() if value is not None],
            [Param(name, value) for name, value in params.items()],
            [RunTag(name, str(value)) for name, value in (tags or {}).items()],
        )

    def _find(self, include_deleted: bool) -> "Run | None":
        """MLflow's params cannot be changed, so a run that contradicts this result cannot hold it."""
        params = entries.params(self.result)
        for run in self._search({ID_TAG: self.result.id}, include_deleted):
            if all(params.get(key, value) == value for key, value in run.data.params.items()):
                return run
        return None

    def _search(self, tags: Mapping[str, str], include_deleted: bool) -> "list[Run]":
        from mlflow.entities import ViewType

        query = " and ".join(f"tags.`{name}` = '{value}'" for name, value in tags.items())
        view = ViewType.ALL if include_deleted else ViewType.ACTIVE_ONLY
        return self.client.search_runs([self.experiment_id], query, view)

    def _create(self, name: str, started: float, tags: Mapping[str, str]) -> "Run":
        source = {"hetero_bench.format": str(FORMAT), "mlflow.source.name": "hetero-bench"}
        return self.client.create_run(self.experiment_id, _stamp(started), source | dict(tags), name)


def _stamp(seconds: float) -> int:
    return round(seconds * 1000)
