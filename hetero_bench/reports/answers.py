"""The test of significance takes a model's answers on the test nodes, as training/scoring/credits.py credits them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from hetero_bench.data import edges
from hetero_bench.data.graph import rarer
from hetero_bench.training.scoring.credits import Guesses
from hetero_bench.training.scoring.scores import SCORES, ScoreKey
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
        score: ScoreKey,
        train_size: float,
        reads: sp.csr_array | None,
        predicted: Mapping[Replicate, np.ndarray] | None = None,
        rare_classes: Mapping[int, int] | None = None,
    ) -> "Answers":
        """Without `predicted`, take the likeliest class. Without each split's `rare_classes`, all labels count."""
        test_nodes = {split: np.flatnonzero(mask) for split, mask in test_masks.items()}
        credits = {}
        for replicate, of_all_nodes in probabilities.items():
            nodes = test_nodes[replicate.split]
            classes = predicted[replicate][nodes] if predicted else of_all_nodes[nodes].argmax(axis=1)
            rare_class = rare_classes[replicate.split] if rare_classes else rarer(labels)
            credit = SCORES[score].credits(Guesses(of_all_nodes[nodes], classes, labels[nodes], rare_class))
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
