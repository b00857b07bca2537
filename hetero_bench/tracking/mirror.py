"""Copy a job's folder into MLflow. Doing it twice changes nothing."""

import json
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hetero_bench.records.result import Result
from hetero_bench.records.saved_model import MODEL, REQUIREMENTS
from hetero_bench.records.trials import Trial
from hetero_bench.tracking import entries, view
from hetero_bench.tracking.quiet import UPLOAD_ENVIRONMENT, quiet_mlflow
from hetero_bench.tracking.store import Store

if TYPE_CHECKING:
    from mlflow.entities import Run

# These tie a run to a result: its `id`, and when the version of it that the store holds had ended.
ID_TAG, ENDED_TAG = "hetero_bench.id", "hetero_bench.ended"
# These lead from a run to its job's lock: which output folder, and the job's folder within it.
OWNER_TAG, FOLDER_TAG = "hetero_bench.output", "hetero_bench.folder"
TRIAL_TAG = "hetero_bench.trial"
FORMAT_TAG, RUN_FORMAT = "hetero_bench.format", "2"


def run_of(result: Result, runs: "Iterable[Run]") -> "Run | None":
    """Of the runs with this result's id, return the one that can hold it: MLflow's params cannot be changed."""
    params = {key: value for key, value in entries.params(result).items() if key not in entries.PATH_PARAMS}
    for run in runs:
        if all(params.get(key, value) == value for key, value in run.data.params.items()):
            return run
    return None


def is_current(run: "Run", result: Result) -> bool:
    """Say whether the run is deleted, or holds this result already, or a later or more finished one."""
    if run.info.lifecycle_stage != "active":
        return True
    if ENDED_TAG not in run.data.tags:
        return False
    if (run.info.status == "FINISHED") != (result.state == "complete"):
        return run.info.status == "FINISHED"
    return float(run.data.tags[ENDED_TAG]) >= result.environment.ended


