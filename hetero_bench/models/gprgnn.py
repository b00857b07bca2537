"""GPRGNN, from Chien et al., "Adaptive Universal Generalized PageRank Graph Neural Network"."""

import torch
from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate, Share, Width
from hetero_bench.models.plain import MLP
from hetero_bench.nn import Adjacency, Dropout, NodeFeatures


class GPRGNN(nn.Module):
    """logits = Σ_k γ_k Â^k drop(MLP(X)), for k up to `hops`.

    γ is learned, and may turn negative. It starts as PageRank's weights: α(1 - α)^k, and the remainder last.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        hidden: Width,
        layers: Depth,
        dropout: DropoutRate,
        input_dropout: bool,
        hops: Depth,
        alpha: Share,
        propagation_dropout: DropoutRate,
    ) -> None:
        super().__init__()
        self.batch_hops = hops
        self.mlp = MLP(
            in_channels, out_channels, hidden=hidden, layers=layers, dropout=dropout, input_dropout=input_dropout
        )
        self.drop = Dropout(propagation_dropout)
        pagerank = [alpha * (1 - alpha) ** k for k in range(hops)] + [(1 - alpha) ** hops]
        self.gamma = nn.Parameter(torch.tensor(pagerank, dtype=torch.float32).view(-1, 1, 1))

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        powers = [self.drop(self.mlp(x, None))]
        while len(powers) < self.gamma.shape[-3]:
            powers.append(graph.symmetric @ powers[-1])
        return (self.gamma * torch.stack(powers, dim=-3)).sum(dim=-3)
