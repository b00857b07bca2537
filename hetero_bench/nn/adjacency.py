"""The graph as a model sees it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

from hetero_bench.nn.sparse import SparseMatrix, take
from hetero_bench.nn.switch import fused_for

Aggregation = Literal["mean", "symmetric"]
T = TypeVar("T")


class Adjacency:
    """Propagation matrices, each built on first use. Row i has an entry for each j in N(i), whom i reads.

    `edges` has a row of the nodes that are read, a row of their readers, and perhaps a row of relations.
    """

    def __init__(
        self, edges: np.ndarray, num_nodes: int, device: torch.device | str = "cpu", dtype: type = np.float32
    ) -> None:
        self.edges, self.num_nodes, self.device, self.dtype = edges, num_nodes, device, dtype
        self._derived: dict[Callable[..., Any], Any] = {}
        self.sum = self.matrix(self.to_scipy())
        self.pattern = self.sum.pattern
        self.degree = self.pattern.offsets.diff().to(self.sum.values.dtype)

    def to_scipy(self) -> sp.csr_array:
        read, reader = self.edges[:2]
        return sp.csr_array((np.ones(len(read), self.dtype), (reader, read)), shape=(self.num_nodes, self.num_nodes))

    def matrix(self, matrix: sp.csr_array) -> SparseMatrix:
        """Any matrix, on this graph's device."""
        return SparseMatrix.from_scipy(matrix.astype(self.dtype, copy=False), self.device)

    def like(self, reads: sp.csr_array) -> "Adjacency":
        """Another graph on these nodes, in which i reads j where `reads[i, j]`."""
        return Adjacency(np.stack(reads.nonzero()[::-1]), self.num_nodes, self.device, self.dtype)

    def derived(self, build: Callable[["Adjacency"], T]) -> T:
        """What a model makes of the graph, built once for all epochs and stacks."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return self._derived[build]

    @cached_property
    def edge_index(self) -> Tensor:
        """As PyG takes it."""
        return torch.tensor(self.edges[:2], device=self.device)

    @cached_property
    def without_loops(self) -> "Adjacency":
        edges = self.edges[:, self.edges[0] != self.edges[1]]
        return Adjacency(edges, self.num_nodes, self.device, self.dtype)

    @cached_property
    def mean(self) -> SparseMatrix:
        return self.sum.with_values(self.at_reader(1 / self.degree), constant=True)

    @cached_property
    def symmetric(self) -> SparseMatrix:
        """1 / sqrt(d_i d_j); as in PyG, 0 where j itself reads nobody."""
        scale = torch.where(self.degree > 0, self.degree.rsqrt(), 0)
        return self.sum.with_values(self.at_reader(scale) * self.at_read(scale), constant=True)

    def at_reader(self, by_node: Tensor) -> Tensor:
        """For each edge, the value of the node that reads: (..., nodes) -> (..., edges)."""
        return take(by_node, self.pattern.rows)

    def at_read(self, by_node: Tensor) -> Tensor:
        """For each edge, the value of the node that is read."""
        return take(by_node, self.pattern.columns)

    def attention(self, scores: Tensor, slope: float) -> SparseMatrix:
        """Row i is the softmax over j in N(i) of LeakyReLU(scores[i, 0] + scores[j, 1])."""
        if fused := fused_for(scores):
            return self.sum.with_values(fused.Attention.apply(scores, self.pattern, slope))
        as_reader, as_read = scores.mT.contiguous().unbind(-2)
        return self.softmax(F.leaky_relu(self.at_reader(as_reader) + self.at_read(as_read), slope))

    def softmax(self, scores: Tensor) -> SparseMatrix:
        """The matrix whose row i is the softmax of the edges' scores over N(i)."""
        readers = self.pattern.rows.long().expand_as(scores)
        zeros = scores.new_zeros(*scores.shape[:-1], len(self.degree))
        largest = zeros.scatter_reduce(-1, readers, scores.detach(), "amax", include_self=False)
        weights = (scores - self.at_reader(largest)).exp()
        return self.sum.with_values(weights / self.at_reader(zeros.scatter_add(-1, readers, weights)))