class Mirror:
    """It is the MLflow run of one result. When the job starts, that is still `running`.

    With `respect_deletion`, a run that its user deleted in MLflow stays deleted and gets no successor.
    """

    def __init__(self, store: Store, experiment: str, result: Result, respect_deletion: bool = False) -> None:
        self.store = store
        self.client = store.client
        self.result = result
        self.logged_trials: set[str] = set()
        with store.exclusive():
            self.experiment_id = store.experiment_id(experiment)
            tags = {ID_TAG: result.id}
            run = run_of(result, self._search(tags, respect_deletion))
            if run is None:
                if result.member_of and (parents := self._search({ID_TAG: result.member_of}, include_deleted=True)):
                    tags[view.PARENT_TAG] = parents[0].info.run_id
                run = self._create(entries.full_name(result), result.environment.started, tags | self._whereabouts())
            self.run = run
            self.run_id: str = self.run.info.run_id
            if result.sweep and self.run.info.lifecycle_stage == "active":
                trials = view.of_trials(self.run_id, result.sweep.keys, result.score)
                self.client.set_experiment_tag(self.experiment_id, view.TAG_PREFIX + self.run_id, trials)
                link = view.link_to_trials(store.uri, self.experiment_id, self.run_id)
                self._log(self.run, {}, {}, {view.SOURCE_TAG: link})

    def mark_running(self) -> None:
        if self.run.info.status != "FINISHED":
            with self.store.exclusive():
                self._log(self.run, entries.params(self.result), self.result.graph_metrics.numbers, self._whereabouts())
                self.client.update_run(self.run_id, status="RUNNING")

    def publish(self) -> bool:
        from mlflow.entities import Dataset, DatasetInput, Metric

        result = self.result
        if is_current(self.run, result):
            return False
        self.log_trials(entries.trials(result))
        environment = result.environment
        tags = {key: getattr(environment, key) for key in ("device", "workers", "threads", "stack")}
        tags["folder"] = result.folder
        # Stamped with the run's start, the points of a result that is published again are not stored again.
        curves = [Metric(name, value, self.run.info.start_time, step) for name, value, step in entries.curves(result)]
        name = result.dataset.name[: entries.NAME_LENGTH]
        dataset = Dataset(name, result.dataset.fingerprint, "code", json.dumps({"tags": {}}))

        if result.sweep and result.state == "complete":
            self.log_progress(1.0, None)
        with self.store.exclusive():
            self._log(self.run, entries.params(result), entries.metrics(result), tags, environment.ended)
            self.client.log_batch(self.run_id, metrics=curves, synchronous=True)
            self.client.log_inputs(self.run_id, [DatasetInput(dataset)])
            self.client.set_terminated(self.run_id, entries.STATUS[result.state], _stamp(environment.ended))
        self._upload(entries.files(result))
        with self.store.exclusive():
            self._log(self.run, {}, {}, {ENDED_TAG: repr(environment.ended)})  # last, as it means "whole"
        return True

    def renew(self) -> None:
        """Upload the model's requirements again, and note today's format. The constructor has linked the trials."""
        self._upload(path for path in entries.files(self.result) if path == Path(MODEL, REQUIREMENTS))
        with self.store.exclusive():
            self._log(self.run, {}, {}, {FORMAT_TAG: RUN_FORMAT})

    def log_progress(self, share: float, best: float | None) -> None:
        """Log a running sweep's progress, at a step for each percent."""
        metrics = {"progress": share, f"val_{self.result.score}_so_far": best}
        with self.store.exclusive():
            self._log(self.run, {}, metrics, {}, step=int(100 * share))

    def log_trials(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            if trial.name not in self.logged_trials:
                with self.store.exclusive():
                    self._log_trial(trial)
                self.logged_trials.add(trial.name)

    def _log_trial(self, trial: Trial) -> None:
        tags = {view.PARENT_TAG: self.run_id, TRIAL_TAG: trial.name}
        found = self._search(tags, include_deleted=True)
        tags["state"] = trial.state  # set with the run, a tag takes no transaction of its own
        child = found[0] if found else self._create(entries.trial_name(self.result, trial), trial.started, tags)
        if child.info.status in ("RUNNING", "KILLED") and child.info.lifecycle_stage == "active":
            ended = trial.started + trial.seconds
            notes = {"error": trial.error} if trial.error else {}
            params = entries.trial_params(self.result, trial)
            self._log(child, params, entries.trial_metrics(self.result, trial), notes, ended)
            self.client.set_terminated(child.info.run_id, entries.STATUS[trial.state], _stamp(ended))

    def _upload(self, files: Iterable[Path]) -> None:
        """This may take long, so it holds no lock. It avoids the client, which remembers a moved store's paths."""
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        with quiet_mlflow(UPLOAD_ENVIRONMENT):
            artifacts = get_artifact_repository(self.run.info.artifact_uri, tracking_uri=self.store.uri)
            for path in files:
                artifacts.log_artifact(str(self.result.folder / path), "/".join(path.parts[:-1]) or None)

    def _log(
        self,
        run: "Run",
        params: Mapping[str, str],
        metrics: Mapping[str, float | None],
        tags: Mapping[str, Any],
        when: float | None = None,
        step: int = 0,
    ) -> None:
        from mlflow.entities import Metric, Param, RunTag

        stamp = _stamp(when or time.time())
        self.client.log_batch(
            run.info.run_id,
            [Metric(name, value, stamp, step) for name, value in metrics.items() if value is not None],
            [Param(name, value) for name, value in params.items() if name not in run.data.params],
            [RunTag(name, str(value)) for name, value in tags.items()],
            synchronous=True,
        )

    def _whereabouts(self) -> dict[str, str]:
        folder = self.result.folder
        if folder.is_relative_to(self.store.output):
            folder = folder.relative_to(self.store.output)
        return {OWNER_TAG: self.store.owner, FOLDER_TAG: str(folder)}

    def _search(self, tags: Mapping[str, str], include_deleted: bool) -> "list[Run]":
        query = " and ".join(f"tags.`{name}` = '{value}'" for name, value in tags.items())
        return self.store.runs([self.experiment_id], query, include_deleted)

    def _create(self, name: str, started: float, tags: dict[str, str]) -> "Run":
        source = {FORMAT_TAG: RUN_FORMAT, view.SOURCE_TAG: "hetero-bench"}
        return self.client.create_run(self.experiment_id, _stamp(started), source | tags, name[: entries.NAME_LENGTH])


def _stamp(seconds: float) -> int:
    return round(seconds * 1000)
