"""A model's answers on the test nodes, as the test of significance takes them.

A node's *credit* is the score plus the score's first-order change with that node's weight, so that the mean credit is
the score. For accuracy it is 1 or 0. For any score, it gives the variance that a bootstrap of the nodes would.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from hetero_bench.data import edges
from hetero_bench.data.graph import rarer
from hetero_bench.training.settings import Score
from hetero_bench.training.task import Replicate


class Guesses(NamedTuple):
    probabilities: np.ndarray
    predicted: np.ndarray
    labels: np.ndarray
    rare_class: int

    def odds(self, label: int) -> np.ndarray:
        """Of one of two classes. They keep an order that its probability rounds away."""
        with np.errstate(divide="ignore"):
            return self.probabilities[:, label].astype(float) / self.probabilities[:, 1 - label]


@dataclass(frozen=True, eq=False)
class Answers:
    """Without `credits`, only the scores are known; without `reads`, the edges are not."""

    scores: Mapping[Replicate, float]
    train_size: float  # the mean over the splits
    test_size: float
    test_nodes: Mapping[int, np.ndarray] = field(default_factory=dict)  # by split
    credits: Mapping[Replicate, np.ndarray] = field(default_factory=dict)  # of the split's test nodes
    reads: sp.csr_array | None = None

    @classmethod
    def of(
        cls,
        probabilities: Mapping[Replicate, np.ndarray],
        test_masks: Mapping[int, np.ndarray],
        labels: np.ndarray,
        score: Score,
        train_size: float,
        reads: sp.csr_array | None,
        predicted: Mapping[Replicate, np.ndarray] | None = None,
        rare_classes: Mapping[int, int] | None = None,
    ) -> "Answers":
        """Without `predicted`, the likeliest class is. Without each split's `rare_classes`, all labels count."""
        test_nodes = {split: np.flatnonzero(mask) for split, mask in test_masks.items()}
        credits = {}
        for replicate, of_all_nodes in probabilities.items():
            nodes = test_nodes[replicate.split]
            classes = predicted[replicate][nodes] if predicted else of_all_nodes[nodes].argmax(axis=1)
            rare_class = rare_classes[replicate.split] if rare_classes else rarer(labels)
            credit = CREDITS[score](Guesses(of_all_nodes[nodes], classes, labels[nodes], rare_class))
            if not np.isnan(credit).any():
                credits[replicate] = credit
        scores = {replicate: float(credit.mean()) for replicate, credit in credits.items()}
        test_size = float(np.mean([len(nodes) for nodes in test_nodes.values()]))
        return cls(scores, train_size, test_size, test_nodes, credits, reads)


def reading_matrix(edge_index: np.ndarray, num_nodes: int, neighbors: edges.Neighbors, loops: bool) -> sp.csr_array:
    """Row v marks the nodes that v reads, and has length 1. A node that reads no other reads itself."""
    sources, readers = edges.messages(edge_index, num_nodes, neighbors, loops)
    alone = np.flatnonzero(np.bincount(readers, minlength=num_nodes) == 0)
    sources = np.concatenate([sources, alone])
    readers = np.concatenate([readers, alone])
    weights = (np.bincount(readers) ** -0.5).astype(np.float32)
    return sp.csr_array((weights[readers], (readers, sources)), shape=(num_nodes, num_nodes))


def _accuracy_credits(guesses: Guesses) -> np.ndarray:
    return (guesses.predicted == guesses.labels).astype(float)


def _balanced_accuracy_credits(guesses: Guesses) -> np.ndarray:
    right = _accuracy_credits(guesses)
    _, classes, sizes = np.unique(guesses.labels, return_inverse=True, return_counts=True)
    recalls = np.bincount(classes, right) / sizes
    return recalls.mean() + (right - recalls[classes]) * len(right) / (len(sizes) * sizes[classes])


def _f1_macro_credits(guesses: Guesses) -> np.ndarray:
    classes = np.union1d(guesses.labels, guesses.predicted)
    actual, guessed = guesses.labels[:, None] == classes, guesses.predicted[:, None] == classes
    hits, mentions = 2.0 * (actual & guessed), 1.0 * actual + guessed
    f1 = hits.sum(axis=0) / mentions.sum(axis=0)
    return (f1 + (hits - f1 * mentions) / mentions.mean(axis=0)).mean(axis=1)


def _average_precision_credits(guesses: Guesses) -> np.ndarray:
    """A node counts in its own precision, if it is of the rarer class, and in that of each such node beneath it."""
    rare, odds = guesses.labels == guesses.rare_class, guesses.odds(guesses.rare_class)
    if not rare.any():
        return np.full(len(rare), np.nan)
    ranked = np.sort(odds[rare])
    flagged = len(odds) - np.searchsorted(np.sort(odds), ranked)
    precision = (len(ranked) - np.searchsorted(ranked, ranked)) / flagged
    beneath = np.searchsorted(ranked, odds, side="right")
    as_a_hit = np.append(0, np.cumsum(1 / flagged))[beneath] + precision[beneath - 1] - precision.mean()
    as_flagged = np.append(0, np.cumsum(precision / flagged))[beneath]
    return precision.mean() + (rare * as_a_hit - as_flagged) / rare.mean()


def _roc_auc_credits(guesses: Guesses) -> np.ndarray:
    """From DeLong's placements: the share of the other class that a node is ranked rightly against."""
    positive, odds = guesses.labels == 1, guesses.odds(1)
    if positive.all() or not positive.any():
        return np.full(len(positive), np.nan)
    placements = np.where(positive, _share_below(odds, odds[~positive]), 1 - _share_below(odds, odds[positive]))
    area = placements[positive].mean()
    class_share = np.where(positive, positive.mean(), 1 - positive.mean())
    return area + (placements - area) / class_share


def _share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A tie counts half."""
    others = np.sort(others)
    return (np.searchsorted(others, values) + np.searchsorted(others, values, side="right")) / (2 * len(others))


CREDITS: dict[Score, Callable[[Guesses], np.ndarray]] = {
    "accuracy": _accuracy_credits,
    "roc_auc": _roc_auc_credits,
    "balanced_accuracy": _balanced_accuracy_credits,
    "f1_macro": _f1_macro_credits,
    "average_precision": _average_precision_credits,
}
