"""The kernels as autograd functions. Each stands in for the plain torch of a block, and is tested against it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hetero_bench.nn.dense import Mode, product
from hetero_bench.nn.draw import Draw
from hetero_bench.nn.kernels import attention, masks, products, rows
from hetero_bench.nn.spill import put_aside, taken_back

WORTH_CHOOSING = 2**25  # multiplications, from which a replicate's own values choose its product
DENSE_FROM, DENSE_FROM_IN_BF16 = 0.35, 0.2  # of the values, left. Both products then take equally long
SAMPLED_ROWS = 16


class Compressed(Protocol):
    offsets: Tensor
    columns: Tensor


def _array(x: Tensor) -> np.ndarray:
    """View it as (replicates, rows, width)."""
    array = x.contiguous().numpy()
    return array if array.ndim == 3 else array[None]


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array if len(array) > 1 else array[0])


def _indices(pattern: Compressed) -> tuple[np.ndarray, np.ndarray]:
    """Unsigned indices spare a kernel the check for negative ones."""
    return pattern.offsets.numpy().view(np.uint32), pattern.columns.numpy().view(np.uint32)


class FusedUnitLength(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        unit, scales = rows.unit_length(_array(x))
        ctx.results = put_aside(unit, scales)
        return _tensor(unit)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return _tensor(rows.unit_length_backward(_array(grad), *_spend(ctx, "results")))


class FusedGate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, own: Tensor, other: Tensor, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        inputs = _array(own), _array(other), _array(weight)
        mixed, alphas = rows.gate(*inputs, _array(bias))
        ctx.inputs = put_aside(*inputs, alphas)
        alpha = _tensor(alphas)
        ctx.mark_non_differentiable(alpha)
        return _tensor(mixed), alpha

    @staticmethod
    def backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor, ...]:
        return tuple(map(_tensor, rows.gate_backward(_array(grad), *_spend(ctx, "inputs"))))


class FusedAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, pattern: Compressed, slope: float) -> Tensor:
        inputs = *_indices(pattern), _array(scores), np.float32(slope)
        weights = attention.shifted_scores(*inputs)
        torch.from_numpy(weights).exp_()
        attention.normalize(inputs[0], weights)
        ctx.inputs = put_aside(*inputs, weights)
        return _tensor(weights[:, 0])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return _tensor(attention.backward(*_spend(ctx, "inputs"), _array(grad.unsqueeze(-2)))), None, None


class Drop(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, draw: Draw) -> Tensor:
        ctx.draw = put_aside(*draw)
        return _tensor(masks.drop(_array(x), *draw))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return _tensor(masks.drop(_array(grad), *_spend(ctx, "draw"))), None


@dataclass(eq=False)
class Thinned:
    """It holds what dropout leaves of sparse features or of a ReLU's output. Its products skip the zeros."""

    offsets: np.ndarray  # (replicates, rows + 1)
    columns: np.ndarray
    values: Tensor

    @classmethod
    def of_sparse(cls, pattern: Compressed, stored: Tensor, wanted: np.ndarray, draw: Draw) -> "Thinned":
        offsets, columns, values = masks.thin_sparse(*_indices(pattern), stored.numpy(), wanted, *draw)
        return cls(offsets, columns, torch.from_numpy(values))

    def times(self, dense: Tensor, bias: Tensor | None = None) -> Tensor:
        if not torch.is_grad_enabled():
            return self.multiply(_padded(dense), dense.shape[-1], bias)
        return _ThinnedProduct.apply(self.values, dense, bias, self)

    def multiply(self, padded: np.ndarray, width: int, bias: Tensor | None) -> Tensor:
        start_with = _padded(self.values.new_zeros(1, width) if bias is None else bias)
        out = products.for_width(width).forward(self.offsets, self.columns, self.values.numpy(), padded, start_with)
        return _tensor(out[..., :width]).contiguous()


def product_in_panels(pattern: Compressed, values: Tensor, dense: Tensor) -> Tensor:
    offsets, columns = _indices(pattern)
    padded = _padded(dense.detach().reshape(-1, *dense.shape[-2:]))
    return Thinned(np.tile(offsets, (len(padded), 1)), columns, values).multiply(padded, dense.shape[-1], None)


