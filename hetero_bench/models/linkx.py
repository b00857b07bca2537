"""LINKX, from Lim et al., "Large Scale Learning on Non-Homophilous Graphs"."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate, Width
from hetero_bench.nn import Adjacency, Dropout, Linear, NodeFeatures, make_norm


class LINKX(nn.Module):
    """Each node's row of A is a second set of features.

    a = MLP_A(A),  x = MLP_X(X)            of `edge_layers` and `feature_layers` layers, without dropout
    logits = MLP(ReLU(Linear(a ‖ x) + a + x))
    """

    takes_num_nodes = has_a_row_per_node = True
    batch_hops = 0

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        num_nodes: int = 2,
        *,
        hidden: Width,
        layers: Depth,
        dropout: DropoutRate,
        edge_layers: Depth,
        feature_layers: Depth,
    ) -> None:
        super().__init__()
        self.edges = _mlp([num_nodes, *[hidden] * edge_layers], dropout=0)
        self.features = _mlp([in_channels, *[hidden] * feature_layers], dropout=0)
        self.mix = Linear(2 * hidden, hidden)
        self.decoder = _mlp([*[hidden] * layers, out_channels], dropout)

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        a, h = self.edges(graph.rows), self.features(x)
        return self.decoder((self.mix(torch.cat([a, h], dim=-1)) + a + h).relu())


def _mlp(widths: list[int], dropout: float) -> nn.Sequential:
    *inner, last = pairwise(widths)
    blocks: list[nn.Module] = []
    for before, after in inner:
        blocks += [Linear(before, after), nn.ReLU(), make_norm("batch", after), Dropout(dropout)]
    return nn.Sequential(*blocks, Linear(*last))
