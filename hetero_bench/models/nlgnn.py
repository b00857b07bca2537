"""NLMLP, NLGCN and NLGAT, from Liu, Wang and Ji, "Non-Local Graph Neural Networks"."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hetero_bench.base.bounds import DropoutRate, Heads, Odd, Width
from hetero_bench.nn import Adjacency, Dropout, GATConv, GCNConv, Linear, NodeFeatures, ReluDropout


class NLGNN(nn.Module):
    """Sort the nodes by a learned score, and convolve along that order, so that like meets like however far apart.

    Z = a two-layer MLP, GCN or GAT, as wide as the logits
    s = Linear(Z), one number a node;   the sequence is the rows s_v z_v, in ascending order of s
    Ẑ = Conv1d(drop(ReLU(Conv1d(sequence)))), back in the nodes' order
    logits = Linear(Z ‖ Ẑ)
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        encoder: Literal["mlp", "gcn", "gat"],
        hidden: Width,
        dropout: DropoutRate,
        input_dropout: bool,
        kernel: Odd,
        sequence_dropout: DropoutRate,
        heads: Heads = 1,
    ) -> None:
        super().__init__()

        def layer(inputs: int, outputs: int) -> nn.Module:
            if encoder == "mlp":
                return Linear(inputs, outputs)
            return GCNConv(inputs, outputs) if encoder == "gcn" else GATConv(inputs, outputs, dropout=dropout)

        self.ignores_edges = encoder == "mlp"
        self.drop_input, self.relu_drop = Dropout(dropout if input_dropout else 0), ReluDropout(dropout)
        self.first = nn.ModuleList(layer(in_channels, hidden) for _ in range(heads))
        self.second, self.score = layer(heads * hidden, out_channels), Linear(out_channels, 1)
        self.convs = nn.Sequential(
            Conv1d(out_channels, kernel), nn.ReLU(), Dropout(sequence_dropout), Conv1d(out_channels, kernel)
        )
        self.decoder = Linear(2 * out_channels, out_channels)

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        x, edges = self.drop_input(x), None if self.ignores_edges else graph
        z = self.second(self.relu_drop(torch.cat([head(x, edges) for head in self.first], dim=-1)), edges)
        score = self.score(z)
        order = score.argsort(dim=-2, stable=True).expand_as(z)  # stable, because duplicate nodes tie
        sequence = self.convs((score * z).gather(-2, order))
        return self.decoder(torch.cat([z, torch.empty_like(z).scatter(-2, order, sequence)], dim=-1))


class Conv1d(nn.Module):
    """Convolve along the nodes with zero padding, as a `Linear` over windows, so that it can be stacked."""

    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        self.kernel, self.linear = kernel, Linear(kernel * width, width)

    def forward(self, x: Tensor) -> Tensor:
        nodes, padded = x.shape[-2], F.pad(x, (0, 0, self.kernel // 2, self.kernel // 2))
        return self.linear(torch.cat([padded.narrow(-2, shift, nodes) for shift in range(self.kernel)], dim=-1))
