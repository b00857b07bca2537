from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.sparse as sp

from hetero_bench.base.bounds import Natural, NonNegative
from hetero_bench.base.errors import UserError
from hetero_bench.data import edges
from hetero_bench.data.edges import Edges, Neighbors
from hetero_bench.data.graph import Features, Graph, compact, dense

Scaling = Literal["raw", "row_normalized", "standardized"]


@dataclass(frozen=True)
class GraphSettings:
    neighbors: Neighbors = "both"
    self_loops: bool = True
    features: Scaling = "raw"
    noise: NonNegative = 0.0
    seed: Natural = 0
    repeats: bool = False


def model_inputs(graph: Graph, settings: GraphSettings) -> tuple[Features, Edges]:
    return scale_features(graph.x, settings.features), read_edges(graph, settings)


def read_edges(graph: Graph, settings: GraphSettings) -> Edges:
    """Return the edges u -> v along which v reads u."""
    neighbors = settings.neighbors
    if neighbors == "both" and not graph.directed:  # which lists them both ways already
        neighbors = "in"
    listed = graph.edges
    if settings.repeats and graph.rows is not None and graph.edge_weight is None:  # weights are summed already
        rows = Edges(graph.rows, np.ones(graph.rows.shape[1], np.float32))
        counted = rows.distinct(graph.num_nodes) if graph.directed else rows.undirected(graph.num_nodes)
        listed = listed._replace(edge_weight=counted.edge_weight)
    return listed.messages(graph.num_nodes, neighbors, settings.self_loops)


def scale_features(x: Features, scaling: Scaling, moments: np.ndarray | None = None) -> Features:
    """With the `feature_moments` of an earlier graph, these features are standardised as those were."""
    if scaling == "row_normalized":
        if x.min() < 0:
            raise UserError(
                "graph.features=row_normalized needs features without negative values, and this graph "
                "has some. Use graph.features=standardized or raw."
            )
        sums = x.sum(axis=1, dtype=np.float64)
        return compact(sp.diags_array(1 / np.where(sums > 0, sums, 1)) @ x)
    if scaling == "standardized":
        mean, spread = feature_moments(x) if moments is None else moments
        return compact((dense(x).astype(np.float64) - mean) / np.where(spread > 0, spread, 1))
    return x


def feature_moments(x: Features) -> np.ndarray:
    values = dense(x).astype(np.float64)
    return np.stack([values.mean(axis=0), values.std(axis=0)])


def add_noise(graph: Graph, share: float, seed: int) -> Graph:
    """Join uniformly random pairs of unjoined nodes, as many as `share` of the edges (self-loops aside).

    Each new edge gets the weight and attributes of a random real one, so that those do not give it away.
    """
    if share == 0:
        return graph
    nodes = graph.num_nodes
    existing = edges.without_loops(graph.edge_index).shape[1] if graph.directed else graph.num_edges
    wanted, free = round(share * existing), nodes * (nodes - 1) // 2 - graph.num_edges
    if wanted > free:
        raise UserError(
            f"graph.noise={share} asks for {wanted:,} new edges, but only {free:,} pairs of nodes are "
            f"not joined yet. Keep it under {free / existing:.3g}."
        )

    # Number the pairs low < high as high·(high-1)/2 + low, draw ranks among the free ones, and step
    # over the taken ones: no rejection loop, however dense the graph.
    first_pair = np.arange(nodes) * (np.arange(nodes) - 1) // 2
    high, low = edges.simple(graph.edge_index, nodes)
    taken = (first_pair[high] + low)[low < high]
    random = np.random.default_rng(seed)
    ranks = random.choice(free, size=wanted, replace=False)
    pairs = ranks + np.searchsorted(taken - np.arange(len(taken)), ranks, side="right")
    high = np.searchsorted(first_pair, pairs, side="right") - 1
    new = np.stack([pairs - first_pair[high], high])

    new = np.where(random.random(wanted) < 0.5, new, new[::-1]) if graph.directed else np.hstack([new, new[::-1]])
    copied = random.choice(np.flatnonzero(graph.edge_index[0] != graph.edge_index[1]), wanted)
    added = graph.edges.take(np.resize(copied, new.shape[1]))._replace(edge_index=new)
    return graph.with_edges(graph.edges.followed_by(added).distinct(nodes))
