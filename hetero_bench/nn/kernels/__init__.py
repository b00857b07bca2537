"""Numba kernels on float32 arrays of shape (replicates, rows, width). `nn.fused` joins them to autograd.

An array that all replicates share has a first axis of length 1. Numba brings its own compiler, and keeps what
it compiled for the next run.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

# Sums may be reordered and fused. Unlike `fastmath=True`, this keeps NaN and infinity, which mark divergence.
OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(cache=True, **OPTIONS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written to
        return numba.njit(**OPTIONS)(function)


@kernel
def empty(replicates: int, rows: int, width: int) -> np.ndarray:
    """Starts on a cache line, as torch's tensors do: the rounding of a BLAS product can depend on that."""
    size = replicates * rows * width
    room = np.empty(size + 16, np.float32)
    skip = np.intp(64 - room.ctypes.data % 64) // 4
    return room[skip : skip + size].reshape(replicates, rows, width)
