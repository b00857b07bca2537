"""Products of compressed rows and a dense matrix, a panel of columns at a time.

A panel is copied out first if it will be read often: then it stays in the cache, which rows that lie a power
of two apart do not. Each replicate has its own row of `offsets`, into `columns` and `values` that hold them all.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from hetero_bench.nn.kernels import empty, helper, kernel
from hetero_bench.nn.kernels.vectors import add_scaled, dot, load, store

NARROW, MIDDLING, WIDE = 8, 16, 64  # columns in a panel
READS_WORTH_A_COPY = 16  # of each dense row, on average
ROWS_IN_CACHE = 512


class Products(NamedTuple):
    """Dense widths must be a multiple of `lanes`. The gradients skip all but the `live` rows of `grad`."""

    lanes: int
    forward: Any
    for_dense: Any
    for_values: Any


def _compile(lanes: int) -> Products:
    @kernel
    def forward(offsets: Array, columns: Array, values: Array, dense: Array, bias: Array) -> Array:
        """matrix @ dense + bias."""
        rows, (_, inner, width) = offsets.shape[1] - 1, dense.shape
        out, panel = empty(len(offsets), rows, width), empty(1, inner, lanes)[0]
        for r in range(len(out)):
            starts, source, start_with, target = offsets[r], dense[r % len(dense)], bias[r % len(bias)], out[r]
            if width > lanes and starts[rows] - starts[0] >= READS_WORTH_A_COPY * inner:
                for left in range(0, width, lanes):
                    for k in range(inner):
                        store(panel, k, 0, load(source, k, left, lanes))
                    for i in range(rows):
                        total = load(start_with, 0, left, lanes)
                        for e in range(starts[i], starts[i + 1]):
                            total = add_scaled(total, values[e], load(panel, columns[e], 0, lanes))
                        store(target, i, left, total)
                continue
            for i in range(rows):
                for left in range(0, width, lanes):
                    total = load(start_with, 0, left, lanes)
                    for e in range(starts[i], starts[i + 1]):
                        total = add_scaled(total, values[e], load(source, columns[e], left, lanes))
                    store(target, i, left, total)
        return out

    @kernel
    def for_dense(offsets: Array, columns: Array, values: Array, grad: Array, live: Array, inner: int) -> Array:
        """matrix.T @ grad."""
        width, zeros = grad.shape[2], np.zeros((1, lanes), np.float32)
        out, panel = empty(len(grad), inner, width), empty(1, ROWS_IN_CACHE, lanes)[0]
        for r in range(len(grad)):
            source, target, rows = grad[r], out[r], np.flatnonzero(live[r])
            if lanes == NARROW:  # transposing would cost more than the product
                target[:] = 0
                for i in rows:
                    for left in range(0, width, lanes):
                        row = load(source, i, left, lanes)
                        for e in range(offsets[r, i], offsets[r, i + 1]):
                            total = load(target, columns[e], left, lanes)
                            store(target, columns[e], left, add_scaled(total, values[e], row))
            elif len(rows) <= ROWS_IN_CACHE or offsets[r, -1] - offsets[r, 0] < 4 * READS_WORTH_A_COPY * inner:
                starts, where, what = _transpose(offsets[r], columns, values, rows, inner)
                for k in range(inner):
                    for left in range(0, width, lanes):
                        total = load(zeros, 0, 0, lanes)
                        for e in range(starts[k], starts[k + 1]):
                            total = add_scaled(total, what[e], load(source, rows[where[e]], left, lanes))
                        store(target, k, left, total)
            else:
                target[:] = 0
                for first in range(0, len(rows), ROWS_IN_CACHE):
                    chunk = rows[first : first + ROWS_IN_CACHE]
                    starts, where, what = _transpose(offsets[r], columns, values, chunk, inner)
                    for left in range(0, width, lanes):
                        for place in range(len(chunk)):
                            store(panel, place, 0, load(source, chunk[place], left, lanes))
                        for k in range(inner):
                            total = load(target, k, left, lanes)
                            for e in range(starts[k], starts[k + 1]):
                                total = add_scaled(total, what[e], load(panel, where[e], 0, lanes))
                            store(target, k, left, total)
        return out

    @kernel
    def for_values(offsets: Array, columns: Array, dense: Array, grad: Array, live: Array) -> Array:
        """grad @ dense.T, at the matrix's entries only."""
        _, inner, width = dense.shape
        out, panel = np.zeros(len(columns), np.float32), empty(1, inner, lanes)[0]
        for r in range(len(grad)):
            source, incoming, rows = dense[r % len(dense)], grad[r], np.flatnonzero(live[r])
            for left in range(0, width, lanes):
                for k in range(inner):
                    store(panel, k, 0, load(source, k, left, lanes))
                for i in rows:
                    row = load(incoming, i, left, lanes)
                    for e in range(offsets[r, i], offsets[r, i + 1]):
                        out[e] += dot(row, load(panel, columns[e], 0, lanes))
        return out

    return Products(lanes, forward, for_dense, for_values)


@kernel
def live_rows(grad: Array) -> Array:
    """Mark the rows that are not all zero. A node that no training node reads has no gradient."""
    live = np.zeros(grad.shape[:2], np.bool_)
    for r in range(len(grad)):
        for i in range(grad.shape[1]):
            found = grad[r, i, 0] != 0
            if not found:
                for j in range(grad.shape[2]):
                    found |= grad[r, i, j] != 0
            live[r, i] = found
    return live


@helper
def _transpose(offsets: Array, columns: Array, values: Array, rows: Array, width: int) -> tuple[Array, Array, Array]:
    """Compress some rows by column, into offsets, places in `rows`, and values."""
    starts = np.zeros(width + 2, np.uint32)
    for row in rows:
        for e in range(offsets[row], offsets[row + 1]):
            starts[columns[e] + 2] += 1
    for k in range(width):
        starts[k + 2] += starts[k + 1]
    where, what = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32)
    for place, row in enumerate(rows):
        for e in range(offsets[row], offsets[row + 1]):
            to = starts[columns[e] + 1]
            starts[columns[e] + 1] += 1
            where[to], what[to] = place, values[e]
    return starts, where, what


_PRODUCTS = {lanes: _compile(lanes) for lanes in (NARROW, MIDDLING, WIDE)}


def for_width(width: int) -> Products:
    if width <= 3 * NARROW:
        return _PRODUCTS[NARROW]
    return _PRODUCTS[MIDDLING if width <= 3 * MIDDLING else WIDE]
