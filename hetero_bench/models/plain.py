"""The plain networks: MLP, GCN and GraphSage of "On Local Aggregation in Heterophilic Graphs", GAT and GIN."""

from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate, Width
from hetero_bench.nn import (
    Adjacency,
    Aggregation,
    Dropout,
    GATConv,
    GCNConv,
    GINConv,
    Linear,
    NodeFeatures,
    ReluDropout,
    SAGEConv,
)


class PlainNetwork(nn.Module):
    ignores_graph = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        hidden: Width,
        layers: Depth,
        dropout: DropoutRate,
        input_dropout: bool,
    ) -> None:
        super().__init__()
        self.hidden = hidden
        self.rounds_as_alone = type(self).__module__ == __name__  # which nothing shows of a user's subclass
        self.batch_hops = 0 if self.ignores_graph else layers
        self.drop_input, self.between = Dropout(dropout if input_dropout else 0), self.make_between(dropout)
        widths = [in_channels, *[hidden] * (layers - 1), out_channels]
        self.layers = nn.ModuleList(self.make_layer(*sides) for sides in pairwise(widths))

    def make_layer(self, in_channels: int, out_channels: int) -> nn.Module:
        raise NotImplementedError

    def make_between(self, dropout: float) -> nn.Module:
        return ReluDropout(dropout)

    def forward(self, x: NodeFeatures, graph: Adjacency | None) -> Tensor:
        first, *others = self.layers
        h = first(self.drop_input(x), graph)
        for layer in others:
            h = layer(self.between(h), graph)
        return h


class MLP(PlainNetwork):
    ignores_graph = True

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
    def make_between(self, dropout: float) -> nn.Module:
        return nn.Sequential(nn.ELU(), Dropout(dropout))

    def make_layer(self, in_channels: int, out_channels: int) -> nn.Module:
        return GATConv(in_channels, out_channels)


class GIN(PlainNetwork):
    def make_layer(self, in_channels: int, out_channels: int) -> nn.Module:
        return GINConv(in_channels, out_channels, self.hidden)
