"""A sampled part of a graph, which a model takes in place of the whole."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch

from hetero_bench.data.edges import Edges
from hetero_bench.nn.adjacency import Adjacency
from hetero_bench.nn.sparse import SparseMatrix


class Batch(Adjacency):
    """It joins `members`, which are numbered from 0 in that order. `edges` are sorted by their readers.

    Degrees are those of the `whole` graph. In the matrices, a sampled edge counts as many times as it `stands_for`.
    """

    reversed: "Batch"  # along the whole graph's reversed edges. It is sampled only for a model that reads both ways

    def __init__(self, whole: Adjacency, members: np.ndarray, edges: Edges, stands_for: np.ndarray) -> None:
        self.whole, self.members, self.stands_for = whole, members, stands_for
        super().__init__(edges, len(members), whole.device, whole.dtype)
        self.nodes = torch.as_tensor(members, device=whole.device)  # the same, on the device

    def to_scipy(self) -> sp.csr_array:
        read, reader = self.edges
        offsets = np.searchsorted(reader, np.arange(self.num_nodes + 1))
        values = self.stands_for if self.weights is None else self.stands_for * self.weights
        return sp.csr_array((values.astype(self.dtype), read, offsets), shape=(self.num_nodes, self.num_nodes))

    @cached_property
    def row_sums(self) -> np.ndarray:
        return self.whole.row_sums[self.members]

    @cached_property
    def column_sums(self) -> np.ndarray:
        return self.whole.column_sums[self.members]

    @property
    def rows(self) -> SparseMatrix:
        return self.matrix(self.whole.on_host[self.members])

    @cached_property
    def without_loops(self) -> "Batch":
        is_pair = self.edges[0] != self.edges[1]
        edges = Edges(self.edges, self.weights).take(is_pair)
        return Batch(self.whole.without_loops, self.members, edges, self.stands_for[is_pair])
