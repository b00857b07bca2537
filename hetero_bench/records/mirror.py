"""Copying a job's folder into MLflow. Doing it twice changes nothing."""

import json
import math
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hetero_bench.config.checks import show
from hetero_bench.config.protocol import EXECUTION_KEYS, SCORED_SECTIONS
from hetero_bench.config.schema import flatten
from hetero_bench.records.description import RESULT
from hetero_bench.records.formats import FORMAT, Record, read_arrays, read_json
from hetero_bench.records.store import Store

if TYPE_CHECKING:
    from mlflow.entities import Run

CURVE_POINTS = 100
STATUS = {"complete": "FINISHED", "interrupted": "KILLED", "failed": "FAILED"}
# The tags that tie a run to a result: its `id`, and when the version of it in the store had ended.
ID_TAG, ENDED_TAG = "hetero_bench.id", "hetero_bench.ended"


class Mirror:
    """The MLflow run of one result. `record` is result.json, or what is known of it when the job starts."""

    def __init__(self, store: Store, record: Record) -> None:
        self.store, self.client = store, store.client
        with store.exclusive():
            self.experiment_id = store.experiment_id(record["config"]["mlflow"]["experiment"])
            self.run = self._find(record) or self._create(record)

    @property
    def run_id(self) -> str:
        return self.run.info.run_id

    def mark_running(self, record: Record) -> None:
        if self.run.info.lifecycle_stage == "active" and self.run.info.status != "FINISHED":
            with self.store.exclusive():
                self.log(self.run_id, params=_params(record), metrics=_scalars(record["graph_metrics"]))
                self.client.update_run(self.run_id, status="RUNNING")

    def holds(self, record: Record) -> bool:
        """Whether the store has this result, or a later one of the same id, or its user deleted the run."""
        mirrored = float(self.run.data.tags.get(ENDED_TAG, "-inf"))
        return self.run.info.lifecycle_stage != "active" or mirrored >= record["environment"]["ended"]

    def publish(self, folder: Path) -> None:
        from mlflow.entities import Dataset, DatasetInput, Metric

        record = read_json(folder / RESULT)
        environment, dataset, score = record["environment"], record["dataset"], record["score"]
        metrics = _scalars(record["graph_metrics"]) | {"seconds": environment["seconds"]}
        metrics |= {f"{part}_{score}_{k}": v for part in ("val", "test") for k, v in record[part].items()}
        metrics["replicates"] = sum(row["state"] == "complete" for row in record["replicates"])
        tags = {
            "folder": folder,
            **{key: environment[key] for key in ("device", "workers", "threads", "stack")},
        }
        ended = round(environment["ended"] * 1000)
        curves = [Metric(name, value, ended, epoch) for name, value, epoch in _thin_curves(folder, score)]
        source = Dataset(dataset["name"], dataset["fingerprint"], "code", json.dumps({"tags": {}}))

        with self.store.exclusive():
            self.log(self.run_id, _params(record), metrics, tags, ended)
            self.client.log_batch(self.run_id, metrics=curves)
            self.client.log_inputs(self.run_id, [DatasetInput(source)])
            for path in sorted(folder.iterdir()):
                if path.is_file() and not path.name.startswith("."):
                    self.client.log_artifact(self.run_id, str(path))
            self.client.set_terminated(self.run_id, STATUS[record["state"]], ended)
            self.client.set_tag(self.run_id, ENDED_TAG, repr(environment["ended"]))  # last: it means "whole"

    def log(
        self,
        run_id: str,
        params: Mapping[str, str],
        metrics: Mapping[str, float | None],
        tags: Mapping[str, Any] | None = None,
        timestamp: int | None = None,
    ) -> None:
        from mlflow.entities import Metric, Param, RunTag

        timestamp = timestamp or round(time.time() * 1000)
        self.client.log_batch(
            run_id,
            [Metric(name, value, timestamp, 0) for name, value in metrics.items() if value is not None],
            [Param(name, value) for name, value in params.items()],
            [RunTag(name, str(value)) for name, value in (tags or {}).items()],
        )

    def _find(self, record: Record) -> "Run | None":
        from mlflow.entities import ViewType

        runs = self.client.search_runs(
            [self.experiment_id], f"tags.`{ID_TAG}` = '{record['id']}'", ViewType.ALL
        )
        # MLflow's params cannot be changed, so a run that contradicts this result cannot hold it.
        params = _params(record)
        return next(
            (run for run in runs if all(params.get(k, v) == v for k, v in run.data.params.items())), None
        )

    def _create(self, record: Record) -> "Run":
        config = record["config"]
        return self.client.create_run(
            self.experiment_id,
            start_time=round(record["environment"]["started"] * 1000),
            tags={
                ID_TAG: record["id"],
                "hetero_bench.format": str(FORMAT),
                "mlflow.source.name": "hetero-bench",
            },
            run_name=f"{config['model']['name']} on {config['dataset']['name']}",
        )


def _params(record: Record) -> dict[str, str]:
    config = record["config"]
    values = flatten({section: config[section] for section in SCORED_SECTIONS})
    params = {
        "model": config["model"]["name"],
        "dataset": config["dataset"]["name"],
        "split": record["split"]["name"],
        "recipe": record["recipe"]["name"],
        "dataset.fingerprint": record["dataset"]["fingerprint"],
        "split.hash": record["split"]["hash"],
    }
    return {key: show(value) for key, value in (params | values).items() if key not in EXECUTION_KEYS}


def _scalars(values: Record) -> dict[str, float | None]:
    return {name: value for name, value in values.items() if not isinstance(value, list)}


def _thin_curves(folder: Path, score: str) -> Iterator[tuple[str, float, int]]:
    """The mean over the replicates still running, at evenly spaced epochs: logging all would take seconds."""
    if not (folder / "curves.npz").exists():
        return
    arrays = read_arrays(folder / "curves.npz")
    for name, label in {
        "train_loss": "train_loss",
        "val_loss": "val_loss",
        "val_score": f"val_{score}",
    }.items():
        epochs = arrays[name].shape[1]
        for epoch in np.linspace(0, epochs - 1, min(epochs, CURVE_POINTS)).round().astype(int).tolist():
            if values := [value for value in arrays[name][:, epoch].tolist() if math.isfinite(value)]:
                yield label, sum(values) / len(values), epoch
