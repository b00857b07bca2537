import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from hetero_bench.nn.accelerated.patterns import KnownEdges
from hetero_bench.nn.dropout import MaskSource
from hetero_bench.nn.sparse import SparseMatrix
from hetero_bench.nn.switch import fused_for

DENSE_PRODUCTS = ("linear", "matmul", "__matmul__", "mm", "bmm", "addmm", "einsum")
HOLDS_ROWS = "holds a row for each edge"
# On fewer elements than these, without a gradient and with one, torch's own dropout is quicker.
WORTH_A_MASK, WORTH_A_MASK_WITH_GRADIENT = 2**12, 2**15


class UnfitError(Exception):
    """The class did something after which only a training as written is sure to be right. The message says what."""


@dataclass
class SpeedNotes:
    """They tell the user which parts of a class were made faster, and which keep it slow."""

    faster: set[str] = field(default_factory=set)
    slow: set[str] = field(default_factory=set)


class State:
    def __init__(self, notes: SpeedNotes, thorough: bool) -> None:
        self.notes = notes
        self.thorough = thorough  # whether it replaces even what is too small to gain by it
        self.known = KnownEdges()
        self.in_pass, self.nodes = False, 0
        self.saving_hooks: Any = None  # those of the trainer, as the pass began
        self.slow_layers: set[int] = set()  # by id, those that were seen to need a row for each edge

    def applies_to(self, x: object) -> bool:
        """Rule out autocast, a compiler, `torch.func` and a checkpoint, whose second run is outside the pass."""
        return (
            self.in_pass
            and isinstance(x, Tensor)
            and not torch.compiler.is_compiling()
            and not torch.jit.is_tracing()
            and not torch._C._are_functorch_transforms_active()
            and not torch._C._is_any_autocast_enabled()
            and saving_hooks() == self.saving_hooks
        )

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        """The mask's seed comes from torch's generator, so a class that seeds that still gets the same mask twice."""
        least = WORTH_A_MASK_WITH_GRADIENT if x.requires_grad else WORTH_A_MASK
        if not x.is_cpu or x.numel() < least or not x.is_contiguous():
            return torch.dropout(x, rate, train=True)
        self.notes.faster.add("dropout")
        source = MaskSource([int(torch.randint(2**62, ()))])
        fused = fused_for(x)
        if fused and x.dim() == 2:
            return first_order(fused.Drop.apply(x, source.draw(x.shape, rate)))
        return source.apply(x, x.shape, rate)


class InBf16(TorchFunctionMode):
    """It lowers a class's dense products alone. Autocast would hand 16-bit numbers to the rest of its code."""

    def __init__(self) -> None:
        super().__init__()
        self.saving_hooks = saving_hooks()  # a checkpoint has others, and its second run is outside this mode

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_product = func.__name__ in DENSE_PRODUCTS and not kwargs and saving_hooks() == self.saving_hooks
        if is_product and all(is_plain(each) or isinstance(each, str | None) for each in args):
            return func(*(each.bfloat16() if is_plain(each) else each for each in args)).float()
        return func(*args, **(kwargs or {}))


def saving_hooks() -> Any:
    return torch._C._autograd._top_saved_tensors_default_hooks(False)


def is_plain(x: object) -> bool:
    return type(x) in (Tensor, nn.Parameter) and x.dtype is torch.float32 and x.layout is torch.strided  # type: ignore[attr-defined]


def product(matrix: SparseMatrix, dense: Tensor, bias: Tensor | None = None) -> Tensor:
    """`dense` may have a leading axis of heads. Values with a gradient then have it too."""
    values, pattern = matrix.values, matrix.pattern
    heads = math.prod(dense.shape[:-2])
    fused = fused_for(dense) if values.requires_grad and bias is None and heads <= pattern.at_once else None
    if not fused:
        return first_order(matrix.times(dense, bias))
    # This kernel finds the values' gradient several times faster. It gets a copy, as it would not notice an edit.
    offsets, columns = (indices.numpy().view(np.uint32) for indices in pattern.blocks(heads))
    rows = dense.clone(memory_format=torch.contiguous_format).flatten(end_dim=-2)
    return first_order(fused.Thinned(offsets[None], columns, values.flatten()).times(rows)).view(dense.shape)


def first_order(result: Tensor) -> Tensor:
    """Our products and kernels have no second derivative, and autograd would take it for zero."""
    if result.requires_grad:
        result.register_hook(_refuse_second_order)
    return result


def _refuse_second_order(_: Tensor) -> None:
    if torch.is_grad_enabled():
        raise UnfitError("it takes the gradient of a gradient")
