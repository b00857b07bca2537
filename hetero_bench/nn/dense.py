"""Dense products, by the library that is fastest on this processor.

Only the processor and one replicate's shape choose, so results repeat, and a row rounds alike in any stack.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

# In multiplications. oneDNN costs more a call, and compiles for each new shape, such as a batch's.
WORTH_A_CALL, WORTH_COMPILING = 2**22, 2**27
SMALL_FACTOR = 2**10  # numbers. With no more, the product only waits for memory


class Mode:
    bf16 = shapes_vary = False


@contextmanager
def products_in(precision: str, shapes_vary: bool = False) -> Iterator[None]:
    before = Mode.bf16, Mode.shapes_vary
    Mode.bf16, Mode.shapes_vary = precision == "bf16", shapes_vary
    try:
        yield
    finally:
        Mode.bf16, Mode.shapes_vary = before


@cache
def processor_words() -> frozenset[str]:
    """Return the make and the features of the first core, where Linux tells them."""
    with suppress(OSError), Path("/proc/cpuinfo").open(encoding="utf-8") as file:
        return frozenset(file.read(2**13).split())
    return frozenset()


@cache
def prefers_onednn() -> bool:
    """Torch's `@` calls MKL, which uses half of the vector width on an AMD processor, and all of it on Intel's."""
    if "AuthenticAMD" in processor_words() and torch.backends.cpu.get_cpu_capability() == "AVX512":
        with suppress(AttributeError, RuntimeError):  # the operator is private, and not in every build
            return "Tensor X, Tensor W, Tensor? B, str attr" in str(torch.ops.mkldnn._linear_pointwise.default._schema)
    return False


def suits_onednn(left: Tensor, right: Tensor) -> bool:
    sides = left.size(-2), right.size(-2), right.size(-1)
    work = sides[0] * sides[1] * sides[2]
    is_large = work >= (WORTH_COMPILING if Mode.shapes_vary else WORTH_A_CALL) and work > SMALL_FACTOR * max(sides)
    return is_large and left.is_cpu and left.dtype is right.dtype is torch.float32 and prefers_onednn()


def product(x: Tensor, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return x @ matrix + bias."""
    if Mode.bf16 and x.dtype is matrix.dtype is torch.float32:
        out = product(x.bfloat16(), matrix.bfloat16()).float()
    elif suits_onednn(x, matrix) or (x.is_cpu and x.dtype is matrix.dtype is torch.bfloat16):
        out = _one_by_one(x, matrix)
    elif matrix.dim() > 2 and matrix.mT.is_contiguous():
        out = _Product.apply(x, matrix)
        return out if bias is None else out + bias  # it may be a view, which autograd would not let change
    else:
        out = matmul(x, matrix)
    return out if bias is None else out.add_(bias)


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """left @ right. On a GPU, torch 2.13 gives a batch of outer products to Triton, which needs a C compiler."""
    return left * right if left.shape[-1] == 1 else left @ right


def _one_by_one(x: Tensor, matrix: Tensor) -> Tensor:
    if matrix.dim() == x.dim() == 2:
        return _Product.apply(x, matrix)
    stack = max(x.shape[:-2], matrix.shape[:-2], key=len)
    return torch.stack([*map(_one_by_one, x.expand(*stack, -1, -1), matrix.expand(*stack, -1, -1))])


class _Product(torch.autograd.Function):
    """The matrix's gradient gets its layout. For a stack, autograd would take the slow one, or an outer product."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: Tensor) -> Tensor:
        ctx.save_for_backward(x, matrix)
        return _multiply(x, matrix)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor]:
        x, matrix = ctx.saved_tensors
        for_matrix = _multiply(grad.mT, x).mT if matrix.mT.is_contiguous() else _multiply(x.mT, grad)
        return _multiply(grad, matrix.mT) if ctx.needs_input_grad[0] else None, for_matrix


def _multiply(left: Tensor, right: Tensor) -> Tensor:
    if torch.is_grad_enabled() or not suits_onednn(left, right):  # the operator has no gradient of its own
        return matmul(left, right)
    if left.T.is_contiguous():  # oneDNN needs a copy, and a shuffle of channels transposes four times as fast
        channels = left.T.view(1, 1, 1, -1).permute(0, 3, 1, 2)
        left = torch.native_channel_shuffle(channels, left.shape[1]).view(left.shape)
    weight = right.T if right.T.is_contiguous() else right.contiguous().T
    return torch.ops.mkldnn._linear_pointwise(left, weight, None, "none", [], "")
