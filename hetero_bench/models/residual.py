"""Residual GCN, SAGE and GAT, from Luo, Shi and Wu, "Classic GNNs are Strong Baselines"."""

from typing import Literal

from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate, Width
from hetero_bench.nn import Adjacency, Dropout, GATConv, GCNConv, Linear, NodeFeatures, ReluDropout, SAGEConv, make_norm

CONVS = {"gcn": GCNConv, "sage": SAGEConv, "gat": GATConv}


class ResidualGNN(nn.Module):
    """With `input_linear`, the layers start from drop(Linear(X)) in place of X.

    each layer:   H = drop(ReLU(Norm(Conv(H) + Linear(H))))       the Linear only with `residual`
    logits = Linear(H)
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        conv: Literal["gcn", "sage", "gat"],
        hidden: Width,
        layers: Depth,
        dropout: DropoutRate,
        norm: Literal["batch", "layer", "none"],
        residual: bool,
        input_linear: bool,
    ) -> None:
        super().__init__()
        self.batch_hops = layers
        self.encoder = nn.Sequential(Linear(in_channels, hidden), Dropout(dropout)) if input_linear else nn.Identity()
        widths = [hidden if input_linear else in_channels, *[hidden] * (layers - 1)]
        self.convs = nn.ModuleList(CONVS[conv](width, hidden) for width in widths)
        self.shortcuts = nn.ModuleList(Linear(width, hidden) for width in widths if residual)
        self.norms = nn.ModuleList(make_norm(norm, hidden) for _ in widths)
        self.relu_drop, self.decoder = ReluDropout(dropout), Linear(hidden, out_channels)

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        h = self.encoder(x)
        for depth, (conv, norm) in enumerate(zip(self.convs, self.norms, strict=True)):
            message = conv(h, graph)
            h = self.relu_drop(norm(message + self.shortcuts[depth](h) if self.shortcuts else message))
        return self.decoder(h)
