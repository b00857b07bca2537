"""Judge node by node whether one model is better than another on a graph. docs/report.md derives the test."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from hetero_bench.data import edges
from hetero_bench.data.graph import rarer
from hetero_bench.reports.statistics import Difference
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


class Pairing(NamedTuple):
    split: int
    first: list[Replicate]
    second: list[Replicate]


def compare(first: Answers, second: Answers) -> Difference:
    """Return the first model's score less the second's, on the splits that both have."""
    pairings = _pairings(first, second)
    gaps = np.array(
        [fmean(first.scores[r] for r in p.first) - fmean(second.scores[r] for r in p.second) for p in pairings]
    )
    if len(gaps) < 2:
        return Difference(float(gaps[0]) if pairings else math.nan)
    if first.credits and second.credits:
        between_splits = gaps.var(ddof=1) / len(gaps), len(gaps) - 1
        return Difference.of(float(gaps.mean()), [_node_variance(first, second, pairings, gaps.mean()), between_splits])
    if pairings[0].split == pairings[1].split:  # seeds alone say nothing of other nodes
        return Difference(float(gaps.mean()))
    return _corrected_t_test(gaps, first)


def p_against_best(answers: Mapping[str, Answers], best: str) -> dict[str, float]:
    """For each other model that can be tested, return the p-value of "it is as good as the best".

    Any of the m - 1 others could have come first, and two could differ either way, hence the factor.
    """
    factor = max(len(answers) - 1, 2)
    leads = {model: compare(answers[best], answers[model]) for model in answers if model != best}
    return {model: min(1.0, factor * lead.p) for model, lead in leads.items() if lead.is_tested}


def _pairings(first: Answers, second: Answers) -> list[Pairing]:
    """Pair by split; or by seed, where the models share a single split."""
    splits = sorted({r.split for r in first.scores} & {r.split for r in second.scores})
    if first.credits and second.credits:
        splits = [split for split in splits if np.array_equal(first.test_nodes[split], second.test_nodes[split])]
    shared = sorted(r for r in first.scores if r in second.scores and r.split in splits)
    if len(splits) == 1 and len(shared) > 1:
        return [Pairing(replicate.split, [replicate], [replicate]) for replicate in shared]
    return [
        Pairing(split, [r for r in first.scores if r.split == split], [r for r in second.scores if r.split == split])
        for split in splits
    ]


def _node_variance(first: Answers, second: Answers, pairings: list[Pairing], gap: float) -> tuple[float, int]:
    """Return it with its degrees of freedom. Summing by node before squaring allows for shared test nodes."""
    tested = [first.test_nodes[pairing.split] for pairing in pairings]
    deviations = []
    for pairing, nodes in zip(pairings, tested, strict=True):
        lead = _mean_credit(first, pairing.first) - _mean_credit(second, pairing.second)
        deviations.append((lead - gap) / (len(pairings) * len(nodes)))
    matrices = [answers.reads for answers in (first, second) if answers.reads is not None]
    nodes = np.concatenate(tested)
    by_node = np.bincount(nodes, np.concatenate(deviations), minlength=matrices[0].shape[0] if matrices else 0)
    by_neighbor = [by_node @ reads for reads in matrices]  # nodes that read the same neighbours err together
    variance = max(float(sums @ sums) for sums in [by_node, *by_neighbor])
    return variance, max(1, len(np.unique(nodes)) - 1)


def _mean_credit(answers: Answers, replicates: list[Replicate]) -> np.ndarray:
    return np.mean([answers.credits[replicate] for replicate in replicates], axis=0)


def _corrected_t_test(gaps: np.ndarray, answers: Answers) -> Difference:
    """Nadeau and Bengio's test needs only the splits' scores. It allows for their overlap, and has little power."""
    # Scores move in steps of one test node, so a few gaps can be equal by chance. Rounding alone gives this much.
    variance = max(gaps.var(ddof=1), 1 / (6 * answers.test_size**2))
    overlap = answers.test_size / answers.train_size
    return Difference.of(float(gaps.mean()), [((1 / len(gaps) + overlap) * variance, len(gaps) - 1)])
