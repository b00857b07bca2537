"""What MLflow is told about a result: its names, params and metrics."""

import math
from collections.abc import Iterator

import numpy as np

from hetero_bench.config.checks import show
from hetero_bench.config.protocol import EXECUTION_KEYS, SCORED_SECTIONS
from hetero_bench.config.schema import flatten
from hetero_bench.records.formats import read_arrays
from hetero_bench.records.result import Result
from hetero_bench.records.trials import Trial, describe_point

CURVE_POINTS = 100  # logging every epoch would take seconds and megabytes a run

Metrics = dict[str, float | None]


def run_name(result: Result) -> str:
    return result.title + (", tuned" if result.sweep else "")


def params(result: Result) -> dict[str, str]:
    values = _labels(result)
    if not result.sweep or result.state == "complete":  # until then, a sweep's settings are open
        values |= {
            "split": result.split.name,
            "split.hash": result.split.hash,
            "recipe": result.recipe.name,
            "dataset.fingerprint": result.dataset.fingerprint,
            **flatten({section: result.config[section] for section in SCORED_SECTIONS}),
        }
    if sweep := result.sweep:
        values |= {"sweep": sweep.name, "sweep.select": sweep.select}
        if sweep.select == "per_split":
            values |= dict.fromkeys(sweep.keys, "per split")
    return {key: show(value) for key, value in values.items() if key not in EXECUTION_KEYS}


def metrics(result: Result) -> Metrics:
    values: Metrics = {}
    for part, spread in {"val": result.val, "test": result.test}.items():
        values |= {f"{part}_{result.score}_mean": spread.mean, f"{part}_{result.score}_std": spread.std}
    values["replicates"] = sum(row.state == "complete" for row in result.replicates)
    if result.sweep:
        values |= {f"trials_{state}": number for state, number in result.sweep.counts.items()}
    return values | result.graph_metrics.numbers | {"seconds": result.environment.seconds}


def curves(result: Result) -> Iterator[tuple[str, float, int]]:
    """(name, value, epoch): the mean over the replicates still running, at evenly spaced epochs."""
    if result.state == "interrupted" or not (result.folder / "curves.npz").exists():
        return  # a requeued job would lay a second curve over the first
    arrays = read_arrays(result.folder / "curves.npz")
    for name in ("train_loss", "val_loss", "val_score"):
        epochs = arrays[name].shape[1]
        for epoch in np.linspace(0, epochs - 1, min(epochs, CURVE_POINTS)).round().astype(int).tolist():
            if values := [value for value in arrays[name][:, epoch].tolist() if math.isfinite(value)]:
                yield name.replace("score", result.score), sum(values) / len(values), epoch


def trial_name(result: Result, trial: Trial) -> str:
    """The settings come first: they are what tells a sweep's children apart in a narrow column."""
    ending = "" if trial.state == "complete" else f", {trial.state}"
    return f"{describe_point(trial.point)} ({result.title}{ending})"


def trial_params(result: Result, trial: Trial) -> dict[str, str]:
    return {key: show(value) for key, value in (_labels(result) | trial.point).items()}


def trial_metrics(result: Result, trial: Trial) -> Metrics:
    """A pruned trial's score covers fewer epochs or splits, so it gets a name of its own."""
    name = f"val_{result.score}_{'mean' if trial.state == 'complete' else 'when_pruned'}"
    return {name: trial.val, "seconds": round(trial.seconds, 3)}


def _labels(result: Result) -> dict[str, str]:
    return {"model": result.model, "dataset": result.dataset.name}
