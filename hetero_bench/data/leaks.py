from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hetero_bench.data.graph import Features, Graph, dense
from hetero_bench.data.splits import Split

GIVEAWAY, MOST_NODES = 0.9, 20_000
FEWEST_NODES, FEWEST_ALIKE = 20, 5  # with fewer, a column may match a class by chance
LARGE_CLASS = 0.25  # of the labelled nodes. One small class among many may simply have left early
WEEK, UNLIKELY = 7, 1e-4
MANY_TWINS = 0.2  # of the labelled nodes


def labelled_sample(graph: Graph) -> np.ndarray:
    return np.random.default_rng(0).permutation(np.flatnonzero(graph.y >= 0))[:MOST_NODES]


def label_copies(graph: Graph) -> list[str]:
    """Find the columns with a feature that has about one value a class, and whose variance the classes explain."""
    nodes = labelled_sample(graph)
    if len(nodes) < FEWEST_NODES or (graph.names and graph.names.from_degrees):
        return []
    copies = _copies(graph.x[nodes].astype(np.float64), graph.y[nodes], graph.num_classes)
    names = graph.feature_names if copies else []
    return list(dict.fromkeys(names[feature] for feature in copies))


def repeats_label(values: np.ndarray, y: np.ndarray) -> bool:
    nodes = np.flatnonzero((y >= 0) & ~np.isnan(values))
    nodes, classes = nodes[:: 1 + len(nodes) // MOST_NODES], int(y.max()) + 1
    are_enough = len(nodes) >= max(FEWEST_NODES, FEWEST_ALIKE * classes)
    return are_enough and bool(_copies(values[nodes, None], y[nodes], classes))


def mistakes_of_a_threshold(values: np.ndarray, y: np.ndarray) -> float:
    """Part a large class from the others by a threshold, above which NaN lies.

    Return the fewest mistakes as a share of the smaller side, which is 1 if no threshold helps.
    """
    nodes = np.flatnonzero(y >= 0)
    nodes = nodes[:: 1 + len(nodes) // MOST_NODES]
    ranks, shares = np.unique(values[nodes], return_inverse=True)[1], [1.0]
    for label, inside in enumerate(np.bincount(y[nodes])):
        outside = len(nodes) - inside
        if inside >= LARGE_CLASS * len(nodes) and 2 * min(inside, outside) >= FEWEST_NODES:
            lead = np.bincount(ranks, np.where(y[nodes] == label, 1, -1)).cumsum()  # of the class, up to each value
            shares.append(min(inside - lead.max(), outside + lead.min()) / min(inside, outside))
    return min(shares)


def newest_are_one_class(ages: np.ndarray, y: np.ndarray) -> bool:
    """Say whether all nodes of age 0 have one class, which those of the week before show to be no habit."""
    newest, before = y[(y >= 0) & (ages == 0)], y[(y >= 0) & (ages > 0) & (ages <= WEEK)]
    if len(set(newest)) != 1 or len(before) < FEWEST_NODES:
        return False
    return bool(np.mean(before == newest[0]) ** len(newest) < UNLIKELY)


def _copies(x: Features, y: np.ndarray, classes: int) -> list[int]:
    members = sp.csr_array((np.ones(len(y)), (y, np.arange(len(y)))))
    sums, overall = sp.csr_array(members @ x), x.sum(axis=0) ** 2 / len(y)
    between = (1 / np.maximum(np.bincount(y), 1)) @ (sums * sums) - overall
    copies = []
    for feature in np.flatnonzero(between > GIVEAWAY * ((x * x).sum(axis=0) - overall)):
        _, sizes = np.unique(dense(x[:, [feature]]), return_counts=True)
        if len(sizes) <= classes + 1 and len(y) - sizes.max() >= FEWEST_ALIKE:  # a gap is one more value
            copies.append(int(feature))
    return copies


@dataclass(frozen=True, eq=False)
class Twins:
    """Twins are labelled nodes that have the same label and the same out-neighbours."""

    group: np.ndarray  # of each node
    share: float  # of the labelled nodes
    beyond_leaves: float  # the leaves of one hub are alike by nature: 40% of Pubmed

    @classmethod
    def of(cls, graph: Graph) -> "Twins":
        source, target = graph.edge_index
        tokens = np.random.default_rng(0).integers(2**64, size=graph.num_nodes + graph.num_classes, dtype=np.uint64)
        signature = tokens[graph.num_nodes + np.maximum(graph.y, 0)]
        np.add.at(signature, source, tokens[target])  # the sums wrap, and two different sets collide once in 2^64
        degree, labelled = np.bincount(source, minlength=graph.num_nodes), graph.y >= 0
        alone = (degree == 0) | ~labelled
        signature[alone] = tokens[: graph.num_nodes][alone] ^ tokens[-1]
        group = np.unique(signature, return_inverse=True)[1]
        has_twin = np.bincount(group)[group] > 1
        return cls(group, has_twin[labelled].mean(), (has_twin & (degree > 1))[labelled].mean())

    @property
    def are_many(self) -> bool:
        return bool(self.beyond_leaves > MANY_TWINS)

    def in_training(self, split: Split) -> np.ndarray:
        return np.isin(self.group, self.group[split.train])
