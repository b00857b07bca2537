"""Define the graph metrics. A value that is undefined for a graph is NaN."""

import math

import numpy as np

from hetero_bench.metrics.labeled import Neighborhoods, entropy, row_shares


def nic(graph: Neighborhoods) -> float:
    """Compute the Neighborhood Information Content (Mostafa et al.), in nats.

        -Σ_s p_s ln Σ_r p_r Σ_d sqrt(q_s(d) q_r(d)) (Σ_k sqrt(z_sk z_rk))^d

    p_s is the share of class s, q_s its degree distribution, and z_s its neighbours' label distribution.
    """
    p = graph.class_shares
    degrees, degree_of = np.unique(graph.counts.sum(axis=1), return_inverse=True)
    by_degree = np.bincount(graph.labels * len(degrees) + degree_of, minlength=len(p) * len(degrees))
    root_q = np.sqrt(row_shares(by_degree.reshape(len(p), len(degrees))))
    root_z = np.sqrt(row_shares(graph.class_counts))
    overlap = np.minimum(root_z @ root_z.T, 1)  # rounding above 1 would grow with a hub's degree
    total = 0.0
    for s in np.flatnonzero(p):
        confusion = (root_q[s] * root_q * overlap[s, :, None] ** degrees).sum(axis=1)
        total -= p[s] * math.log(p @ confusion)
    return max(0.0, float(total))


def h_neighbor_by_class(graph: Neighborhoods) -> list[float]:
    """Return the entropy of the singular values of each class's neighbour-label distributions (Chen et al.)."""
    p = graph.class_shares
    classes = np.count_nonzero(p)
    values = [math.nan] * len(p)
    if classes > 1:
        for label in np.flatnonzero(p):
            singular = np.linalg.svd(row_shares(graph.counts[graph.labels == label]), compute_uv=False)
            values[label] = entropy(row_shares(singular)) / math.log(classes)
    return values


def h_neighbor(graph: Neighborhoods) -> float:
    p = graph.class_shares
    return float(p[p > 0] @ np.array(h_neighbor_by_class(graph))[p > 0])


def compatibility(graph: Neighborhoods) -> np.ndarray:
    return row_shares(graph.class_counts)


def h_edge(graph: Neighborhoods) -> float:
    counts = graph.class_counts
    return _ratio(counts.trace(), counts.sum())


def h_node(graph: Neighborhoods) -> float:
    """An isolated node scores 0."""
    alike = graph.counts[np.arange(len(graph.labels)), graph.labels]
    return float((alike / np.maximum(graph.counts.sum(axis=1), 1)).mean())


def h_adjusted(graph: Neighborhoods) -> float:
    """Newman's assortativity is edge homophily, less what the classes' degrees give by chance."""
    chance = (row_shares(graph.class_counts.sum(axis=1)) ** 2).sum()
    return _ratio(h_edge(graph) - chance, 1 - chance)


def h_class(graph: Neighborhoods) -> float:
    """Lim et al.'s class-insensitive homophily is each class's excess of own-class neighbours over its share."""
    p = graph.class_shares
    return _ratio(np.maximum(compatibility(graph).diagonal() - p, 0).sum(), int(np.count_nonzero(p)) - 1)


def label_informativeness(graph: Neighborhoods) -> float:
    """Return the share of a node's label entropy that one neighbour's label removes (Platonov et al.)."""
    counts = graph.class_counts
    return 2 - _ratio(entropy(row_shares(counts.ravel())), entropy(row_shares(counts.sum(axis=1))))


def _ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator else math.nan
