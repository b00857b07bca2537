from typing import Self

import torch
from torch import Tensor, nn

from hetero_bench.nn.dense import product
from hetero_bench.nn.sparse import NodeFeatures, SparseMatrix

# A sparse product needs the weight laid out as (in, out). With fewer outputs than this, dense
# products are up to eight times faster with (out, in); with more, the layout makes no difference.
NARROW = 16


class Linear(nn.Module):
    """x @ matrix + bias, initialised as `torch.nn.Linear` is."""

    def __init__(self, in_channels: int, out_channels: int, bias: bool = True) -> None:
        super().__init__()
        self.in_channels, self.out_channels = in_channels, out_channels
        bound = in_channels**-0.5
        weight = torch.empty(out_channels, in_channels).uniform_(-bound, bound)
        self.weight = nn.Parameter(weight if out_channels < NARROW else weight.T.contiguous())
        self.bias = nn.Parameter(torch.empty(1, out_channels).uniform_(-bound, bound)) if bias else None

    def glorot(self, gain: float = 1, normal: bool = False) -> Self:
        if not self.weight.is_meta:  # where a normal draw would import torch's compiler
            (nn.init.xavier_normal_ if normal else nn.init.xavier_uniform_)(self.weight, gain)
        return self

    def uniform(self, bound: float) -> Self:
        nn.init.uniform_(self.weight, -bound, bound)
        return self

    @property
    def matrix(self) -> Tensor:
        """Return the weight as (..., in, out)."""
        return self.weight.mT if self.out_channels < NARROW else self.weight

    def forward(self, x: NodeFeatures, aggregate: SparseMatrix | None = None) -> Tensor:
        """With `aggregate`, the layer is applied to `aggregate @ x`, multiplying on the narrower side."""
        if aggregate is None:
            return self.project(x, self.bias)
        if not isinstance(x, Tensor) or self.out_channels < self.in_channels:
            return aggregate.times(self.project(x), self.bias)
        return self.project(aggregate @ x, self.bias)

    def project(self, x: NodeFeatures, bias: Tensor | None = None) -> Tensor:
        return product(x, self.matrix, bias) if isinstance(x, Tensor) else x.times(self.matrix, bias)
