"""The graph as a model sees it."""

from functools import cached_property
from typing import Literal

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

from hetero_bench.nn.sparse import SparseMatrix, take
from hetero_bench.nn.switch import fused_for

Aggregation = Literal["mean", "symmetric"]


class Adjacency:
    """Propagation matrices, each built on first use. Row i has an entry for each j in N(i), whom i reads."""

    def __init__(
        self, edge_index: np.ndarray, num_nodes: int, device: torch.device | str = "cpu", dtype: type = np.float32
    ) -> None:
        read, reader = edge_index
        matrix = sp.csr_array((np.ones(len(read), dtype), (reader, read)), shape=(num_nodes, num_nodes))
        self.sum = SparseMatrix.from_scipy(matrix, device)
        self.pattern = self.sum.pattern
        self.degree = self.pattern.offsets.diff().to(self.sum.values.dtype)

    @cached_property
    def mean(self) -> SparseMatrix:
        return self.sum.with_values(self.at_reader(1 / self.degree))

    @cached_property
    def symmetric(self) -> SparseMatrix:
        """1 / sqrt(d_i d_j); as in PyG, 0 where j itself reads nobody."""
        scale = torch.where(self.degree > 0, self.degree.rsqrt(), 0)
        return self.sum.with_values(self.at_reader(scale) * self.at_read(scale))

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
        readers = self.pattern.rows.expand_as(scores)
        zeros = scores.new_zeros(*scores.shape[:-1], len(self.degree))
        largest = zeros.scatter_reduce(-1, readers, scores.detach(), "amax", include_self=False)
        weights = (scores - self.at_reader(largest)).exp()
        return self.sum.with_values(weights / self.at_reader(zeros.scatter_add(-1, readers, weights)))
