"""FSGNN, from Maurya, Liu and Murata, "Improving Graph Neural Networks with Simple Architecture Design"."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate, NonNegative, Positive, Width
from hetero_bench.nn import Adjacency, Linear, NodeFeatures, ReluDropout, SparseMatrix, make_norm


class FSGNN(nn.Module):
    """X, S^k X and S'^k X get a branch each, for k up to `hops`. S is the normalised A, and S' that of A + I.

    branch j = softmax(q)_j · UnitLength(Linear_j(F_j))          UnitLength only with `normalize`
    logits = Linear(drop(ReLU(all branches, side by side)))

    The authors compute each F_j once. Here X is projected first and then propagated, so that it stays sparse.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        hidden: Width,
        hops: Depth,
        dropout: DropoutRate,
        normalize: bool,
        selector_lr: Positive | None,
        selector_decay: NonNegative | None,
        output_decay: NonNegative | None,
    ) -> None:
        super().__init__()
        self.hops = self.batch_hops = hops
        self.selector_lr, self.selector_decay, self.output_decay = selector_lr, selector_decay, output_decay
        self.branches = nn.ModuleList(Linear(in_channels, hidden) for _ in range(2 * hops + 1))
        self.selector = nn.Parameter(torch.ones(2 * hops + 1, 1, 1))
        self.norm = make_norm("l2" if normalize else "none", hidden)
        self.relu_drop, self.decoder = ReluDropout(dropout), Linear((2 * hops + 1) * hidden, out_channels)

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The branches take `train.lr` and `train.weight_decay`, and so does any value that is None here."""
        return [
            {"params": [self.selector], "lr": self.selector_lr, "weight_decay": self.selector_decay},
            {"params": self.decoder.parameters(), "weight_decay": self.output_decay},
        ]

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        paths = [[], *([matrix] * k for k in range(1, self.hops + 1) for matrix in graph.derived(_propagations))]
        weights = self.selector.softmax(dim=-3).unbind(-3)
        states = []
        branch: Any
        for branch, path, weight in zip(self.branches, paths, weights, strict=True):
            h = branch.project(x)
            for matrix in path:
                h = matrix @ h
            states.append(weight * self.norm(h + branch.bias))
        return self.decoder(self.relu_drop(torch.cat(states, dim=-1)))


def _propagations(graph: Adjacency) -> list[SparseMatrix]:
    """Normalise as the authors do: by the row sums at both ends, and by 1 where a node reads nobody."""
    plain = graph.without_loops.to_scipy()
    matrices = []
    for loops, matrix in enumerate([plain, plain + sp.eye_array(graph.num_nodes)]):
        degree = (graph.without_loops.row_sums + loops).astype(matrix.dtype)
        scale = sp.diags_array(np.where(degree > 0, degree, 1) ** -0.5)
        matrices.append(graph.matrix(sp.csr_array(scale @ matrix @ scale)))
    return matrices
