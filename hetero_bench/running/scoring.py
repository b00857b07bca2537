"""Scoring finished replicates on their test nodes. Nothing before this point has seen a test label."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from scipy.special import softmax

from hetero_bench.data.splits import Split
from hetero_bench.records.formats import Record, plain, write_arrays
from hetero_bench.records.predictions import write_predictions
from hetero_bench.running.experiment import Experiment
from hetero_bench.training.history import CURVES
from hetero_bench.training.scores import score_nodes
from hetero_bench.training.task import Labeled, Outcome, Replicate

Outcomes = Mapping[Replicate, Outcome]


def score_replicates(experiment: Experiment, outcomes: Outcomes) -> Record:
    """The `val`, `test`, `test_by_class` and `replicates` of result.json."""
    rows = [_row(experiment, r, outcomes.get(r)) for r in experiment.task.replicates]
    complete = [row for row in rows if row["state"] == "complete"]
    by_class = zip(*(row["test_by_class"] for row in complete), strict=True)
    return plain(
        {
            "val": _spread(row["val"] for row in complete),
            "test": _spread(row["test"] for row in complete),
            "test_by_class": [_spread(scores)["mean"] for scores in by_class],
            "replicates": rows,
        }
    )


def write_replicate_arrays(folder: Path, experiment: Experiment, outcomes: Outcomes) -> None:
    """curves.npz for every replicate that ran; predictions.npz and readings.npz for the complete ones."""
    ran = [outcomes[replicate] for replicate in sorted(outcomes)]
    if ran:
        curves = {name: _stacked([outcome.curves[name] for outcome in ran]) for name in CURVES}
        write_arrays(folder / "curves.npz", _keys(ran) | curves)
    if complete := [outcome for outcome in ran if outcome.state == "complete"]:
        logits = np.stack([outcome.logits for outcome in complete])
        splits = [_split_of(experiment, outcome.replicate) for outcome in complete]
        predictions: Record = {
            "labels": experiment.graph.y,
            "edge_index": experiment.graph.edge_index.astype(np.int32),
            "train_mask": [split.train for split in splits],
            "val_mask": [split.val for split in splits],
            "test_mask": [split.test for split in splits],
            "predicted": logits.argmax(axis=-1).astype(np.int32),
            "probabilities": softmax(logits, axis=-1),
        }
        write_arrays(folder / "predictions.npz", _keys(complete) | predictions)
        if experiment.graph.names:
            seen = np.stack([split.train | split.val for split in splits])
            write_predictions(folder, experiment.graph.names, experiment.graph.y, predictions["probabilities"], seen)
        names = set.intersection(*(set(outcome.readings) for outcome in complete))
        readings = {name: _stacked([outcome.readings[name] for outcome in complete]) for name in names}
        if readings:
            write_arrays(folder / "readings.npz", _keys(complete) | readings)


def _row(experiment: Experiment, replicate: Replicate, outcome: Outcome | None) -> Record:
    row: Record = replicate._asdict() | {
        "state": outcome.state if outcome else "interrupted",
        "epochs": len(outcome.curves[CURVES[0]]) if outcome else None,
    }
    if outcome is None or outcome.state != "complete":
        return row | dict.fromkeys(("best_epoch", "val", "test", "test_by_class"))
    test = Labeled.where(_split_of(experiment, replicate).test, experiment.graph.y)
    right = outcome.logits[test.nodes].argmax(axis=1) == test.labels
    classes = range(experiment.graph.num_classes)
    return row | {
        "best_epoch": outcome.best_epoch,
        "val": outcome.val,
        "test": score_nodes(outcome.logits, test, experiment.config.dataset.score),
        "test_by_class": [_spread(right[test.labels == label])["mean"] for label in classes],
    }


def _split_of(experiment: Experiment, replicate: Replicate) -> Split:
    return next(split for split in experiment.splits.members if split.index == replicate.split)


def _spread(scores: Iterable[float]) -> dict[str, float]:
    """The mean and the sample standard deviation of the scores that exist."""
    values = np.fromiter(scores, dtype=float)
    values = values[~np.isnan(values)]
    return {
        "mean": values.mean() if len(values) else math.nan,
        "std": values.std(ddof=1) if len(values) > 1 else math.nan,
    }


def _keys(outcomes: list[Outcome]) -> Record:
    return {"split": [o.replicate.split for o in outcomes], "seed": [o.replicate.seed for o in outcomes]}


def _stacked(arrays: list[np.ndarray]) -> np.ndarray:
    """Padded with NaN, since replicates stop at different epochs, and splits' winners differ in depth."""
    shape = np.max([array.shape for array in arrays], axis=0)
    padding = [[(0, missing) for missing in shape - array.shape] for array in arrays]
    return np.stack([np.pad(a, pad, constant_values=np.nan) for a, pad in zip(arrays, padding, strict=True)])
