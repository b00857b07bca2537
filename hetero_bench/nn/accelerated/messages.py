"""Any `MessagePassing` that sums or averages its neighbours' rows, each times a number, as one sparse product."""

import math
from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing
from torch_geometric.nn.aggr import MeanAggregation, SumAggregation

from hetero_bench.nn.accelerated.features import NeighborSum, is_sparse
from hetero_bench.nn.accelerated.lazy import Lazy, true_values
from hetero_bench.nn.accelerated.patterns import EdgeList
from hetero_bench.nn.accelerated.state import HOLDS_ROWS, State, is_plain, product
from hetero_bench.nn.sparse import SparseMatrix

WORTH_A_PRODUCT = 2**16  # numbers in the rows of all edges. PyG's own way is quicker on fewer


class Gathered(Lazy):
    """It stands for `scale * x[read]`, where x has shape (nodes, width) or (nodes, heads, width)."""

    layer: MessagePassing
    x: Tensor
    read: Tensor
    scale: Tensor | None

    @classmethod
    def of(cls, state: State, layer: MessagePassing, x: Tensor, read: Tensor, scale: Tensor | None = None) -> Self:
        sources = [read, *(tensor for tensor in (x, scale) if tensor is not None and not isinstance(tensor, Lazy))]
        self = cls._blank(state, (len(read), *x.shape[1:]), x, sources)
        self.layer, self.x, self.read, self.scale = layer, x, read, scale
        return self

    def _compute(self, asker: str) -> Tensor:
        self.state.slow_layers.add(id(self.layer))
        self.state.notes.slow.add(f"{type(self.layer).__name__} {HOLDS_ROWS}")
        x = self.x.matrix.to_dense() if isinstance(self.x, Lazy) else self.x  # type: ignore[attr-defined]
        rows = x.index_select(0, self.read)
        return rows if self.scale is None else self.scale * rows

    def _shortcut(self, name: str, args: Any, kwargs: dict[str, Any]) -> Tensor | None:
        if name not in ("mul", "__mul__", "__rmul__") or len(args) != 2 or kwargs:
            return None
        factor = args[1] if args[0] is self else args[0]
        if not is_plain(factor) or factor.shape != (*self.shape[:-1], 1):
            return None
        scale = factor if self.scale is None else self.scale * factor
        return Gathered.of(self.state, self.layer, self.x, self.read, scale)


def gather(state: State, as_written: Callable[..., Tensor], layer: MessagePassing, src: Any, index: Any) -> Tensor:
    """Stand in for `MessagePassing._index_select`."""
    if id(layer) in state.slow_layers or type(index) is not Tensor or not isinstance(src, Tensor):
        return as_written(layer, src, index)
    x = src.clone() if is_sparse(src) and state.applies_to(src) else true_values(src, type(layer).__name__)
    if not isinstance(x, Lazy):
        has_rows = is_plain(x) and x.dim() in (2, 3) and x.shape[-1] > 1
        if not has_rows or not (state.thorough or index.numel() * math.prod(x.shape[1:]) >= WORTH_A_PRODUCT):
            return as_written(layer, src, index)
    if not state.applies_to(x) or not _reads_rows(layer, x):
        return as_written(layer, src, index)
    return Gathered.of(state, layer, x, index)


def aggregate(
    state: State,
    as_written: Callable[..., Tensor],
    layer: MessagePassing,
    inputs: Any,
    index: Any,
    *args: Any,
    **more: Any,
) -> Tensor:
    """Stand in for `MessagePassing.aggregate`."""
    if isinstance(inputs, Gathered) and inputs.is_intact and state.applies_to(inputs) and is_linear(layer):
        x, nodes = inputs.x, len(inputs.x)
        is_square = not args and more.get("ptr") is None and more.get("dim_size") == nodes
        is_usual = is_square and _reads_rows(layer, x) and id(layer) not in state.slow_layers
        if is_usual and (edges := state.known.find(inputs.read, index, nodes)):
            state.notes.faster.add(type(layer).__name__)
            weights = None if inputs.scale is None else inputs.scale.squeeze(-1).movedim(0, -1)
            matrix = matrix_of(state, layer, edges, weights)
            if isinstance(x, Lazy):
                return NeighborSum.of(state, x, [matrix])
            return product(matrix, x) if x.dim() == 2 else by_head(matrix, x)
    return as_written(layer, true_values(inputs, "aggregate"), index, *args, **more)


def is_linear(layer: MessagePassing) -> bool:
    aggregation = layer.aggr_module
    return type(aggregation) in (SumAggregation, MeanAggregation) and not is_hooked(aggregation)


def matrix_of(state: State, layer: MessagePassing, edges: EdgeList, weights: Tensor | None) -> SparseMatrix:
    mean = type(layer.aggr_module) is MeanAggregation
    return state.known.matrix(edges, weights, mean, lambda: edges.matrix(weights, mean))


def by_head(matrix: SparseMatrix, x: Tensor) -> Tensor:
    """x has shape (nodes, heads, width), and each head may have its own values in the matrix."""
    return product(matrix, x.transpose(0, 1)).transpose(0, 1).clone(memory_format=torch.contiguous_format)


def _reads_rows(layer: MessagePassing, x: Tensor) -> bool:
    return layer.node_dim in (0, -x.dim())


def is_hooked(module: torch.nn.Module) -> bool:
    everywhere = torch.nn.modules.module._has_any_global_hook()
    own = module._forward_hooks or module._forward_pre_hooks or module._backward_hooks or module._backward_pre_hooks
    return bool(everywhere or own or "forward" in vars(module))