@dataclass(eq=False)
class Rectified:
    """It stands for drop(ReLU(x)) in the `wanted` rows, and takes the sparse or the dense product.

    A high learning rate soon leaves a few values in a hundred above zero, and a low one up to four in five.
    """

    x: Tensor
    wanted: np.ndarray  # (replicates, rows)
    draw: Draw

    def times(self, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
        (replicates, nodes), size = self.wanted.shape, matrix.shape[-2] * matrix.shape[-1]
        is_small, is_whole = nodes * size < WORTH_CHOOSING, self.wanted.all()
        if is_small and is_whole and not self.draw.dropped.any():
            return product(self._dense, matrix, bias)
        if is_small or not any(self._suits_dense(row, size) for row in range(replicates)):
            return self._thinned.times(matrix, bias)
        if replicates > 1:
            biases = [None] * replicates if bias is None else bias
            return torch.stack([*map(Rectified.times, self._each, matrix, biases)])
        out = product(self._dense, matrix, bias)
        return out if is_whole else out.new_zeros(nodes, out.shape[1]).index_copy_(0, self._rows, out)

    def _suits_dense(self, replicate: int, size: int) -> bool:
        rows, x = np.flatnonzero(self.wanted[replicate]), _array(self.x.detach())
        sample = x[replicate % len(x), rows[:: len(rows) // SAMPLED_ROWS + 1]]
        least = (DENSE_FROM_IN_BF16 if Mode.bf16 else DENSE_FROM) * self.draw.scale[replicate] * sample.size
        return len(rows) * size >= WORTH_CHOOSING and np.count_nonzero(sample > 0) >= least

    @cached_property
    def _each(self) -> list["Rectified"]:
        draws = map(Draw, *(part[:, None] for part in self.draw))
        return [*map(Rectified, self.x.expand(*self.wanted.shape, -1), self.wanted[:, None], draws)]

    @property
    def _rows(self) -> Tensor:
        return torch.from_numpy(np.flatnonzero(self.wanted))

    @cached_property
    def _dense(self) -> Tensor:
        x, words = self.x, self.draw.words
        if not self.wanted.all():
            x, words = x.index_select(0, self._rows), words.reshape(x.shape)[self.wanted[0]].reshape(1, -1)
        return Drop.apply(x.relu(), self.draw._replace(words=words)) if self.draw.dropped.any() else x.relu()

    @cached_property
    def _thinned(self) -> Thinned:
        entries = masks.thin_rectified(_array(self.x.detach()), self.wanted, *self.draw)
        return Thinned(entries[0], entries[1], _Picked.apply(self.x, entries, self.draw.scale))


class _Picked(torch.autograd.Function):
    """It ties the values that a kernel picked from x to x's gradient."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, entries: tuple[np.ndarray, ...], scale: np.ndarray) -> Tensor:
        ctx.places, ctx.scale, ctx.width = put_aside(*entries[:2]), scale, x.shape[-1]
        return torch.from_numpy(entries[2])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return _tensor(masks.spread(*_spend(ctx, "places"), grad.numpy(), ctx.scale, ctx.width)), None, None


class _ThinnedProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, dense: Tensor, bias: Tensor | None, matrix: Thinned) -> Tensor:
        padded = _padded(dense)
        ctx.inputs = put_aside(matrix.offsets, matrix.columns, values.numpy(), padded)
        return matrix.multiply(padded, dense.shape[-1], bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor, Tensor | None, None]:
        (offsets, columns, values, dense), (for_values, _, for_bias, _) = _spend(ctx, "inputs"), ctx.needs_input_grad
        width, padded = grad.shape[-1], _padded(grad)
        kernels, live = products.for_width(width), products.live_rows(padded)
        return (
            torch.from_numpy(kernels.for_values(offsets, columns, dense, padded, live)) if for_values else None,
            _tensor(kernels.for_dense(offsets, columns, values, padded, live, dense.shape[1])[..., :width]),
            grad.sum(dim=-2, keepdim=True) if for_bias else None,
            None,
        )


def _padded(x: Tensor) -> np.ndarray:
    missing = -x.shape[-1] % products.for_width(x.shape[-1]).lanes
    return _array(F.pad(x, (0, missing)) if missing else x)


def _spend(ctx: Any, name: str) -> Any:
    """Take the arrays kept for the backward pass, and let go of them, since autograd frees only saved tensors."""
    return taken_back(vars(ctx).pop(name))
