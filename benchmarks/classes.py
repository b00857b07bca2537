"""Classes as researchers write them with PyG: two layers, with dropout on the features and between the layers."""

import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric import nn as pyg
from torch_geometric.utils import add_remaining_self_loops, degree


class TwoLayers(nn.Module):
    def __init__(self, in_channels: int, out_channels: int, hidden_channels: int, dropout: float) -> None:
        super().__init__()
        self.first, self.second = self.layers(in_channels, hidden_channels, out_channels)
        self.dropout = dropout

    def layers(self, features: int, hidden: int, classes: int) -> tuple[nn.Module, nn.Module]:
        raise NotImplementedError

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        h = self.first(F.dropout(x, self.dropout, self.training), edge_index).relu()
        return self.second(F.dropout(h, self.dropout, self.training), edge_index)


class GCN(TwoLayers):
    def layers(self, features: int, hidden: int, classes: int) -> tuple[nn.Module, nn.Module]:
        return pyg.GCNConv(features, hidden), pyg.GCNConv(hidden, classes)


class SAGE(TwoLayers):
    def layers(self, features: int, hidden: int, classes: int) -> tuple[nn.Module, nn.Module]:
        return pyg.SAGEConv(features, hidden), pyg.SAGEConv(hidden, classes)


class GAT(TwoLayers):
    def layers(self, features: int, hidden: int, classes: int) -> tuple[nn.Module, nn.Module]:
        return pyg.GATConv(features, hidden // 8, heads=8), pyg.GATConv(hidden, classes)


class APPNP(nn.Module):
    def __init__(self, in_channels: int, out_channels: int, hidden_channels: int, dropout: float) -> None:
        super().__init__()
        first, second = nn.Linear(in_channels, hidden_channels), nn.Linear(hidden_channels, out_channels)
        self.mlp = nn.Sequential(nn.Dropout(dropout), first, nn.ReLU(), nn.Dropout(dropout), second)
        self.spread = pyg.APPNP(K=10, alpha=0.1)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.spread(self.mlp(x), edge_index)


class OwnConv(pyg.MessagePassing):
    """A node's own row, plus its neighbours' rows, each scaled by the degrees of the edge's ends."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(aggr="add")
        self.own, self.neighbors = nn.Linear(in_channels, out_channels), nn.Linear(in_channels, out_channels)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        edge_index, _ = add_remaining_self_loops(edge_index, num_nodes=len(x))
        scale = degree(edge_index[1], len(x)).rsqrt()
        norm = scale[edge_index[0]] * scale[edge_index[1]]
        return self.own(x) + self.propagate(edge_index, x=self.neighbors(x), norm=norm)

    def message(self, x_j: Tensor, norm: Tensor) -> Tensor:
        return norm.view(-1, 1) * x_j


class Own(TwoLayers):
    def layers(self, features: int, hidden: int, classes: int) -> tuple[nn.Module, nn.Module]:
        return OwnConv(features, hidden), OwnConv(hidden, classes)


class Unrecognised(nn.Module):
    """Nothing in it can be accelerated."""

    def __init__(self, in_channels: int, out_channels: int, hidden_channels: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(in_channels, hidden_channels), nn.Linear(hidden_channels, out_channels)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        h = self.first(x.sign()).relu()
        return self.second(h.index_add(0, edge_index[1], h[edge_index[0]]))
