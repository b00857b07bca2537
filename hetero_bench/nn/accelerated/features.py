"""Sparse features, and sums over neighbours, as tensors that a linear layer can use without their dense values."""

from collections.abc import Sequence
from typing import Any, Self

from torch import Tensor

from hetero_bench.nn.accelerated.lazy import Lazy
from hetero_bench.nn.accelerated.state import State, is_plain, product
from hetero_bench.nn.sparse import SparseMatrix

PRODUCTS = ("matmul", "__matmul__", "mm", "spmm")


class Projectable(Lazy):
    width: int

    def _times(self, matrix: Tensor, bias: Tensor | None) -> Tensor:
        raise NotImplementedError

    def _shortcut(self, name: str, args: Any, kwargs: dict[str, Any]) -> Tensor | None:
        if args[0] is not self or len(args) < 2 or not (is_plain(args[1]) and args[1].dim() == 2):
            return None
        if name == "linear" and kwargs.keys() <= {"bias"}:
            matrix, bias = args[1].T, args[2] if len(args) > 2 else kwargs.get("bias")
        elif name in PRODUCTS and len(args) == 2 and not kwargs:
            matrix, bias = args[1], None
        else:
            return None
        fits = matrix.shape[0] == self.width and (bias is None or (is_plain(bias) and bias.dim() == 1))
        return self._times(matrix, bias) if fits and matrix.numel() else None


class Features(Projectable):
    matrix: SparseMatrix

    @classmethod
    def of(cls, state: State, matrix: SparseMatrix) -> Self:
        self = cls._blank(state, matrix.pattern.shape, matrix.values)
        self.matrix, self.width = matrix, matrix.pattern.shape[1]
        return self

    def _compute(self, asker: str) -> Tensor:
        self.state.notes.slow.add(f"{asker} needs the sparse features as a dense matrix")
        return self.matrix.to_dense()

    def _times(self, matrix: Tensor, bias: Tensor | None) -> Tensor:
        return _projected(self.state, self.matrix, matrix, bias)

    def _shortcut(self, name: str, args: Any, kwargs: dict[str, Any]) -> Tensor | None:
        if args[0] is not self:
            return None
        if name == "clone" and len(args) == 1 and not kwargs:
            return Features.of(self.state, self.matrix)
        if name == "dropout" and kwargs.keys() == {"p", "training", "inplace"}:  # as F.dropout passes them on
            return self._dropout(**kwargs)
        if name in ("float", "contiguous", "to"):
            targets = *args[1:], *(value for key, value in kwargs.items() if key != "non_blocking")
            changes_nothing = all(value in (self.device, self.dtype, str(self.device)) for value in targets)
            return self if changes_nothing else None
        return super()._shortcut(name, args, kwargs)

    def _dropout(self, p: Any, training: bool, inplace: bool) -> Tensor | None:
        """A zero stays zero whether it is dropped or not, so only the stored values need a mask."""
        if not isinstance(p, int | float) or not 0 <= p < 1:
            return None
        if not training or p == 0:
            return self
        if inplace:
            return None
        self.state.notes.faster.add("dropout")
        return Features.of(self.state, self.matrix.with_values(self.state.dropout(self.matrix.values, p)))


class NeighborSum(Projectable):
    """It applies `hops` in turn to sparse features, and adds `own` times those. A linear layer can go first."""

    x: SparseMatrix
    hops: Sequence[SparseMatrix]
    own: Tensor | None

    @classmethod
    def of(cls, state: State, x: Any, hops: Sequence[SparseMatrix], own: Tensor | None = None) -> Self:
        """`is_sparse(x)` must hold."""
        self = cls._blank(state, x.matrix.pattern.shape, x.matrix.values, sources=[hops[0].values])
        self.x, self.width, self.hops, self.own = x.matrix, x.width, hops, own
        return self

    def _compute(self, asker: str) -> Tensor:
        self.state.notes.slow.add(f"{asker} needs the neighbours' sparse features as a dense matrix")
        return spread(self.x.to_dense(), self.hops, self.own)

    def _times(self, matrix: Tensor, bias: Tensor | None) -> Tensor:
        return spread(_projected(self.state, self.x, matrix, None), self.hops, self.own, bias)


def spread(x: Tensor, hops: Sequence[SparseMatrix], own: Tensor | None = None, bias: Tensor | None = None) -> Tensor:
    total = x
    for hop in hops[:-1]:
        total = product(hop, total)
    total = product(hops[-1], total, bias)
    return total if own is None else total + own * x


def is_sparse(x: object) -> bool:
    return isinstance(x, Features) and x.is_intact


def _projected(state: State, x: SparseMatrix, matrix: Tensor, bias: Tensor | None) -> Tensor:
    state.notes.faster.add("linear layers on the sparse features")
    return product(x, matrix, bias)
