from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hetero_bench.nn.sparse import NodeFeatures, take
from hetero_bench.nn.switch import fused_for

NormName = Literal["l2", "none", "batch", "layer"]


def make_norm(name: NormName, width: int) -> nn.Module:
    if name == "batch":
        return BatchNorm(width)
    if name == "layer":
        return LayerNorm(width)
    return UnitLength() if name == "l2" else nn.Identity()


def unit_rows(x: NodeFeatures) -> NodeFeatures:
    if isinstance(x, Tensor):
        return UnitLength()(x)
    squares = x.with_values(x.values.square()) @ x.values.new_ones(x.pattern.shape[1], 1)
    return x.with_values(x.values * take(squares[..., 0].clamp_min(1e-24).rsqrt(), x.pattern.rows))


class UnitLength(nn.Module):
    """Scale each row to length 1. A zero row stays zero, and passes no gradient."""

    def forward(self, x: Tensor) -> Tensor:
        fused = fused_for(x)
        return fused.FusedUnitLength.apply(x) if fused else _PlainUnitLength.apply(x)


class _PlainUnitLength(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        length = torch.linalg.vector_norm(x, dim=-1, keepdim=True)
        # 1 / length, but 0 for a zero row, and NaN after an overflow, so that divergence shows.
        scale = length / length.square().clamp_min_(1e-24)
        unit = x * scale
        ctx.save_for_backward(unit, scale)
        return unit

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        unit, scale = ctx.saved_tensors
        along = (grad * unit).sum(dim=-1, keepdim=True)
        return torch.addcmul(grad, unit, along, value=-1).mul_(scale)


class LayerNorm(nn.Module):
    """This is `torch.nn.LayerNorm` with a scale and a shift for each replicate."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(1, width)), nn.Parameter(torch.zeros(1, width))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addcmul(self.bias, F.layer_norm(x, x.shape[-1:]), self.weight)


class BatchNorm(nn.Module):
    """This is `torch.nn.BatchNorm1d` over all nodes, with statistics for each replicate."""

    MOMENTUM, EPSILON = 0.1, 1e-5
    sample: int | None = None  # of a batch, only so many first nodes count: the others' states lack neighbours
    running_mean: Tensor
    running_var: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(1, width)), nn.Parameter(torch.zeros(1, width))
        self.register_buffer("running_mean", torch.zeros(1, width))
        self.register_buffer("running_var", torch.ones(1, width))

    def forward(self, x: Tensor) -> Tensor:
        if x.dim() == 2 and not (self.training and self.sample):
            statistics = self.running_mean[0], self.running_var[0]
            return F.batch_norm(
                x, *statistics, self.weight[0], self.bias[0], self.training, self.MOMENTUM, self.EPSILON
            )
        nodes = self.sample or x.shape[-2]
        mean = x[..., :nodes, :].mean(dim=-2, keepdim=True) if self.training else self.running_mean
        centered = x - mean
        variance = centered[..., :nodes, :].square().mean(dim=-2, keepdim=True) if self.training else self.running_var
        if self.training:
            self.running_mean.lerp_(mean.detach(), self.MOMENTUM)
            self.running_var.lerp_(variance.detach() * nodes / (nodes - 1), self.MOMENTUM)
        return torch.addcmul(self.bias, centered, self.weight * (variance + self.EPSILON).rsqrt())
