"""ACM-GCN, from Luan et al., "Revisiting Heterophily For Graph Neural Networks"."""

import torch
from torch import Tensor, nn

from hetero_bench.base.bounds import DropoutRate, Width
from hetero_bench.base.errors import UserError
from hetero_bench.nn import Adjacency, Dropout, Linear, NodeFeatures, ReluDropout, make_norm


class ACMGCN(nn.Module):
    """logits = Layer(drop(ReLU(Layer(drop(X))))).

    With `plus`, a layer normalises each channel before it scores it. `structure` adds a fourth channel, made of the
    rows of A.
    """

    takes_num_nodes = True
    batch_hops = 2

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        num_nodes: int = 2,
        *,
        hidden: Width,
        dropout: DropoutRate,
        plus: bool,
        structure: bool,
    ) -> None:
        super().__init__()
        if structure and not plus:
            raise UserError("model.structure belongs to ACM-GCN+. Add model.plus=true.")
        self.has_a_row_per_node = structure
        rows = num_nodes if structure else None
        self.drop_input, self.relu_drop = Dropout(dropout), ReluDropout(dropout)
        self.first, self.second = Layer(in_channels, hidden, plus, rows), Layer(hidden, out_channels, plus, rows)

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        return self.second(self.relu_drop(self.first(self.drop_input(x), graph)), graph)


class Layer(nn.Module):
    """With P the mean over N(i), the channels are ReLU(P H W_L), ReLU((I - P) H W_H), ReLU(H W_I), and ReLU(A W_A).

    a = softmax(sigmoid([each channel's score]) M / the number of channels)
    out = Σ a_c · channel_c, times 3 if there are three
    """

    def __init__(self, in_channels: int, out_channels: int, norm: bool, num_nodes: int | None) -> None:
        super().__init__()

        def weights(rows: int) -> Linear:
            return Linear(rows, out_channels, bias=False).uniform(out_channels**-0.5)

        self.low, self.high, self.identity = weights(in_channels), weights(in_channels), weights(in_channels)
        self.structure = weights(num_nodes) if num_nodes else None
        channels = 4 if num_nodes else 3
        self.norms = nn.ModuleList(make_norm("layer" if norm else "none", out_channels) for _ in range(channels))
        self.scores = nn.ModuleList(Linear(out_channels, 1, bias=False).uniform(1) for _ in range(channels))
        self.mix = Linear(channels, channels, bias=False)

    def forward(self, h: NodeFeatures, graph: Adjacency) -> Tensor:
        high = self.high(h)
        channels = [(graph.mean @ self.low(h)).relu(), (high - graph.mean @ high).relu(), self.identity(h).relu()]
        if self.structure:
            channels.append(self.structure(graph.without_loops.rows).relu())
        scores = [score(norm(c)) for score, norm, c in zip(self.scores, self.norms, channels, strict=True)]
        attention = (self.mix(torch.cat(scores, dim=-1).sigmoid()) / len(channels)).softmax(dim=-1)
        if not self.structure:
            attention = 3 * attention
        shares = attention.split(1, dim=-1)
        out = shares[0] * channels[0]
        for share, channel in zip(shares[1:], channels[1:], strict=True):
            out = torch.addcmul(out, share, channel)
        return out
