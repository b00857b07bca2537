"""Attention of every node to every node, in chunks of rows: quadratic in time, but not in memory."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from hetero_bench.nn.dense import matmul

EPSILON = 1e-6  # under the square root of a distance, whose slope at zero is infinite
CPU_CHUNK, GPU_CHUNK = 2**17, 2**26  # pairs of nodes at a time; on a CPU, what the cache holds


def attend_to_all(places: Tensor, values: Tensor, sharpness: float) -> Tensor:
    """Row i is Σ_j softmax_j(-sharpness · ‖places_i - places_j‖) values_j."""
    return _GlobalAttention.apply(places, values, sharpness)


class _GlobalAttention(torch.autograd.Function):
    """The backward pass computes the weights again, where autograd would keep all nodes × nodes of them."""

    @staticmethod
    def forward(ctx: Any, places: Tensor, values: Tensor, sharpness: float) -> Tensor:
        out = torch.cat([weights @ values for _, _, weights in _chunks(places, sharpness)], dim=-2)
        ctx.sharpness = sharpness
        ctx.save_for_backward(places, values, out)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        places, values, out = ctx.saved_tensors
        for_places, for_values = torch.zeros_like(places), torch.zeros_like(values)
        along = (grad * out).sum(dim=-1, keepdim=True)
        for rows, distances, weights in _chunks(places, ctx.sharpness):
            for_values += matmul(grad[..., rows, :].mT, weights).mT
            # The gradient of a distance is (p_i - p_j) / distance for i, and the opposite for j.
            pull = matmul(grad[..., rows, :], values.mT).sub_(along[..., rows, :]).mul_(weights).div_(distances)
            chunk = places[..., rows, :]
            for_places[..., rows, :] += pull.sum(dim=-1, keepdim=True) * chunk - pull @ places
            for_places += pull.sum(dim=-2).unsqueeze(-1) * places - matmul(chunk.mT, pull).mT
        return -ctx.sharpness * for_places, for_values, None


def _chunks(places: Tensor, sharpness: float) -> Iterator[tuple[slice, Tensor, Tensor]]:
    step = max(16, (CPU_CHUNK if places.is_cpu else GPU_CHUNK) // places[..., 0].numel())
    axes = places.mT.contiguous().unbind(-2)
    for start in range(0, places.shape[-2], step):
        rows = slice(start, start + step)
        # From differences: expanding the square into a matrix product would lose the small distances.
        squares = places.new_full((*axes[0][..., rows].shape, places.shape[-2]), EPSILON)
        for axis in axes:
            gaps = axis[..., rows, None] - axis[..., None, :]
            squares.addcmul_(gaps, gaps)
        distances = squares.sqrt_()
        yield rows, distances, (distances * -sharpness).softmax(dim=-1)
