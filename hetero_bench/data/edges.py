"""An edge list is an integer array of shape (2, edges), sources above targets."""

from typing import Literal, NamedTuple

import numpy as np

from hetero_bench.base.errors import UserError

Neighbors = Literal["in", "out", "both"]

SAME_WEIGHT = 1e-5  # relative. A similarity that was computed for each direction may round differently


def distinct(edges: np.ndarray, num_nodes: int) -> np.ndarray:
    """List each edge once, sorted by source and then by target."""
    return _distinct_pairs(codes(edges, num_nodes), num_nodes)


def without_loops(edges: np.ndarray) -> np.ndarray:
    return edges[:, edges[0] != edges[1]]


def messages(edges: np.ndarray, num_nodes: int, neighbors: Neighbors, self_loops: bool) -> np.ndarray:
    """Return distinct edges u -> v meaning "v reads u", with exactly one self-loop a node or none."""
    directions = {"in": [edges], "out": [edges[::-1]], "both": [edges, edges[::-1]]}
    if neighbors not in directions:
        raise UserError(f"neighbors={neighbors!r} is not a direction. Use 'in', 'out' or 'both'.")
    is_pair = edges[0] != edges[1]
    loops = np.arange(num_nodes if self_loops else 0) * (num_nodes + 1)
    listed = np.concatenate([*(codes(way, num_nodes)[is_pair] for way in directions[neighbors]), loops])
    return _distinct_pairs(listed, num_nodes)


def simple(edges: np.ndarray, num_nodes: int) -> np.ndarray:
    return messages(edges, num_nodes, "both", self_loops=False)


class Edges(NamedTuple):
    """An edge list carries the values of its edges, if they have any. The names follow PyG's."""

    edge_index: np.ndarray
    edge_weight: np.ndarray | None = None  # (edges,)
    edge_attr: np.ndarray | None = None  # (edges, columns)

    @property
    def has_values(self) -> bool:
        return self.edge_weight is not None or self.edge_attr is not None

    def take(self, which: np.ndarray) -> "Edges":
        weight, attr = (None if values is None else values[which] for values in (self.edge_weight, self.edge_attr))
        return Edges(self.edge_index[:, which], weight, attr)

    def among(self, nodes: np.ndarray) -> "Edges":
        """Keep the edges between the nodes of a mask, which are numbered anew in their order."""
        inside = self.take(nodes[self.edge_index].all(axis=0))
        return inside._replace(edge_index=(np.cumsum(nodes) - 1)[inside.edge_index])

    def followed_by(self, other: "Edges") -> "Edges":
        """`other` must have each kind of value that these have."""
        pairs = (self.edge_weight, other.edge_weight), (self.edge_attr, other.edge_attr)
        weight, attr = (None if first is None else np.concatenate([first, second]) for first, second in pairs)
        return Edges(np.concatenate([self.edge_index, other.edge_index], axis=1), weight, attr)

    def reversed(self) -> "Edges":
        return self._replace(edge_index=self.edge_index[::-1])

    def distinct(self, num_nodes: int) -> "Edges":
        """List each edge once and sorted, with the sum of its repeats' weights and the mean of their attributes."""
        if not self.has_values:
            return Edges(distinct(self.edge_index, num_nodes))
        numbers = codes(self.edge_index, num_nodes)
        order = np.argsort(numbers)
        starts = np.flatnonzero(_is_first(numbers[order]))
        weight = attr = None
        if self.edge_weight is not None:
            weight = np.add.reduceat(self.edge_weight[order], starts, dtype=np.float64).astype(np.float32)
        if self.edge_attr is not None:
            repeats = np.diff(starts, append=len(order))[:, None]
            attr = (np.add.reduceat(self.edge_attr[order], starts, dtype=np.float64) / repeats).astype(np.float32)
        return Edges(self.edge_index[:, order[starts]].astype(np.int64), weight, attr)

    def is_mirrored(self, num_nodes: int) -> bool:
        plain = self._replace(edge_attr=None)
        there, back = plain.distinct(num_nodes), plain.reversed().distinct(num_nodes)
        if not np.array_equal(there.edge_index, back.edge_index):
            return False
        if there.edge_weight is None or back.edge_weight is None:
            return True
        return np.allclose(there.edge_weight, back.edge_weight, rtol=SAME_WEIGHT, atol=0)

    def undirected(self, num_nodes: int) -> "Edges":
        """A mirrored list names each edge twice already. In any other list, u -> v and v -> u are repeats."""
        if not self.has_values:
            both_ways = np.concatenate([codes(way, num_nodes) for way in (self.edge_index, self.edge_index[::-1])])
            return Edges(_distinct_pairs(both_ways, num_nodes))
        if self.is_mirrored(num_nodes):
            return self.distinct(num_nodes)
        is_pair = self.edge_index[0] != self.edge_index[1]
        return self.followed_by(self.take(is_pair).reversed()).distinct(num_nodes)

    def messages(self, num_nodes: int, neighbors: Neighbors, self_loops: bool) -> "Edges":
        """As in PyG, a node's own loop keeps its weight, and an added one weighs 1."""
        if not self.has_values:
            return Edges(messages(self.edge_index, num_nodes, neighbors, self_loops))
        source, target = self.edge_index
        listed = self if self_loops else self.take(source != target)
        if self_loops:
            lacking = np.setdiff1d(np.arange(num_nodes), source[source == target])
            attr = None if self.edge_attr is None else np.zeros((len(lacking), self.edge_attr.shape[1]), np.float32)
            listed = self.followed_by(Edges(np.stack([lacking, lacking]), np.ones(len(lacking), np.float32), attr))
        if neighbors == "both":
            return listed.undirected(num_nodes)
        return (listed.reversed() if neighbors == "out" else listed).distinct(num_nodes)


def codes(edges: np.ndarray, num_nodes: int) -> np.ndarray:
    numbers = edges[0].astype(np.int64)
    numbers *= num_nodes
    numbers += edges[1].astype(np.int64, copy=False)
    return numbers


def _is_first(ascending: np.ndarray) -> np.ndarray:
    first = np.ones(len(ascending), dtype=bool)
    first[1:] = ascending[1:] != ascending[:-1]  # many times faster than np.unique, which hashes
    return first


def _distinct_pairs(numbers: np.ndarray, num_nodes: int) -> np.ndarray:
    """It sorts `numbers` in place, and copies little, since a large graph's take gigabytes."""
    numbers.sort()
    first = _is_first(numbers)
    pairs = np.empty((2, np.count_nonzero(first)), dtype=np.int64)
    pairs[0] = numbers[first]
    np.divmod(pairs[0], num_nodes, out=(pairs[0], pairs[1]))
    return pairs
