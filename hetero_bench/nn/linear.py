"""A linear layer for sparse or dense input."""

from typing import Any, Self

import torch
from torch import Tensor, nn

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
        if not isinstance(x, Tensor):
            return x.times(self.matrix, bias)
        if self.weight.dim() > 2 and self.out_channels < NARROW:
            product = _NarrowProduct.apply(x, self.weight)
            return product if bias is None else product + bias
        product = matmul(x, self.matrix)
        return product if bias is None else product.add_(bias)


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """left @ right. On a GPU, torch 2.13 gives a batch of outer products to Triton, which needs a C compiler."""
    return left * right if left.shape[-1] == 1 else left @ right


class _NarrowProduct(torch.autograd.Function):
    """x @ weight.mT for a stack. Autograd's batched product would find the gradient in the slow layout."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return matmul(x, weight.mT)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor]:
        x, weight = ctx.saved_tensors
        return matmul(grad, weight) if ctx.needs_input_grad[0] else None, grad.mT @ x


class ColumnProduct(torch.autograd.Function):
    """x @ column, of shape (..., width, 1). Autograd's gradient would be the outer product that `matmul` avoids."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, column: Tensor) -> Tensor:
        ctx.save_for_backward(x, column)
        return x @ column

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor]:
        x, column = ctx.saved_tensors
        return grad * column.mT, x.mT @ grad
