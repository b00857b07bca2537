from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hetero_bench.base.errors import listing
from hetero_bench.base.terminal import count
from hetero_bench.data import edges
from hetero_bench.data.graph import Graph
from hetero_bench.data.leaks import GIVEAWAY, Twins, labelled_sample
from hetero_bench.data.splits import Splits
from hetero_bench.diagnosis.chance import num_listed
from hetero_bench.training.scoring.scores import ACCURACY, DOMINANT, for_rare_classes

TINY_CLASS = 10
MANY_ISOLATED = 0.1  # of the nodes


@dataclass(frozen=True)
class Finding:
    check: str
    flagged: bool
    text: str


def audit(graph: Graph, splits: Splits, classes: list[str], score: str) -> list[Finding]:
    sizes = np.bincount(graph.y[graph.y >= 0])
    largest = sizes.max() / sizes.sum()
    balance = f"The largest class, {classes[sizes.argmax()]}, holds {largest:.0%} of the labelled nodes."
    if is_skewed := bool(largest > DOMINANT and score == ACCURACY.key):
        balance += f" Accuracy then says little; try dataset.score={for_rare_classes(len(sizes)).key}."

    smallest = f"The smallest has {sizes.min():,} nodes."
    if tiny := [f"{classes[label]} ({sizes[label]})" for label in np.flatnonzero(sizes < TINY_CLASS)]:
        smallest = f"Under {TINY_CLASS} nodes, too few to learn or score: {listing(tiny)}."

    alone = outside = "None."
    if isolated := graph.num_nodes - len(np.unique(edges.without_loops(graph.edge_index))):
        alone = f"{count(isolated, 'node')} ({isolated / graph.num_nodes:.0%}), which no GNN can help."
    if unlabelled := int((graph.y[: num_listed(graph)] < 0).sum()):
        outside = f"{count(unlabelled, 'node')}, in the graph but in no split."

    leak = "No single feature gives it away."
    if giveaways := list(dict.fromkeys(_giveaways(graph, classes))):
        remedy = "If it is not known when you predict, remove it" + (" with dataset.ignore." if graph.names else ".")
        leak = f"One feature gives the label away: {listing(giveaways)}. {remedy}"
    return [
        Finding("Class balance", is_skewed, balance),
        Finding("Tiny classes", bool(tiny), smallest),
        Finding("Isolated nodes", isolated > MANY_ISOLATED * graph.num_nodes, alone),
        Finding("Unlabelled nodes", False, outside),
        _duplicates(graph, splits),
        Finding("Label in a feature", bool(giveaways), leak),
    ]


def _duplicates(graph: Graph, splits: Splits) -> Finding:
    twins = Twins.of(graph)
    leaked = np.mean([twins.in_training(split)[split.test].mean() for split in splits.members])
    text = f"{twins.share:.0%} of the nodes have the same out-neighbours and label as another, and "
    if twins.are_many:
        text += f"{leaked:.0%} of the test nodes have such a twin in training. That leaks labels, and flatters a GNN."
    else:
        text += f"{twins.beyond_leaves:.0%} without counting leaves."
    return Finding("Duplicate nodes", twins.are_many, text)


def _giveaways(graph: Graph, classes: list[str]) -> Iterator[str]:
    nodes = labelled_sample(graph)
    x, y = sp.csc_array(graph.x[nodes]), graph.y[nodes]
    sizes = np.bincount(y, minlength=graph.num_classes)
    chance = ((sizes / len(y)) ** 2).sum()
    if len(y) < 2 * TINY_CLASS or chance == 1 or (graph.names and graph.names.from_degrees):
        return
    names = graph.feature_names

    # Sorted by a column that gives the label away, nodes stand beside their own class. One-hot parts count as one.
    whole: set[str] = set()
    starts = [index for index, name in enumerate(names) if index == 0 or name != names[index - 1]]
    for start, end in zip(starts, [*starts[1:], len(names)], strict=True):
        if x.indptr[end] - x.indptr[start] >= GIVEAWAY * (len(y) - sizes.max()):
            ordered = y[np.argsort(x[:, start:end] @ np.arange(1, 1 + end - start), stable=True)]
            if ((ordered[1:] == ordered[:-1]).mean() - chance) / (1 - chance) >= GIVEAWAY:
                whole.add(names[start])
                yield names[start]

    # A feature may also be set for just one class.
    is_set = (x != 0).astype(np.float64)
    together = sp.coo_array(is_set.T @ sp.csr_array((np.ones(len(y)), (np.arange(len(y)), y))))
    overlap = together.data / (is_set.sum(axis=0)[together.row] + sizes[together.col] - together.data)
    class_size = sizes[together.col]
    telling = (overlap >= (1 + GIVEAWAY) / 2) & (class_size >= TINY_CLASS) & (class_size <= len(y) / 2)
    for feature, label in zip(together.row[telling], together.col[telling], strict=True):
        if names[feature] not in whole:
            yield f"{names[feature]} (for class {classes[label]})"
