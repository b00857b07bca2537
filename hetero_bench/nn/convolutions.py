"""Graph convolutions. N(i) is whom node i reads; it holds i only if the graph has self-loops.

Where edges have weights, every sum and mean over N(i) is a weighted one, except attention's.
"""

import torch
from torch import Tensor, nn

from hetero_bench.nn.adjacency import Adjacency, Aggregation
from hetero_bench.nn.dropout import Dropout
from hetero_bench.nn.linear import Linear
from hetero_bench.nn.sparse import NodeFeatures


class GCNConv(nn.Module):
    """Σ_j W h_j / sqrt(d_i d_j) + b, or W mean_j h_j + b."""

    def __init__(self, in_channels: int, out_channels: int, aggregation: Aggregation = "symmetric") -> None:
        super().__init__()
        self.linear = Linear(in_channels, out_channels)
        self.aggregation = aggregation

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        return self.linear(x, graph.mean if self.aggregation == "mean" else graph.symmetric)


class SAGEConv(nn.Module):
    """W [h_i ‖ mean_j h_j] + b, with W in two halves."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.own = Linear(in_channels, out_channels, bias=False)
        self.neighbors = Linear(in_channels, out_channels)

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        return self.neighbors(x, graph.mean) + self.own(x)


class GATConv(nn.Module):
    """Σ_j softmax_j(LeakyReLU(a · [W h_i ‖ W h_j])) W h_j + b, with one head. `dropout` drops edges."""

    SLOPE = 0.2

    def __init__(self, in_channels: int, out_channels: int, dropout: float = 0) -> None:
        super().__init__()
        self.linear, self.drop = Linear(in_channels, out_channels), Dropout(dropout)
        self.attention = Linear(out_channels, 2, bias=False)  # the halves of a: for i, and for j

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        h = self.linear.project(x)
        return self.drop.entries(graph.attention(self.attention(h), self.SLOPE)).times(h, self.linear.bias)


class GINConv(nn.Module):
    """MLP((1 + ε) h_i + Σ_j h_j), with two layers and a learned ε."""

    def __init__(self, in_channels: int, out_channels: int, hidden: int) -> None:
        super().__init__()
        self.first, self.second = Linear(in_channels, hidden), Linear(hidden, out_channels)
        self.epsilon = nn.Parameter(torch.zeros(1, 1))

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        h = self.first.project(x)  # W commutes with the sum, and going first keeps a sparse x sparse
        return self.second(((1 + self.epsilon) * h + graph.sum.times(h, self.first.bias)).relu())


class MeanGINConv(nn.Module):
    """W (ε h_i + mean_j h_j) + b, with ε learned from 0: what CAGNN's authors ran as GIN."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.linear = Linear(in_channels, out_channels)
        self.epsilon = nn.Parameter(torch.zeros(1, 1))

    def forward(self, x: Tensor, graph: Adjacency) -> Tensor:
        return self.linear(self.epsilon * x + graph.mean @ x)
