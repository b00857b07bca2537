"""MixHop, from Abu-El-Haija et al., "MixHop: Higher-Order Graph Convolutional Architectures"."""

import torch
from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate, NonNegative, Width
from hetero_bench.base.errors import UserError
from hetero_bench.nn import Adjacency, Dropout, Linear, NodeFeatures, ReluDropout, SparseMatrix, make_norm, unit_rows


class MixHop(nn.Module):
    """A layer has one block Â^p H W_p for each power p from 0 to `hops`.

    H = drop(ReLU(BatchNorm(the blocks of Norm(drop(X)), side by side)))     `hidden` columns in all
    logits = Σ_p softmax(q)_p · block_p(H)                                  the loss gains penalty · mean(q²)
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        hidden: Width,
        hops: Depth,
        dropout: DropoutRate,
        input_dropout: bool,
        feature_dropout: DropoutRate,
        penalty: NonNegative,
        whole_graph_norm: bool = False,
    ) -> None:
        super().__init__()
        if hidden <= hops:
            raise UserError(f"model.hidden={hidden} cannot be divided among {hops + 1} powers. Raise it.")
        self.batch_hops = None if whole_graph_norm else 2 * hops
        widths = [len(range(power, hidden, hops + 1)) for power in range(hops + 1)]
        self.drop_input, self.relu_drop = Dropout(feature_dropout if input_dropout else 0), ReluDropout(dropout)
        self.first = nn.ModuleList(Linear(in_channels, width, bias=False).glorot() for width in widths)
        self.norm = _WholeGraphNorm(hidden) if whole_graph_norm else make_norm("batch", hidden)
        self.second = nn.ModuleList(Linear(hidden, out_channels, bias=False).glorot() for _ in widths)
        self.q, self.strength = nn.Parameter(torch.zeros(hops + 1, 1, 1)), penalty

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        x = unit_rows(self.drop_input.entries(x) if isinstance(x, SparseMatrix) else self.drop_input(x))
        h = self.relu_drop(self.norm(torch.cat(_blocks(self.first, x, graph), dim=-1)))
        return (self.q.softmax(dim=-3) * torch.stack(_blocks(self.second, h, graph), dim=-3)).sum(dim=-3)

    def penalty(self) -> Tensor:
        return self.strength * self.q.square().mean(dim=(-3, -2, -1))


class _WholeGraphNorm(nn.Module):
    """This is the authors' batch norm. It has no scale, and takes its statistics from all nodes, even when scoring."""

    EPSILON = 1e-3

    def __init__(self, width: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(1, width))

    def forward(self, x: Tensor) -> Tensor:
        centered = x - x.mean(dim=-2, keepdim=True)
        variance = centered.square().mean(dim=-2, keepdim=True)
        return centered * (variance + self.EPSILON).rsqrt() + self.bias


def _blocks(layer: nn.ModuleList, h: NodeFeatures, graph: Adjacency) -> list[Tensor]:
    blocks = [linear(h) for linear in layer]
    for hop in range(1, len(blocks)):
        blocks[hop:] = [graph.symmetric @ block for block in blocks[hop:]]
    return blocks
