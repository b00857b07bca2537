"""Drawing the neighbourhood of some nodes. The work grows with what is drawn, and not with any node's degree."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hetero_bench.data.edges import Edges
from hetero_bench.nn import Adjacency
from hetero_bench.nn.batch import Batch

ABSENT = -1


class Sampler:
    """`fanout` has the most neighbours that a node reads at each hop, or None for all. Its own loop comes on top."""

    def __init__(self, graph: Adjacency, fanout: Sequence[int | None], both_ways: bool = False) -> None:
        self.fanout = fanout
        self.directions = [graph, graph.derived(_reversed)] if both_ways else [graph]
        self.places = np.full(graph.num_nodes, ABSENT, dtype=np.int32)  # in the batch that is being drawn

    def around(self, seeds: np.ndarray, random: np.random.Generator) -> Batch:
        """The seeds come first. A node's neighbours are drawn once, at the first hop that reaches it."""
        members, frontier = seeds, seeds
        self.places[seeds] = np.arange(len(seeds))
        drawn: list[list[_Drawn]] = [[] for _ in self.directions]
        for most in self.fanout:
            for graph, hops in zip(self.directions, drawn, strict=True):
                hops.append(graph.derived(_NeighborLists).draw(frontier, most, random))
            read = np.concatenate([hops[-1].read for hops in drawn])
            frontier = _distinct(read[self.places[read] == ABSENT])
            self.places[frontier] = len(members) + np.arange(len(frontier))
            members = np.concatenate([members, frontier])
        batch, *others = (self._batch(*each, members) for each in zip(self.directions, drawn, strict=True))
        if others:
            batch.reversed = others[0]
        self.places[members] = ABSENT
        return batch

    def _batch(self, graph: Adjacency, hops: list["_Drawn"], members: np.ndarray) -> Batch:
        none = np.empty(0, dtype=np.int64)
        drawn = _Drawn(*(np.concatenate(parts) for parts in zip(_Drawn(none, none, none, none), *hops, strict=True)))
        reader = np.repeat(np.arange(len(drawn.counts)), drawn.counts)
        edges = Edges(
            np.stack([self.places[drawn.read], reader]),
            None if graph.weights is None else graph.on_host.data[drawn.entries],
            None if graph.attributes is None else graph.attributes[graph.derived(_edge_of_entry)[drawn.entries]],
        )
        return Batch(graph, members, edges, drawn.stands_for)


class _Drawn(NamedTuple):
    counts: np.ndarray  # of edges, for each reader. The others have one value for each edge
    entries: np.ndarray  # in the whole graph's matrix
    read: np.ndarray
    stands_for: np.ndarray


class _NeighborLists:
    def __init__(self, graph: Adjacency) -> None:
        self.matrix, self.is_weighted = graph.on_host, graph.weights is not None
        read, reader = graph.edges
        self.has_loop = np.zeros(graph.num_nodes, dtype=bool)
        self.has_loop[reader[read == reader]] = True
        self.before_loop = np.bincount(reader[read < reader], minlength=graph.num_nodes)
        self.others = np.diff(self.matrix.indptr).astype(np.int64) - self.has_loop
        self.others_weight = self.others
        if graph.weights is not None:
            self.others_weight = np.bincount(reader, graph.weights * (read != reader), graph.num_nodes)

    def draw(self, nodes: np.ndarray, most: int | None, random: np.random.Generator) -> _Drawn:
        """Draw each node's loop, and up to `most` of its other edges, which then share the weight of all those."""
        others, has_loop = self.others[nodes], self.has_loop[nodes]
        taken = others if most is None else np.minimum(others, most)
        counts = taken + has_loop
        ends = counts.cumsum()
        loops = ends[has_loop] - 1  # each is the last of its node's
        places = np.arange(counts.sum()) - np.repeat(ends - counts, counts)  # among the node's other edges

        is_cut = taken < others
        if most is not None and is_cut.any():
            slots = (ends - counts)[is_cut, None] + np.arange(most)
            places[slots] = _choose(most, others[is_cut], random)

        places += places >= np.repeat(np.where(has_loop, self.before_loop[nodes], others), counts)
        places[loops] = self.before_loop[nodes[has_loop]]
        entries = places + np.repeat(self.matrix.indptr[nodes], counts)

        stands_for = np.ones(len(entries))
        if is_cut.any():
            drawn_weight = self.matrix.data[entries[slots]].sum(axis=1) if self.is_weighted else most
            stands_for[slots] = (self.others_weight[nodes[is_cut]] / drawn_weight)[:, None]
        return _Drawn(counts, entries, self.matrix.indices[entries], stands_for)


def _choose(count: int, among: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each of `among`, draw `count` distinct numbers below it, all with the same chance.

    The numbers lie on a ring, which is turned at random and cut into `count` arcs. One is drawn from each arc.
    """
    sizes = among[:, None]
    cuts = (sizes * (np.arange(count + 1) / count)).astype(np.int64)
    within = (np.diff(cuts) * random.random((len(among), count))).astype(np.int64)
    chosen = cuts[:, :-1] + within + random.integers(sizes)
    return np.where(chosen < sizes, chosen, chosen - sizes)


def _distinct(nodes: np.ndarray) -> np.ndarray:
    nodes = np.sort(nodes)  # many times faster than np.unique, which hashes
    return nodes[np.diff(nodes, prepend=ABSENT) > 0]


def _reversed(graph: Adjacency) -> Adjacency:
    return Adjacency(Edges(graph.edges[::-1], graph.weights), graph.num_nodes, graph.device, graph.dtype)


def _edge_of_entry(graph: Adjacency) -> np.ndarray:
    return np.lexsort(graph.edges)
