"""Whether the blocks run as fused kernels or as plain torch. Both compute the same, up to rounding."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

_fused: Any = None


@contextmanager
def using_kernels(wanted: bool = True) -> Iterator[None]:
    """Numba is imported only here, so that the plain path runs without it."""
    global _fused
    before, _fused = _fused, import_module("hetero_bench.nn.fused") if wanted else None
    try:
        yield
    finally:
        _fused = before


def fused_for(x: Tensor) -> Any:
    """Return the module `nn.fused` if its kernels are in use and take this tensor, else None."""
    return _fused if x.is_cpu and x.dtype is torch.float32 else None
