"""Sparse-dense products, with everything that does not change between epochs prepared once."""

import math
import warnings
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor

from hetero_bench.base.errors import UserError
from hetero_bench.nn.switch import fused_for

MOST_ENTRIES = 2**31 - 1  # of one matrix, whose indices are 32 bits wide
# A stack is multiplied in parts of at most this many entries. That bounds the indices, and the memory that they take.
ENTRIES_AT_ONCE = 2**25
# On these devices, a constant matrix that is this full is multiplied as a dense one, if that takes at most 2 GB.
DENSE_DEVICES, DENSE_FROM, LARGEST_DENSE = ("cuda",), 0.05, 2**29
# From each width, with so many entries a column, the kernel that keeps a panel in the cache beats torch's.
PANEL_READS = {64: 256, 256: 16}
# On these devices one thread walks a whole row, so longer rows than this are summed in pieces.
CUTTING_DEVICES, LONGEST_ROW = ("cuda",), 512


@dataclass(eq=False)
class Pattern:
    offsets: Tensor
    columns: Tensor
    shape: tuple[int, int]
    may_cut: bool = True
    _blocks: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)

    @cached_property
    def rows(self) -> Tensor:
        return torch.repeat_interleave(self.offsets.diff(), output_size=len(self.columns))

    @cached_property
    def transposed(self) -> tuple["Pattern", Tensor]:
        """Return the transpose's pattern, and the order in which it holds this one's entries."""
        columns, order = self.columns.sort(stable=True)
        starts = torch.arange(self.shape[1] + 1, dtype=columns.dtype, device=columns.device)
        offsets = torch.searchsorted(columns, starts, out_int32=True)
        return Pattern(offsets, self.rows[order], (self.shape[1], self.shape[0])), order.int()

    @cached_property
    def cut(self) -> tuple["Pattern", "Pattern"] | None:
        """Return this with a row for each piece, and the pattern that sums each row's pieces, if any row is long."""
        device = self.offsets.device
        if not (self.may_cut and device.type in CUTTING_DEVICES and (self.offsets.diff() > LONGEST_ROW).any()):
            return None
        count = partial(torch.arange, dtype=torch.int32, device=device)
        offsets = torch.cat([self.offsets, count(0, len(self.columns), LONGEST_ROW)]).sort().values
        earlier_cuts = -(-self.offsets // LONGEST_ROW)
        firsts = count(len(self.offsets)) + earlier_cuts
        pieces = Pattern(offsets, self.columns, (len(offsets) - 1, self.shape[1]), may_cut=False)
        return pieces, Pattern(firsts, count(len(offsets) - 1), (self.shape[0], len(offsets) - 1), may_cut=False)

    @cached_property
    def at_once(self) -> int:
        return max(1, ENTRIES_AT_ONCE // max(len(self.columns), *self.shape))

    def blocks(self, count: int) -> tuple[Tensor, Tensor]:
        """Index `count` copies along a diagonal, which multiply a stack without moving it."""
        if count == 1:
            return self.offsets, self.columns
        entries = len(self.columns)
        if count not in self._blocks:
            if count > max(self._blocks, default=0):
                copy = torch.arange(count + 1, dtype=torch.int32, device=self.columns.device)[:, None]
                offsets = (self.offsets[:-1] + copy * entries).flatten()
                self._blocks = {count: (offsets, (self.columns + copy[:-1] * self.shape[1]).flatten())}
            offsets, columns = self._blocks[max(self._blocks)]  # a narrower stack takes the start of the widest one's
            self._blocks[count] = offsets[: count * self.shape[0] + 1], columns[: count * entries]
        return self._blocks[count]


@dataclass(eq=False)
class SparseMatrix:
    """`values` has shape (entries,), or (..., entries) where each replicate has its own.

    A `constant` matrix serves all epochs and replicates, and has no gradient.
    """

    pattern: Pattern
    values: Tensor
    _repeated: Tensor | None = None
    constant: bool = field(default=False, kw_only=True)

    @classmethod
    def from_scipy(cls, matrix: sp.csr_array, device: torch.device | str = "cpu") -> "SparseMatrix":
        if max(matrix.nnz, *matrix.shape) > MOST_ENTRIES:
            raise UserError(
                f"A matrix of this graph has {matrix.nnz:,} entries, and the limit is {MOST_ENTRIES:,}. "
                "Use a smaller graph, or fewer features."
            )
        offsets, columns = (
            torch.as_tensor(array.astype(np.int32), device=device) for array in (matrix.indptr, matrix.indices)
        )
        return cls(Pattern(offsets, columns, matrix.shape), torch.as_tensor(matrix.data, device=device), constant=True)

    def with_values(self, values: Tensor, constant: bool = False) -> "SparseMatrix":
        return SparseMatrix(self.pattern, values, constant=constant)

    def to_dense(self) -> Tensor:
        places = self.pattern.rows, self.pattern.columns
        return self.values.new_zeros(self.pattern.shape).index_put_(places, self.values)

    @cached_property
    def transposed(self) -> "SparseMatrix":
        pattern, order = self.pattern.transposed
        return SparseMatrix(pattern, take(self.values.detach(), order), constant=self.constant)

    @cached_property
    def _dense(self) -> Tensor | None:
        cells = math.prod(self.pattern.shape)
        is_full = DENSE_FROM * cells < len(self.pattern.columns) and cells <= LARGEST_DENSE
        return self.to_dense() if is_full and self.values.device.type in DENSE_DEVICES else None

    @cached_property
    def _in_pieces(self) -> tuple["SparseMatrix", "SparseMatrix"] | None:
        if not self.pattern.cut:
            return None
        pieces, sums = self.pattern.cut
        return SparseMatrix(pieces, self.values), SparseMatrix(sums, self.values.new_ones(len(sums.columns)))

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.times(dense)

    def times(self, dense: Tensor, bias: Tensor | None = None) -> Tensor:
        """(rows, columns) @ (..., columns, width) + bias, with gradients for the values too."""
        if self.constant and self._dense is not None:  # one product for all replicates, side by side
            product = torch.tensordot(self._dense, dense, ([1], [-2])).movedim(0, -2).contiguous()
            return product if bias is None else product + bias
        if self.values.dim() >= dense.dim():
            dense = dense.expand(*self.values.shape[:-1], -1, -1)
        if not torch.is_grad_enabled():
            return self.multiply(dense, bias)
        return _SparseProduct.apply(self.values, dense, bias, self)

    def multiply(self, dense: Tensor, bias: Tensor | None = None) -> Tensor:
        *stack, inner, width = dense.shape
        count = math.prod(stack)
        if self.constant and self._suits_panels(inner, width) and (fused := fused_for(dense)):
            product = fused.product_in_panels(self.pattern, self.values, dense)
        elif self._in_pieces:
            pieces, sums = self._in_pieces
            product = sums.multiply(pieces.multiply(dense))
        elif count > self.pattern.at_once:
            product = torch.cat([matrix.multiply(part) for matrix, part in self._in_parts(dense)])
        else:
            offsets, columns = self.pattern.blocks(count)
            # A weighted embedding bag is a CSR product, and on a CPU well over twice as fast as `csr @ dense`.
            bags = columns, dense.detach().contiguous().view(-1, width), offsets
            weights = self._values_for(stack)
            product = F.embedding_bag(*bags, mode="sum", per_sample_weights=weights, include_last_offset=True)
        if stack:  # autograd would not let a user's class change a view in place
            product = product.view(*stack, -1, width)
        return product if bias is None else product.add_(bias)

    def _suits_panels(self, inner: int, width: int) -> bool:
        entries = len(self.pattern.columns)
        return any(width >= least and entries >= reads * inner for least, reads in PANEL_READS.items())

    def _values_for(self, stack: list[int]) -> Tensor:
        entries = math.prod(stack) * len(self.pattern.columns)
        if self._repeated is None or len(self._repeated) < entries:
            self._repeated = self.values.detach().expand(*stack, -1).flatten()
        return self._repeated if len(self._repeated) == entries else self._repeated[:entries]

    def _in_parts(self, dense: Tensor) -> list[tuple["SparseMatrix", Tensor]]:
        parts = dense.flatten(end_dim=-3).split(self.pattern.at_once)
        if self.values.dim() == 1:
            return [(self, part) for part in parts]
        values = self.values.expand(*dense.shape[:-2], -1).flatten(end_dim=-2).split(self.pattern.at_once)
        return list(zip(map(self.with_values, values), parts, strict=True))


NodeFeatures = Tensor | SparseMatrix


def node_features(x: np.ndarray | sp.csr_array, device: torch.device) -> NodeFeatures:
    """On a CPU, dense ones share the array's memory."""
    return torch.as_tensor(x, device=device) if isinstance(x, np.ndarray) else SparseMatrix.from_scipy(x, device)


def take(values: Tensor, positions: Tensor) -> Tensor:
    """`values[..., positions]`, by whichever kernel is fast for that many axes."""
    if values.dim() == 1:
        return values.index_select(0, positions)
    return values.gather(-1, positions.expand(*values.shape[:-1], -1))


class _SparseProduct(torch.autograd.Function):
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
    if math.prod(stack) > pattern.at_once:
        lefts, rights = (side.flatten(end_dim=-3).split(pattern.at_once) for side in (left, right))
        parts = [_sampled_product(pattern, *sides) for sides in zip(lefts, rights, strict=True)]
        return torch.cat(parts).view(*stack, -1)
    offsets, columns = pattern.blocks(math.prod(stack))
    left, right = left.contiguous().flatten(end_dim=-2), right.contiguous().flatten(end_dim=-2)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # "CSR support is in beta"
        zeros = torch.sparse_csr_tensor(
            offsets, columns, left.new_zeros(len(columns)), (len(left), len(right)), check_invariants=False
        )
        return torch.sparse.sampled_addmm(zeros, left, right.T).values().view(*stack, len(pattern.columns))
