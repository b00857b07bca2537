from typing import Any

import torch
from torch import Tensor, nn

from hetero_bench.nn.dense import matmul
from hetero_bench.nn.linear import Linear
from hetero_bench.nn.switch import fused_for


class Gate(nn.Module):
    """α = sigmoid(Linear([own ‖ other])). It returns (1 - α)·own + α·other, and α of shape (..., nodes, 1)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = Linear(2 * width, 1)

    def forward(self, own: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
        fused = fused_for(own)
        gate = fused.FusedGate if fused else _PlainGate
        return gate.apply(own, other, self.linear.matrix.mT, self.linear.bias)


class _PlainGate(torch.autograd.Function):
    """This is written out because autograd's version concatenates, and makes twice the passes over the states."""

    @staticmethod
    def forward(ctx: Any, own: Tensor, other: Tensor, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        own_weight, other_weight = weight.chunk(2, dim=-1)
        alpha = (matmul(own_weight, own.mT) + matmul(other_weight, other.mT) + bias).sigmoid_().mT
        ctx.save_for_backward(own, other, weight, alpha)
        ctx.mark_non_differentiable(alpha)
        return torch.lerp(own, other, alpha), alpha

    @staticmethod
    def backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        own, other, weight, alpha = ctx.saved_tensors
        own_weight, other_weight = weight.chunk(2, dim=-1)
        grad_logit = (other - own).mul_(grad).sum(dim=-1, keepdim=True).mul_(alpha * (1 - alpha))
        return (
            (grad * (1 - alpha)).addcmul_(grad_logit, own_weight),
            (grad * alpha).addcmul_(grad_logit, other_weight),
            torch.cat([grad_logit.mT @ own, grad_logit.mT @ other], dim=-1),
            grad_logit.sum(dim=-2, keepdim=True),
        )
