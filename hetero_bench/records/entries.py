"""What MLflow is told about a result: its names, params and metrics."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hetero_bench.config.checks import show
from hetero_bench.config.protocol import EXECUTION_KEYS, SCORED_SECTIONS
from hetero_bench.config.schema import flatten
from hetero_bench.records.formats import Record, read_arrays
from hetero_bench.records.trials import Trial, describe_point

CURVE_POINTS = 100  # logging every epoch would take seconds and megabytes a run

Metrics = dict[str, float | None]


def title(record: Record) -> str:
    return "{model} on {dataset}".format(**_labels(record))


def run_name(record: Record) -> str:
    return title(record) + (", tuned" if "sweep" in record else "")


def params(record: Record) -> dict[str, str]:
    values = _labels(record)
    if "sweep" not in record or record.get("state") == "complete":  # until then, a sweep's settings are open
        values |= {
            "split": record["split"]["name"],
            "split.hash": record["split"]["hash"],
            "recipe": record["recipe"]["name"],
            "dataset.fingerprint": record["dataset"]["fingerprint"],
            **flatten({section: record["config"][section] for section in SCORED_SECTIONS}),
        }
    if sweep := record.get("sweep"):
        values |= {"sweep": sweep["name"], "sweep.select": sweep["select"]}
        if sweep["select"] == "per_split":
            values |= dict.fromkeys(sweep["keys"], "per split")
    return {key: show(value) for key, value in values.items() if key not in EXECUTION_KEYS}


def graph_metrics(record: Record) -> Metrics:
    return {name: value for name, value in record["graph_metrics"].items() if not isinstance(value, list)}


def metrics(record: Record) -> Metrics:
    scores = {f"{part}_{record['score']}_{k}": v for part in ("val", "test") for k, v in record[part].items()}
    counts: Metrics = {"replicates": sum(row["state"] == "complete" for row in record["replicates"])}
    if sweep := record.get("sweep"):
        counts |= {f"trials_{state}": sweep[state] for state in ("complete", "pruned", "failed")}
    return scores | counts | graph_metrics(record) | {"seconds": record["environment"]["seconds"]}


def curves(folder: Path, record: Record) -> Iterator[tuple[str, float, int]]:
    """(name, value, epoch): the mean over the replicates still running, at evenly spaced epochs."""
    if record["state"] == "interrupted" or not (folder / "curves.npz").exists():
        return  # a requeued job would lay a second curve over the first
    arrays = read_arrays(folder / "curves.npz")
    for name in ("train_loss", "val_loss", "val_score"):
        epochs = arrays[name].shape[1]
        for epoch in np.linspace(0, epochs - 1, min(epochs, CURVE_POINTS)).round().astype(int).tolist():
            if values := [value for value in arrays[name][:, epoch].tolist() if math.isfinite(value)]:
                yield name.replace("score", record["score"]), sum(values) / len(values), epoch


def trial_name(record: Record, trial: Trial) -> str:
    """The settings come first: they are what tells a sweep's children apart in a narrow column."""
    ending = "" if trial.state == "complete" else f", {trial.state}"
    return f"{describe_point(trial.point)} ({title(record)}{ending})"


def trial_params(record: Record, trial: Trial) -> dict[str, str]:
    return {key: show(value) for key, value in (_labels(record) | trial.point).items()}


def trial_metrics(record: Record, trial: Trial) -> Metrics:
    """A pruned trial's score covers fewer epochs or splits, so it gets a name of its own."""
    name = f"val_{record['score']}_{'mean' if trial.state == 'complete' else 'when_pruned'}"
    return {name: trial.val, "seconds": round(trial.seconds, 3)}


def _labels(record: Record) -> dict[str, str]:
    return {"model": record["config"]["model"]["name"], "dataset": record["config"]["dataset"]["name"]}
