"""Sparse-dense products, with everything that does not change between epochs prepared once."""

import math
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

MOST_ENTRIES = 2**31 - 1  # of a stack's sparse matrix, whose indices are 32 bits wide


@dataclass(eq=False)
class Pattern:
    """Where a matrix has entries, in compressed rows."""

    offsets: Tensor
    columns: Tensor
    shape: tuple[int, int]
    _blocks: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)

    @cached_property
    def rows(self) -> Tensor:
        return torch.repeat_interleave(self.offsets.diff(), output_size=len(self.columns))

    @cached_property
    def transposed(self) -> tuple["Pattern", Tensor]:
        """The transpose's pattern, and the order in which it holds this one's entries."""
        columns, order = self.columns.sort(stable=True)
        starts = torch.arange(self.shape[1] + 1, dtype=columns.dtype, device=columns.device)
        offsets = torch.searchsorted(columns, starts, out_int32=True)
        return Pattern(offsets, self.rows[order], (self.shape[1], self.shape[0])), order.int()

    def blocks(self, count: int) -> tuple[Tensor, Tensor]:
        """Offsets and columns of `count` copies along a diagonal, which multiply a stack without moving it."""
        if count == 1:
            return self.offsets, self.columns
        if count not in self._blocks:
            entries = len(self.columns)
            copy = torch.arange(count + 1, dtype=torch.int32, device=self.columns.device)[:, None]
            offsets = (self.offsets[:-1] + copy * entries).flatten()[: count * self.shape[0] + 1]
            self._blocks[count] = offsets, (self.columns + copy[:-1] * self.shape[1]).flatten()
        return self._blocks[count]


@dataclass(eq=False)
class SparseMatrix:
    """`values` has shape (entries,), or (..., entries) where each replicate has its own."""

    pattern: Pattern
    values: Tensor
    _repeated: dict[int, Tensor] = field(default_factory=dict)

    @classmethod
    def from_scipy(cls, matrix: sp.csr_array, device: torch.device | str = "cpu") -> "SparseMatrix":
        offsets, columns = (
            torch.as_tensor(array.astype(np.int32), device=device) for array in (matrix.indptr, matrix.indices)
        )
        return cls(Pattern(offsets, columns, matrix.shape), torch.as_tensor(matrix.data, device=device))

    def with_values(self, values: Tensor) -> "SparseMatrix":
        return SparseMatrix(self.pattern, values)

    def to_dense(self) -> Tensor:
        places = self.pattern.rows, self.pattern.columns
        return self.values.new_zeros(self.pattern.shape).index_put_(places, self.values)

    @cached_property
    def transposed(self) -> "SparseMatrix":
        pattern, order = self.pattern.transposed
        values = self.values.detach()
        return SparseMatrix(pattern, take(values, order))

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.times(dense)

    def times(self, dense: Tensor, bias: Tensor | None = None) -> Tensor:
        """(rows, columns) @ (..., columns, width) + bias, with gradients for the values too."""
        if self.values.dim() >= dense.dim():
            dense = dense.expand(*self.values.shape[:-1], -1, -1)
        if not torch.is_grad_enabled():
            return self.multiply(dense, bias)
        return _Product.apply(self.values, dense, bias, self)

    def multiply(self, dense: Tensor, bias: Tensor | None = None) -> Tensor:
        """The product, outside autograd."""
        *stack, _, width = dense.shape
        count = math.prod(stack)
        if count not in self._repeated:
            self._repeated[count] = self.values.detach().expand(*stack, -1).flatten()
        offsets, columns = self.pattern.blocks(count)
        # A weighted embedding bag is a CSR product, and on a CPU well over twice as fast as `csr @ dense`.
        bags = columns, dense.detach().contiguous().view(-1, width), offsets
        product = F.embedding_bag(*bags, mode="sum", per_sample_weights=self._repeated[count], include_last_offset=True)
        product = product.view(*stack, -1, width)
        return product if bias is None else product.add_(bias)


NodeFeatures = Tensor | SparseMatrix


def take(values: Tensor, positions: Tensor) -> Tensor:
    """`values[..., positions]`, by whichever kernel is fast for that many axes."""
    if values.dim() == 1:
        return values.index_select(0, positions)
    return values.gather(-1, positions.expand(*values.shape[:-1], -1))


class _Product(torch.autograd.Function):
    # The form with `ctx` in `forward` costs a third as much a call as the one with `setup_context`.
    @staticmethod
    def forward(ctx: Any, values: Tensor, dense: Tensor, bias: Tensor | None, matrix: SparseMatrix) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(dense if ctx.needs_input_grad[0] else None)
        return matrix.multiply(dense, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        for_values, for_dense, for_bias, _ = ctx.needs_input_grad
        return (
            _sampled_product(ctx.matrix.pattern, grad, *ctx.saved_tensors) if for_values else None,
            ctx.matrix.transposed.multiply(grad) if for_dense else None,
            grad.sum(dim=-2, keepdim=True) if for_bias else None,
            None,
        )


def _sampled_product(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    """`left @ right.mT` at the pattern's entries only, without a row for each entry."""
    stack = left.shape[:-2]
    offsets, columns = pattern.blocks(math.prod(stack))
    left, right = left.contiguous().flatten(end_dim=-2), right.contiguous().flatten(end_dim=-2)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # "CSR support is in beta"
        zeros = torch.sparse_csr_tensor(
            offsets, columns, left.new_zeros(len(columns)), (len(left), len(right)), check_invariants=False
        )
        return torch.sparse.sampled_addmm(zeros, left, right.T).values().view(*stack, len(pattern.columns))
