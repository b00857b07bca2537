"""A model's answers on the test nodes, as the test of significance takes them.

A node's *credit* is the score plus the score's first-order change with that node's weight, so that the mean credit is
the score. For accuracy it is 1 or 0. For any score, it gives the variance that a bootstrap of the nodes would.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from hetero_bench.data import edges
from hetero_bench.training.settings import Score
from hetero_bench.training.task import Replicate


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
    ) -> "Answers":
        test_nodes = {split: np.flatnonzero(mask) for split, mask in test_masks.items()}
        credits = {}
        for replicate, of_all_nodes in probabilities.items():
            nodes = test_nodes[replicate.split]
            credit = CREDITS[score](of_all_nodes[nodes], labels[nodes])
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


def _accuracy_credits(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return (probabilities.argmax(axis=1) == labels).astype(float)


def _roc_auc_credits(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From DeLong's placements: the share of the other class that a node is ranked rightly against."""
    positive = labels == 1
    if positive.all() or not positive.any():
        return np.full(len(labels), np.nan)
    with np.errstate(divide="ignore"):  # the odds keep an order that the probability of class 1 rounds away
        odds = probabilities[:, 1].astype(float) / probabilities[:, 0]
    placements = np.where(positive, _share_below(odds, odds[~positive]), 1 - _share_below(odds, odds[positive]))
    area = placements[positive].mean()
    class_share = np.where(positive, positive.mean(), 1 - positive.mean())
    return area + (placements - area) / class_share


def _share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A tie counts half."""
    others = np.sort(others)
    return (np.searchsorted(others, values) + np.searchsorted(others, values, side="right")) / (2 * len(others))


CREDITS: dict[Score, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "accuracy": _accuracy_credits,
    "roc_auc": _roc_auc_credits,
}
