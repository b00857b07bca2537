"""GCNII, from Chen et al., "Simple and Deep Graph Convolutional Networks"."""

import math
from typing import cast

import torch
from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate, Positive, Share, Width
from hetero_bench.nn import Adjacency, Dropout, Linear, NodeFeatures
from hetero_bench.nn.dense import product


class GCNII(nn.Module):
    """Every layer returns to the first state, and stays near the identity. `theta` is the paper's λ.

    H = H0 = ReLU(Linear(drop(X)))
    layer l:   S = (1 - α) Â drop(H) + α H0;   β = ln(λ / l + 1);   H = ReLU(S ((1 - β) I + β W_l))
    logits = Linear(drop(H))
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
        alpha: Share,
        theta: Positive,
    ) -> None:
        super().__init__()
        self.alpha, self.theta = alpha, theta
        self.batch_hops = layers
        self.drop_input, self.drop = Dropout(dropout if input_dropout else 0), Dropout(dropout)
        self.encoder, self.decoder = Linear(in_channels, hidden), Linear(hidden, out_channels)
        self.layers = nn.ModuleList(Linear(hidden, hidden, bias=False) for _ in range(layers))

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        h = first = self.encoder(self.drop_input(x)).relu()
        identity = torch.eye(h.shape[-1], dtype=h.dtype, device=h.device)
        for depth, linear in enumerate(self.layers, start=1):
            support = torch.lerp(graph.symmetric @ self.drop(h), first, self.alpha)
            beta = math.log(self.theta / depth + 1)
            h = product(support, torch.lerp(identity, cast(Linear, linear).matrix, beta)).relu()
        return self.decoder(self.drop(h))
