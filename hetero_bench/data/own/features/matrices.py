"""In a matrix, bags of words and embeddings stay as they are, and measurements go the way of a table's."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp

from hetero_bench.data.graph import SPARSE_DENSITY, SPARSE_WIDTH, Features, dense
from hetero_bench.data.own.formats.table import Column

LARGE, LARGE_COUNT, TINY = 10, 100, 0.01  # root mean squares
FEWEST_NODES = 40  # with fewer, whole numbers are not taken for codes


def off_scale(x: Features) -> np.ndarray:
    """Mark the columns to treat as a table's: the large ones of a wide matrix, and all or none of a narrow one."""
    with np.errstate(over="ignore"):
        sizes = np.sqrt((x * x).sum(axis=0) / x.shape[0])
    if x.shape[1] >= SPARSE_WIDTH:
        return sizes > (LARGE_COUNT if (x != 0).sum() <= SPARSE_DENSITY * x.shape[0] * x.shape[1] else LARGE)
    x = dense(x)
    is_whole, spread = ~(x % 1).any(axis=0), np.ptp(x, axis=0)
    has_codes = (is_whole & (spread > 1)).any() and not is_whole.all() and len(x) >= FEWEST_NODES
    has_tiny = ((sizes < TINY) & (spread > 0) & ~is_whole).any()
    return np.full(x.shape[1], (sizes > LARGE).any() or has_codes or has_tiny)


def column_means(x: Features) -> np.ndarray:
    gaps = (x != x).sum(axis=0)
    return filled(x, np.zeros(x.shape[1])).sum(axis=0, dtype=float) / np.maximum(x.shape[0] - gaps, 1)


def filled(x: Features, fill: np.ndarray) -> Features:
    if isinstance(x, np.ndarray):
        return np.where(np.isnan(x), fill.astype(x.dtype), x) if np.isnan(x).any() else x
    return sp.csr_array((np.where(np.isnan(x.data), fill[x.indices], x.data), x.indices, x.indptr), shape=x.shape)


def matrix_columns(path: Path, x: Features, positions: list[int]) -> list[Column]:
    columns = zip(positions, dense(x[:, positions]).T, strict=True)
    return [Column.of_numbers(path, f"feature_{position}", numbers) for position, numbers in columns]
