"""Each score as a mean over the nodes, which is how the test of significance takes it.

A node's *credit* is the score plus the score's first-order change with that node's weight, so that the mean credit is
the score. For accuracy it is 1 or 0. For any score, it gives the variance that a bootstrap of the nodes would.
"""

from typing import NamedTuple

import numpy as np


class Guesses(NamedTuple):
    probabilities: np.ndarray
    predicted: np.ndarray
    labels: np.ndarray
    rare_class: int

    def odds(self, label: int) -> np.ndarray:
        """The odds of one of two classes keep an order that its probability rounds away."""
        with np.errstate(divide="ignore"):
            return self.probabilities[:, label].astype(float) / self.probabilities[:, 1 - label]


def accuracy(guesses: Guesses) -> np.ndarray:
    return (guesses.predicted == guesses.labels).astype(float)


def balanced_accuracy(guesses: Guesses) -> np.ndarray:
    right = accuracy(guesses)
    _, classes, sizes = np.unique(guesses.labels, return_inverse=True, return_counts=True)
    recalls = np.bincount(classes, right) / sizes
    return recalls.mean() + (right - recalls[classes]) * len(right) / (len(sizes) * sizes[classes])


def f1_macro(guesses: Guesses) -> np.ndarray:
    classes = np.union1d(guesses.labels, guesses.predicted)
    actual, guessed = guesses.labels[:, None] == classes, guesses.predicted[:, None] == classes
    hits, mentions = 2.0 * (actual & guessed), 1.0 * actual + guessed
    f1 = hits.sum(axis=0) / mentions.sum(axis=0)
    return (f1 + (hits - f1 * mentions) / mentions.mean(axis=0)).mean(axis=1)


def average_precision(guesses: Guesses) -> np.ndarray:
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


def roc_auc(guesses: Guesses) -> np.ndarray:
    """DeLong's placement is the share of the other class that a node is ranked rightly against."""
    positive, odds = guesses.labels == 1, guesses.odds(1)
    if positive.all() or not positive.any():
        return np.full(len(positive), np.nan)
    placements = np.where(positive, _share_below(odds, odds[~positive]), 1 - _share_below(odds, odds[positive]))
    area = placements[positive].mean()
    class_share = np.where(positive, positive.mean(), 1 - positive.mean())
    return area + (placements - area) / class_share


def _share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    others = np.sort(others)
    return (np.searchsorted(others, values) + np.searchsorted(others, values, side="right")) / (2 * len(others))
