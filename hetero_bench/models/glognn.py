"""GloGNN, from Li et al., "Finding Global Homophily in Graph Neural Networks When Meeting Heterophily"."""

from typing import Any

import torch
from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate, NonNegative, Share, Width
from hetero_bench.base.errors import UserError
from hetero_bench.nn import Adjacency, Linear, NodeFeatures, ReluDropout


class GloGNN(nn.Module):
    """P is the mean over N(i), and H is as wide as the logits.

    H0 = Linear(drop(ReLU(δ Linear(X) + (1 - δ) Linear(P))))
    each layer:   Q = (1 - γ) H ((α + β) I + (1 - γ)² HᵀH)⁻¹
                  H = (1 - γ) (H - γ H0) HᵀQ + β Σ_k λ_k P^k Q + γ H0            for k from 1 to `hops`

    The authors write Q as a difference of two nearly equal terms, and need float64 throughout. This is the same Q, and
    needs it only for the small inverse.
    """

    takes_num_nodes = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        num_nodes: int = 2,
        *,
        hidden: Width,
        layers: Depth,
        dropout: DropoutRate,
        hops: Depth,
        alpha: NonNegative,
        beta: NonNegative,
        gamma: DropoutRate,
        delta: Share,
    ) -> None:
        super().__init__()
        if alpha + beta == 0:
            raise UserError("GloGNN divides by model.alpha + model.beta. Make one of them positive.")
        self.rounds, self.alpha, self.beta, self.gamma, self.delta = layers, alpha, beta, gamma, delta
        self.has_a_row_per_node = delta < 1
        self.features = Linear(in_channels, hidden) if delta > 0 else None
        self.edges = Linear(num_nodes, hidden) if delta < 1 else None
        self.relu_drop, self.decoder = ReluDropout(dropout), Linear(hidden, out_channels)
        self.hop_weights = nn.Parameter(torch.full((hops, 1, 1), 1 / hops))

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        parts = [linear(rows) for linear, rows in ((self.edges, graph.mean), (self.features, x)) if linear]
        h = h0 = self.decoder(self.relu_drop(parts[0].lerp(parts[1], self.delta) if len(parts) == 2 else parts[0]))
        kept = 1 - self.gamma
        identity = torch.eye(h.shape[-1], dtype=torch.float64, device=h.device)
        for _ in range(self.rounds):
            precise = h.double()
            gram = precise.mT @ precise
            inverse = kept * _Inverse.apply((self.alpha + self.beta) * identity + kept**2 * gram)
            powers = [(precise @ inverse).to(h.dtype)]
            for _ in range(self.hop_weights.shape[-3]):
                powers.append(graph.mean @ powers[-1])
            near = (self.hop_weights * torch.stack(powers[1:], dim=-3)).sum(dim=-3)
            h = kept * (h - self.gamma * h0) @ (gram @ inverse).to(h.dtype) + self.beta * near + self.gamma * h0
        return h


class _Inverse(torch.autograd.Function):
    """Invert small positive definite matrices, by Gauss and Jordan. A CUDA graph cannot rely on torch's solvers."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor) -> Tensor:
        size = matrix.shape[-1]
        identity = torch.eye(size, dtype=matrix.dtype, device=matrix.device)
        both = torch.cat([matrix, identity.expand_as(matrix)], dim=-1)
        for k in range(size):
            row = both[..., k : k + 1, :] / both[..., k : k + 1, k : k + 1]
            both = both - (both[..., k : k + 1] - identity[:, k : k + 1]) * row
        inverse = both[..., size:].contiguous()
        ctx.save_for_backward(inverse)
        return inverse

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        (inverse,) = ctx.saved_tensors
        return -inverse.mT @ grad @ inverse.mT
