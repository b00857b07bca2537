"""Score finished replicates on their test nodes. Nothing before this point has seen a test label."""

import math
from collections.abc import Iterable
from statistics import fmean

import numpy as np

from hetero_bench.experiment.experiment import Experiment
from hetero_bench.fits.fit import Outcomes
from hetero_bench.records.formats import Record, plain
from hetero_bench.training.scoring.decisions import Decision, for_one_class, majority_score
from hetero_bench.training.scoring.labeled import Labeled
from hetero_bench.training.task import Outcome, Replicate


def score_replicates(experiment: Experiment, outcomes: Outcomes) -> Record:
    rows = [_row(experiment, r, outcomes.get(r)) for r in experiment.task.replicates]
    complete = [row for row in rows if row["state"] == "complete"]
    by_class = zip(*(row["test_by_class"] for row in complete), strict=True)
    scores = {
        "val": _spread(row["val"] for row in complete),
        "test": _spread(row["test"] for row in complete),
        "test_by_class": [_spread(scores)["mean"] for scores in by_class],
        "replicates": rows,
    }
    finished = [outcome for outcome in outcomes.values() if outcome.state == "complete"]
    if complete and experiment.task.is_users:
        scores["classes"] = _classes(experiment, finished)
    if complete and experiment.twins.are_many:
        scores["test_without_twins"] = _spread(_without_twins(experiment, outcome) for outcome in finished)
    return plain(scores)


def majority_scores(experiment: Experiment) -> dict[str, float]:
    """Score always answering each split's largest class."""
    task = experiment.task
    parts = {"test": {split: _test_nodes(experiment, Replicate(split, 0)) for split in task.train}, "val": task.val}
    return {
        part: fmean(majority_score(task, train, nodes[split]) for split, train in task.train.items())
        for part, nodes in parts.items()
    }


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


def _without_twins(experiment: Experiment, outcome: Outcome) -> float:
    split, decision = experiment.split_of(outcome.replicate), Decision.of(experiment.task, outcome)
    test = Labeled.where(split.test & ~experiment.twins.in_training(split), experiment.graph.y, decision.val.rare_class)
    return decision.score(test) if len(np.unique(test.labels)) > 1 else math.nan


def _classes(experiment: Experiment, outcomes: list[Outcome]) -> Record:
    """Pool all replicates' test nodes, since one split may hold only a few of a rare class."""
    task = experiment.task
    tests = [_test_nodes(experiment, outcome.replicate) for outcome in outcomes]
    decisions = [Decision.of(task, outcome) for outcome in outcomes]
    pairs = list(zip(decisions, tests, strict=True))
    labels = np.concatenate([test.labels for test in tests])
    predicted = np.concatenate([decision.predicted[test.nodes] for decision, test in pairs])
    report: Record = {
        "scores": [_precision_and_recall(predicted == label, labels == label) for label in range(task.num_classes)],
        **{f"majority_{part}": score for part, score in majority_scores(experiment).items()},
    }
    if task.num_classes == 2:
        flagged = np.concatenate([decision.thresholded[test.nodes] for decision, test in pairs])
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
    return Labeled.where(experiment.split_of(replicate).test, experiment.graph.y, rare_class)


def _spread(scores: Iterable[float]) -> dict[str, float]:
    values = np.fromiter(scores, dtype=float)
    values = values[~np.isnan(values)]
    return {
        "mean": values.mean() if len(values) else math.nan,
        "std": values.std(ddof=1) if len(values) > 1 else math.nan,
    }
