"""The graph as a model sees it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

from hetero_bench.data.edges import Edges
from hetero_bench.nn.sparse import SparseMatrix, take
from hetero_bench.nn.switch import fused_for

Aggregation = Literal["mean", "symmetric"]
T = TypeVar("T")


class Adjacency:
    """Each propagation matrix is built on first use. Row i has an entry for each j in N(i), whom i reads.

    `edges` has a row of the nodes that are read, a row of their readers, and perhaps a row of relations.
    If they have weights, `sum` holds those, and a node's degree is the sum of its row. Attention ignores them.
    """

    def __init__(
        self, edges: Edges | np.ndarray, num_nodes: int, device: torch.device | str = "cpu", dtype: type = np.float32
    ) -> None:
        self.edges, self.weights, self.attributes = edges if isinstance(edges, Edges) else Edges(edges)
        self.num_nodes, self.device, self.dtype = num_nodes, device, dtype
        self._derived: dict[Callable[..., Any], Any] = {}
        self.sum = self.matrix(self.to_scipy())
        self.pattern = self.sum.pattern
        self.degree = self.by_node(self.row_sums)

    def to_scipy(self) -> sp.csr_array:
        read, reader = self.edges[:2]
        values: np.ndarray = np.ones(len(read), self.dtype) if self.weights is None else self.weights.astype(self.dtype)
        return sp.csr_array((values, (reader, read)), shape=(self.num_nodes, self.num_nodes))

    def by_node(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values.astype(self.dtype), device=self.device)

    def matrix(self, matrix: sp.csr_array) -> SparseMatrix:
        return SparseMatrix.from_scipy(matrix.astype(self.dtype, copy=False), self.device)

    def like(self, reads: sp.csr_array) -> "Adjacency":
        """Make another graph on these nodes, in which i reads j where `reads[i, j]`."""
        return Adjacency(np.stack(reads.nonzero()[::-1]), self.num_nodes, self.device, self.dtype)

    def derived(self, build: Callable[["Adjacency"], T]) -> T:
        """What a model makes of the graph is built once for all epochs and stacks."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return self._derived[build]

    @cached_property
    def edge_index(self) -> Tensor:
        """Return the edges as PyG takes them."""
        return torch.tensor(self.edges[:2], device=self.device)

    @cached_property
    def edge_weight(self) -> Tensor | None:
        """It follows the order of `edge_index`, as does `edge_attr`."""
        return None if self.weights is None else torch.tensor(self.weights.astype(self.dtype), device=self.device)

    @cached_property
    def edge_attr(self) -> Tensor | None:
        return None if self.attributes is None else torch.tensor(self.attributes.astype(self.dtype), device=self.device)

    @cached_property
    def without_loops(self) -> "Adjacency":
        edges = Edges(self.edges, self.weights).take(self.edges[0] != self.edges[1])
        return Adjacency(edges, self.num_nodes, self.device, self.dtype)

    @cached_property
    def row_sums(self) -> np.ndarray:
        return np.bincount(self.edges[1], self.weights, self.num_nodes)

    @cached_property
    def column_sums(self) -> np.ndarray:
        return np.bincount(self.edges[0], self.weights, self.num_nodes)

    @cached_property
    def on_host(self) -> sp.csr_array:
        """On a CPU this shares the memory of `sum`, so it must not be changed."""
        if not self.sum.values.is_cpu:
            return self.to_scipy()
        parts = self.sum.values, self.pattern.columns, self.pattern.offsets
        return sp.csr_array(tuple(part.numpy() for part in parts), shape=self.pattern.shape)

    @property
    def rows(self) -> SparseMatrix:
        """A node's row of A serves as features. Even in a batch, it has a column for each node of the whole graph."""
        return self.sum

    @cached_property
    def mean(self) -> SparseMatrix:
        """w_ij / d_i."""
        return self.scaled(self.at_reader(1 / self.degree))

    @cached_property
    def symmetric(self) -> SparseMatrix:
        """w_ij / sqrt(d_i d_j); as in PyG, 0 where j itself reads nobody."""
        scale = torch.where(self.degree > 0, self.degree.rsqrt(), 0)
        return self.scaled(self.at_reader(scale) * self.at_read(scale))

    def scaled(self, by_edge: Tensor) -> SparseMatrix:
        return self.sum.with_values(self.sum.values * by_edge, constant=True)

    def at_reader(self, by_node: Tensor) -> Tensor:
        """Give each edge the value of the node that reads: (..., nodes) -> (..., edges)."""
        return take(by_node, self.pattern.rows)

    def at_read(self, by_node: Tensor) -> Tensor:
        return take(by_node, self.pattern.columns)

    def attention(self, scores: Tensor, slope: float) -> SparseMatrix:
        """Row i is the softmax over j in N(i) of LeakyReLU(scores[i, 0] + scores[j, 1])."""
        if fused := fused_for(scores):
            return self.sum.with_values(fused.FusedAttention.apply(scores, self.pattern, slope))
        as_reader, as_read = scores.mT.contiguous().unbind(-2)
        return self.softmax(F.leaky_relu(self.at_reader(as_reader) + self.at_read(as_read), slope))

    def softmax(self, scores: Tensor) -> SparseMatrix:
        readers = self.pattern.rows.long().expand_as(scores)
        zeros = scores.new_zeros(*scores.shape[:-1], len(self.degree))
        largest = zeros.scatter_reduce(-1, readers, scores.detach(), "amax", include_self=False)
        weights = (scores - self.at_reader(largest)).exp()
        return self.sum.with_values(weights / self.at_reader(zeros.scatter_add(-1, readers, weights)))
