"""The plain networks: MLP, GCN and GraphSage of "On Local Aggregation in Heterophilic Graphs", GAT and GIN."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from hetero_bench.bounds import Count, DropoutRate
from hetero_bench.nn import Adjacency, Aggregation, Dropout, GATConv, GCNConv, GINConv, Linear, NodeFeatures, SAGEConv


class PlainNetwork(nn.Module):
    """`layers` layers of one kind, with an activation and dropout between them."""

    activation: Callable[[Tensor], Tensor] = staticmethod(F.relu)

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        hidden: Count,
        layers: Count,
        dropout: DropoutRate,
        input_dropout: bool,
    ) -> None:
        super().__init__()
        self.hidden = hidden
        self.drop_input, self.drop = Dropout(dropout if input_dropout else 0), Dropout(dropout)
        widths = [in_channels, *[hidden] * (layers - 1), out_channels]
        self.layers = nn.ModuleList(self.make_layer(*sides) for sides in pairwise(widths))

    def make_layer(self, in_channels: int, out_channels: int) -> nn.Module:
        raise NotImplementedError

    def forward(self, x: NodeFeatures, graph: Adjacency | None) -> Tensor:
        first, *others = self.layers
        h = first(self.drop_input(x), graph)
        for layer in others:
            h = layer(self.drop(self.activation(h)), graph)
        return h


class MLP(PlainNetwork):
    def make_layer(self, in_channels: int, out_channels: int) -> nn.Module:
        return Linear(in_channels, out_channels)

    def forward(self, x: NodeFeatures, graph: Adjacency | None) -> Tensor:
        return super().forward(x, None)


class GCN(PlainNetwork):
    def __init__(self, in_channels: int, out_channels: int, *, aggregation: Aggregation, **size: Any) -> None:
        self.aggregation = aggregation
        super().__init__(in_channels, out_channels, **size)

    def make_layer(self, in_channels: int, out_channels: int) -> nn.Module:
        return GCNConv(in_channels, out_channels, self.aggregation)


class SAGE(PlainNetwork):
    def make_layer(self, in_channels: int, out_channels: int) -> nn.Module:
        return SAGEConv(in_channels, out_channels)


class GAT(PlainNetwork):
    activation = staticmethod(F.elu)

    def make_layer(self, in_channels: int, out_channels: int) -> nn.Module:
        return GATConv(in_channels, out_channels)


class GIN(PlainNetwork):
    def make_layer(self, in_channels: int, out_channels: int) -> nn.Module:
        return GINConv(in_channels, out_channels, self.hidden)
