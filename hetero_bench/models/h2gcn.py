"""H2GCN, from Zhu et al., "Beyond Homophily in Graph Neural Networks: Current Limitations and Effective Designs"."""

from typing import Annotated

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from hetero_bench.base import memory
from hetero_bench.base.bounds import DropoutRate, Width, whole
from hetero_bench.nn import Adjacency, Dropout, Linear, NodeFeatures, SparseMatrix

Rounds = Annotated[int, whole(1, 16)]  # each doubles the width
PAIR_BYTES = 48  # a pair of nodes two hops apart, while the matrix and its transpose are built


class H2GCN(nn.Module):
    """S1 and S2 join the nodes at distance exactly 1 and exactly 2, each normalised by its own degrees.

    r_0 = ReLU(X W)                     the ReLU is optional
    r_k = S1 r_(k-1) ‖ S2 r_(k-1)       for k up to `layers`
    logits = drop(r_0 ‖ … ‖ r_K) W'
    """

    def __init__(
        self, in_channels: int, out_channels: int, *, hidden: Width, layers: Rounds, dropout: DropoutRate, relu: bool
    ) -> None:
        super().__init__()
        self.rounds, self.relu, self.drop = layers, relu, Dropout(dropout)
        self.encoder = Linear(in_channels, hidden, bias=False).glorot()
        self.decoder = Linear(hidden * (2 ** (layers + 1) - 1), out_channels, bias=False).glorot()

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        states = [self.encoder(x).relu() if self.relu else self.encoder(x)]
        for _ in range(self.rounds):
            states.append(torch.cat([ring @ states[-1] for ring in graph.derived(_rings)], dim=-1))
        return self.decoder(self.drop(torch.cat(states, dim=-1)))


def _rings(graph: Adjacency) -> list[SparseMatrix]:
    itself = sp.eye_array(graph.num_nodes, dtype=bool, format="csr")
    within_one = graph.to_scipy().astype(bool) + itself
    pairs = np.minimum(within_one @ within_one.sum(axis=1), graph.num_nodes).sum()
    memory.require(PAIR_BYTES * pairs, memory.available_bytes(), "H2GCN's two-hop graph", "Use another model.")
    rings = within_one > itself, within_one @ within_one > within_one
    return [graph.like(ring).symmetric for ring in rings]
