"""Measure the metrics when the labels mean nothing. Small graphs score high by chance."""

from collections.abc import Callable
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hetero_bench.data.edges import Neighbors
from hetero_bench.data.graph import Graph, compact
from hetero_bench.metrics import graph_metrics
from hetero_bench.reports.runs import METRICS

FEWEST_SHUFFLES, MOST_SHUFFLES = 5, 100
EDGE_BUDGET = 20_000_000  # over all shuffles


def shuffled_metrics(graph: Graph, neighbors: Neighbors, most: int = MOST_SHUFFLES) -> pd.DataFrame:
    work = graph.edge_index.shape[1] + graph.num_nodes * graph.num_classes
    random, labelled, rows = np.random.default_rng(0), graph.y >= 0, []
    for _ in range(min(most, max(FEWEST_SHUFFLES, EDGE_BUDGET // work))):
        y = graph.y.copy()
        y[labelled] = random.permutation(y[labelled])
        rows.append(asdict(graph_metrics(replace(graph, y=y), neighbors)))
    return pd.DataFrame(rows, columns=METRICS)


def num_listed(graph: Graph) -> int:
    """Any nodes after that many are of the other kind."""
    if graph.names and graph.names.preparation.edges.listed_end is not None:
        return len(graph.names.file_order)
    return graph.num_nodes


def rewired(graph: Graph, seed: int = 0) -> Graph:
    """Pair the edges' ends at random, which keeps each degree but for the few loops and repeats that arise.

    Each node also gets the summaries of a random other one.
    """
    random = np.random.default_rng(seed)
    pairs = graph.edges.take(graph.edge_index[0] != graph.edge_index[1])
    source, target = pairs.edge_index
    listed = num_listed(graph)
    if graph.directed:
        pairs = pairs._replace(edge_index=np.stack([source, random.permutation(target)]))
    else:
        is_first = source < target
        if listed < graph.num_nodes:
            ends = np.stack([source[is_first], random.permutation(target[is_first])])
        else:
            ends = random.permutation(source).reshape(2, -1)
        pairs = pairs.take(is_first)._replace(edge_index=ends)
        pairs = pairs.followed_by(pairs.reversed())
    graph = graph.with_edges(pairs.take(pairs.edge_index[0] != pairs.edge_index[1]).distinct(graph.num_nodes))
    others = listed + random.permutation(graph.num_nodes - listed)
    return _with_summaries(graph, lambda summaries: summaries[np.append(random.permutation(listed), others)])


def without_summaries(graph: Graph) -> Graph:
    return _with_summaries(graph, lambda summaries: summaries * 0)


def _with_summaries(graph: Graph, change: Callable[[sp.csr_array], sp.csr_array]) -> Graph:
    count = len(graph.names.preparation.summaries) if graph.names else 0
    if not count:
        return graph
    x = sp.csr_array(graph.x)
    return replace(graph, x=compact(sp.hstack([x[:, :-count], change(x[:, -count:])])))
