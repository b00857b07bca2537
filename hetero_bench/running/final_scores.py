"""Scoring finished replicates on their test nodes. Nothing before this point has seen a test label."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from scipy.special import softmax

from hetero_bench.data.splits import Split
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.records.formats import Record, plain, write_arrays
from hetero_bench.records.predictions import PREDICTIONS, Predictions
from hetero_bench.records.spreadsheet import write_csv
from hetero_bench.training.decisions import Decision, for_one_class, majority_score
from hetero_bench.training.history import CURVES
from hetero_bench.training.labeled import Labeled
from hetero_bench.training.task import Outcome, Replicate

Outcomes = Mapping[Replicate, Outcome]


def score_replicates(experiment: Experiment, outcomes: Outcomes) -> Record:
    """The `val`, `test`, `test_by_class`, `replicates` and `classes` of result.json."""
    rows = [_row(experiment, r, outcomes.get(r)) for r in experiment.task.replicates]
    complete = [row for row in rows if row["state"] == "complete"]
    by_class = zip(*(row["test_by_class"] for row in complete), strict=True)
    scores = {
        "val": _spread(row["val"] for row in complete),
        "test": _spread(row["test"] for row in complete),
        "test_by_class": [_spread(scores)["mean"] for scores in by_class],
        "replicates": rows,
    }
    if complete and experiment.task.is_users:
        scores["classes"] = _classes(
            experiment, [outcome for outcome in outcomes.values() if outcome.state == "complete"]
        )
    return plain(scores)


def write_replicate_arrays(folder: Path, experiment: Experiment, outcomes: Outcomes) -> None:
    """curves.npz for every replicate that ran; predictions.npz and readings.npz for the complete ones."""
    ran = [outcomes[replicate] for replicate in sorted(outcomes)]
    if ran:
        curves = {name: _stacked([outcome.curves[name] for outcome in ran]) for name in CURVES}
        write_arrays(folder / "curves.npz", _keys(ran) | curves)
    if complete := [outcome for outcome in ran if outcome.state == "complete"]:
        _write_predictions(folder, experiment, complete)
        names = set.intersection(*(set(outcome.readings) for outcome in complete))
        readings = {name: _stacked([outcome.readings[name] for outcome in complete]) for name in names}
        if readings:
            write_arrays(folder / "readings.npz", _keys(complete) | readings)


def _write_predictions(folder: Path, experiment: Experiment, outcomes: list[Outcome]) -> None:
    graph, task = experiment.graph, experiment.task
    splits = [_split_of(experiment, outcome.replicate) for outcome in outcomes]
    decisions = [Decision.of(task, outcome) for outcome in outcomes]
    probabilities = softmax(np.stack([outcome.logits for outcome in outcomes]), axis=-1)
    thresholds = [(decision.threshold, decision.val.rare_class) for decision in decisions if decision.uses_threshold]
    arrays: Record = {
        "labels": graph.y,
        "edge_index": graph.edge_index.astype(np.int32),
        "train_mask": [split.train for split in splits],
        "val_mask": [split.val for split in splits],
        "test_mask": [split.test for split in splits],
        "predicted": np.stack([decision.predicted for decision in decisions]).astype(np.int32),
        "probabilities": probabilities,
    }
    if thresholds:
        arrays["threshold"], arrays["rare_class"] = zip(*thresholds, strict=True)
    write_arrays(folder / "predictions.npz", _keys(outcomes) | arrays)
    if graph.names:
        seen = np.stack([split.train | split.val for split in splits])
        predictions = Predictions(probabilities, seen, *for_one_class(thresholds))
        write_csv(folder / PREDICTIONS, predictions.frame(graph.names, graph.y))


def _row(experiment: Experiment, replicate: Replicate, outcome: Outcome | None) -> Record:
    row: Record = replicate._asdict() | {
        "state": outcome.state if outcome else "interrupted",
        "epochs": outcome.epochs if outcome else None,
    }
    if outcome is None or outcome.state != "complete":
        return row | dict.fromkeys(("best_epoch", "val", "test", "test_by_class"))
    test, decision = _test_nodes(experiment, replicate), Decision.of(experiment.task, outcome)
    right = decision.predicted[test.nodes] == test.labels
    classes = range(experiment.graph.num_classes)
    return row | {
        "best_epoch": outcome.best_epoch,
        "val": outcome.val,
        "test": decision.score(test),
        "test_by_class": [_spread(right[test.labels == label])["mean"] for label in classes],
    }


def _classes(experiment: Experiment, outcomes: list[Outcome]) -> Record:
    """Over all replicates' test nodes together, since one split may hold only a few of a rare class."""
    task = experiment.task
    tests = [_test_nodes(experiment, outcome.replicate) for outcome in outcomes]
    decisions = [Decision.of(task, outcome) for outcome in outcomes]
    labels = np.concatenate([test.labels for test in tests])
    predicted = np.concatenate(
        [decision.predicted[test.nodes] for decision, test in zip(decisions, tests, strict=True)]
    )
    trains = [task.train[outcome.replicate.split] for outcome in outcomes]
    report: Record = {
        "scores": [_precision_and_recall(predicted == label, labels == label) for label in range(task.num_classes)],
        "majority_test": np.mean([majority_score(task, *pair) for pair in zip(trains, tests, strict=True)]),
        "majority_val": np.mean([majority_score(task, t, d.val) for t, d in zip(trains, decisions, strict=True)]),
    }
    if task.num_classes == 2:
        flagged = np.concatenate([d.thresholded[test.nodes] for d, test in zip(decisions, tests, strict=True)])
        thresholds, rare = for_one_class([(decision.threshold, decision.val.rare_class) for decision in decisions])
        report["rare_class"] = rare
        report["threshold"] = np.mean(thresholds)
        report["at_threshold"] = _precision_and_recall(flagged == rare, labels == rare)
    return report


def _precision_and_recall(guessed: np.ndarray, actual: np.ndarray) -> Record:
    hits = np.float64((guessed & actual).sum())
    with np.errstate(invalid="ignore"):
        return {
            "precision": hits / guessed.sum(),
            "recall": hits / actual.sum(),
            "f1": 2 * hits / (guessed.sum() + actual.sum()),
        }


def _test_nodes(experiment: Experiment, replicate: Replicate) -> Labeled:
    rare_class = experiment.task.val[replicate.split].rare_class
    return Labeled.where(_split_of(experiment, replicate).test, experiment.graph.y, rare_class)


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
    if len({array.shape for array in arrays}) == 1:
        return np.stack(arrays)
    shape = np.max([array.shape for array in arrays], axis=0)
    padding = [[(0, missing) for missing in shape - array.shape] for array in arrays]
    return np.stack([np.pad(a, pad, constant_values=np.nan) for a, pad in zip(arrays, padding, strict=True)])
