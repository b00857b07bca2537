"""Operations on edge lists: integer arrays of shape (2, edges), sources above targets."""

from typing import Literal

import numpy as np

from hetero_bench.base.errors import UserError

Neighbors = Literal["in", "out", "both"]


def distinct(edges: np.ndarray, num_nodes: int) -> np.ndarray:
    """Each edge once, sorted by source and then by target."""
    codes = np.sort(edges[0].astype(np.int64) * num_nodes + edges[1])
    first = np.ones(len(codes), dtype=bool)
    first[1:] = codes[1:] != codes[:-1]  # many times faster than np.unique, which hashes
    return np.stack(np.divmod(codes[first], num_nodes))


def mirrored(edges: np.ndarray) -> np.ndarray:
    return np.concatenate([edges, edges[::-1]], axis=1)


def without_loops(edges: np.ndarray) -> np.ndarray:
    return edges[:, edges[0] != edges[1]]


def has_one_way(edges: np.ndarray, num_nodes: int) -> bool:
    return not np.array_equal(distinct(edges, num_nodes), distinct(edges[::-1], num_nodes))


def messages(edges: np.ndarray, num_nodes: int, neighbors: Neighbors, self_loops: bool) -> np.ndarray:
    """Distinct edges u -> v meaning "v reads u", with exactly one self-loop a node or none."""
    edges = without_loops(edges)
    if neighbors == "out":
        edges = edges[::-1]
    elif neighbors == "both":
        edges = mirrored(edges)
    elif neighbors != "in":
        raise UserError(f"neighbors={neighbors!r} is not a direction. Use 'in', 'out' or 'both'.")
    if self_loops:
        edges = np.concatenate([edges, np.tile(np.arange(num_nodes), (2, 1))], axis=1)
    return distinct(edges, num_nodes)


def simple(edges: np.ndarray, num_nodes: int) -> np.ndarray:
    """The simple graph, with each edge listed in both directions."""
    return messages(edges, num_nodes, "both", self_loops=False)
