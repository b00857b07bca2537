"""A reconstruction of PH-GCN (Mostafa and Nassar, "Permutohedral-GCN"), made without its paper or code."""

from typing import Annotated

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hetero_bench.base.bounds import Depth, DropoutRate, Heads, Positive, Width, whole
from hetero_bench.nn import Adjacency, Dropout, Linear, NodeFeatures
from hetero_bench.nn.global_attention import EPSILON, attend_to_all


class PHGCN(nn.Module):
    """In this reconstruction, attention over all nodes is exact; the original approximates it on a lattice.

    Each head:   u = W h;   p = Φ u, in `dimensions` dimensions
                 local_i  = Σ_{j in N(i)} softmax_j(-‖p_i - p_j‖) u_j
                 global_i = Σ_{all j} softmax_j(-λ ‖p_i - p_j‖) u_j        λ is `sharpness`
    A hidden layer is the ELU of all heads' local ‖ global. The logits are one head's local + global.
    """

    most_nodes = 50_000  # an epoch's time grows with their square

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        hidden: Width,
        layers: Depth,
        dropout: DropoutRate,
        input_dropout: bool,
        heads: Heads,
        dimensions: Annotated[int, whole(1, 128)],
        sharpness: Positive,
    ) -> None:
        super().__init__()
        self.drop_input, self.drop = Dropout(dropout if input_dropout else 0), Dropout(dropout)
        widths = [in_channels, *[2 * heads * hidden] * (layers - 1)]
        self.layers = nn.ModuleList(
            nn.ModuleList(Head(width, hidden, dimensions, sharpness) for _ in range(heads)) for width in widths[:-1]
        )
        self.last = Head(widths[-1], out_channels, dimensions, sharpness)

    def forward(self, x: NodeFeatures, graph: Adjacency) -> Tensor:
        h = self.drop_input(x)
        for heads in self.layers:
            h = self.drop(F.elu(torch.cat([part for head in heads.children() for part in head(h, graph)], dim=-1)))
        return torch.add(*self.last(h, graph))


class Head(nn.Module):
    def __init__(self, in_channels: int, out_channels: int, dimensions: int, sharpness: float) -> None:
        super().__init__()
        self.sharpness = sharpness
        self.linear, self.embed = Linear(in_channels, out_channels), Linear(out_channels, dimensions, bias=False)

    def forward(self, h: NodeFeatures, graph: Adjacency) -> tuple[Tensor, Tensor]:
        values = self.linear(h)
        places = self.embed(values)
        gaps = graph.at_reader(places.mT) - graph.at_read(places.mT)
        local = graph.softmax(-(gaps.square().sum(dim=-2) + EPSILON).sqrt())
        return local @ values, attend_to_all(places, values, self.sharpness)
