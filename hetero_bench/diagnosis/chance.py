"""What the metrics are when the labels mean nothing. Small graphs score high by chance."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from hetero_bench.data.edges import Neighbors
from hetero_bench.data.graph import Graph
from hetero_bench.metrics import graph_metrics
from hetero_bench.reports.runs import METRICS

FEWEST_SHUFFLES, MOST_SHUFFLES = 5, 100
EDGE_BUDGET = 20_000_000  # over all shuffles


def shuffled_metrics(graph: Graph, neighbors: Neighbors, most: int = MOST_SHUFFLES) -> pd.DataFrame:
    """A row for each shuffle of the labels among the labelled nodes."""
    work = graph.edge_index.shape[1] + graph.num_nodes * graph.num_classes
    random, labelled, rows = np.random.default_rng(0), graph.y >= 0, []
    for _ in range(min(most, max(FEWEST_SHUFFLES, EDGE_BUDGET // work))):
        y = graph.y.copy()
        y[labelled] = random.permutation(y[labelled])
        rows.append(asdict(graph_metrics(replace(graph, y=y), neighbors)))
    return pd.DataFrame(rows, columns=METRICS)


def rewired(graph: Graph, seed: int = 0) -> Graph:
    """The edges' ends paired at random, which keeps each degree but for the few loops and repeats that arise."""
    random = np.random.default_rng(seed)
    pairs = graph.edges.take(graph.edge_index[0] != graph.edge_index[1])
    source, target = pairs.edge_index
    if graph.directed:
        pairs = pairs._replace(edge_index=np.stack([source, random.permutation(target)]))
    else:
        pairs = pairs.take(source < target)._replace(edge_index=random.permutation(source).reshape(2, -1))
        pairs = pairs.followed_by(pairs.reversed())
    return graph.with_edges(pairs.take(pairs.edge_index[0] != pairs.edge_index[1]).distinct(graph.num_nodes))
