"""Numba kernels on float32 arrays of shape (replicates, rows, width). `nn.fused` joins them to autograd.

An array that all replicates share has a first axis of length 1. Numba brings its own compiler, and keeps what
it compiled for the next run.
"""

import zlib
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba.core.codegen import get_host_cpu_features

# Sums may be reordered and fused. Unlike `fastmath=True`, this keeps NaN and infinity, which mark divergence.
OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
PROCESSOR = zlib.crc32(get_host_cpu_name().encode() + get_host_cpu_features().encode())


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, always with the same types.

    Numba numbers the cached versions of one name without a lock, so processes that compile different ones at once
    could later load each other's. Each version therefore gets a name of its own: by processor, and by closure.
    """
    variant = [PROCESSOR, *(cell.cell_contents for cell in function.__closure__ or ())]
    function.__qualname__ += "".join(f"_{part}" for part in variant)
    try:
        return numba.njit(cache=True, **OPTIONS)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written to
        return helper(function)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. It is cached as part of them."""
    return numba.njit(**OPTIONS)(function)


@helper
def empty(replicates: int, rows: int, width: int) -> np.ndarray:
    """The array starts on a cache line, as torch's tensors do: the rounding of a BLAS product can depend on that."""
    size = replicates * rows * width
    room = np.empty(size + 16, np.float32)
    skip = np.intp(64 - room.ctypes.data % 64) // 4
    return room[skip : skip + size].reshape(replicates, rows, width)
