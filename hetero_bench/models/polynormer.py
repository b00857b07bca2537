"""Polynormer, from Deng, Yue and Zhang, "Polynormer: Polynomial-Expressive Graph Transformer in Linear Time"."""

from typing import Annotated

import torch
from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate, Heads, Share, Width, whole
from hetero_bench.nn import Adjacency, Dropout, GATConv, Linear, NodeFeatures, make_norm
from hetero_bench.nn.dense import product


class Polynormer(nn.Module):
    """H = drop(Linear(drop(X))), which is `heads` × `hidden` wide; S is the sum of the local layers' H.

    For the first `local_epochs`:   logits = Linear(S)
    From then on:                   H = LayerNorm(S);   each global layer:  H = drop(ReLU(Linear_shared(Global(H))))
                                    logits = Linear'(H)
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        hidden: Width,
        heads: Heads,
        layers: Depth,
        global_layers: Depth,
        local_epochs: Annotated[int, whole(1, 10_000_000)],
        dropout: DropoutRate,
        feature_dropout: DropoutRate,
        global_dropout: DropoutRate | None,
        beta: Share | None,
        pre_norm: bool,
    ) -> None:
        super().__init__()
        width = heads * hidden
        self.stage_epochs = (local_epochs,)
        self.is_global = False
        self.encoder = nn.Sequential(Dropout(feature_dropout), Linear(in_channels, width), Dropout(dropout))
        self.local_layers = nn.ModuleList(Local(hidden, heads, dropout, beta, pre_norm) for _ in range(layers))
        self.local_decoder = Linear(width, out_channels)
        self.norm = make_norm("layer", width)
        self.global_layers = nn.ModuleList(Global(hidden, heads, beta) for _ in range(global_layers))
        self.shared = Linear(width, width)
        self.drop = Dropout(dropout if global_dropout is None else global_dropout)
        self.global_decoder = Linear(width, out_channels)

    def begin_stage(self, stage: int) -> None:
        self.is_global = stage > 0

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        h = self.encoder(x)
        total = None
        for layer in self.local_layers:
            h = layer(h, graph)
            total = h if total is None else total + h
        if not self.is_global:
            return self.local_decoder(total)
        h = self.norm(total)
        for layer in self.global_layers:
            h = self.drop(self.shared(layer(h)).relu())
        return self.global_decoder(h)


class Beta(nn.Module):
    """This learned vector starts at `start`. Without one, it is the sigmoid of a vector with Glorot's start."""

    def __init__(self, width: int, start: float | None) -> None:
        super().__init__()
        self.is_squashed = start is None
        bound = (6 / (1 + width)) ** 0.5
        values = torch.empty(1, width).uniform_(-bound, bound) if start is None else torch.full((1, width), start)
        self.values = nn.Parameter(values)

    def forward(self) -> Tensor:
        return self.values.sigmoid() if self.is_squashed else self.values


class Local(nn.Module):
    """U = ReLU(Linear(H));   V = drop(ReLU(GAT(H) + Linear(H)));   out = (1 - β) ⊙ LayerNorm(U ⊙ V) + β ⊙ V."""

    def __init__(self, hidden: int, heads: int, dropout: float, beta: float | None, pre_norm: bool) -> None:
        super().__init__()
        width = heads * hidden
        self.pre_norm = make_norm("layer" if pre_norm else "none", width)
        self.gate, self.shortcut = Linear(width, width), Linear(width, width)
        self.values = Linear(width, width, bias=False).glorot()
        self.attention = nn.ModuleList(Linear(hidden, 2, bias=False).glorot() for _ in range(heads))
        self.drop, self.norm, self.beta = Dropout(dropout), make_norm("layer", width), Beta(width, beta)

    def forward(self, h: Tensor, graph: Adjacency) -> Tensor:
        h = self.pre_norm(h)
        by_head = zip(self.attention, self.values(h).chunk(len(self.attention), dim=-1), strict=True)
        heard = [graph.attention(score(values), GATConv.SLOPE) @ values for score, values in by_head]
        v = self.drop((torch.cat(heard, dim=-1) + self.shortcut(h)).relu())
        return self.norm(self.gate(h).relu() * v).lerp(v, self.beta())


class Global(nn.Module):
    """Each head:  K = sigmoid(Linear(H)),  V = Linear(H),  O = K (KᵀV) / K (Kᵀ1).

    out = LayerNorm(O) ⊙ (Linear(H) + β)
    """

    def __init__(self, hidden: int, heads: int, beta: float | None) -> None:
        super().__init__()
        width = heads * hidden
        self.heads = heads
        self.keys, self.values, self.gate = Linear(width, width), Linear(width, width), Linear(width, width)
        self.norm, self.beta = make_norm("layer", width), Beta(width, beta)

    def forward(self, h: Tensor) -> Tensor:
        keys, values = self._by_head(self.keys(h).sigmoid()), self._by_head(self.values(h))
        heard = product(keys, product(keys.mT, values)) / product(keys, keys.sum(dim=-2).unsqueeze(-1))
        return self.norm(heard.transpose(-2, -3).flatten(-2)) * (self.gate(h) + self.beta())

    def _by_head(self, states: Tensor) -> Tensor:
        return states.unflatten(-1, (self.heads, -1)).transpose(-2, -3)
