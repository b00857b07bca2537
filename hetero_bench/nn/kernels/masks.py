"""Dropout. Replicate r keeps an element if its random word is at least `least[r]`, and multiplies it by `scales[r]`."""

import numpy as np
from numpy import ndarray as Array

from hetero_bench.nn.kernels import empty, helper, kernel

ZERO = np.float32(0)


@kernel
def drop(x: Array, words: Array, least: Array, scales: Array) -> Array:
    """This is its own gradient too."""
    out = empty(len(words), x.shape[1], x.shape[2])
    for r in range(len(out)):
        source, chances, target = x[r % len(x)].ravel(), words[r], out[r].ravel()
        dropped, scale = least[r], scales[r]
        for i in range(len(target)):
            target[i] = source[i] * (scale if chances[i] >= dropped else ZERO)
    return out


@kernel
def thin_sparse(
    offsets: Array, columns: Array, values: Array, wanted: Array, words: Array, least: Array, scales: Array
) -> tuple[Array, Array, Array]:
    starts, where, what = _room(len(words), len(offsets) - 1, words.size)
    count = np.uint64(0)
    for r in range(len(words)):
        starts[r, 0] = count
        chances, dropped, scale = words[r], least[r], scales[r]
        for i in range(len(offsets) - 1):
            if wanted[r, i]:
                for e in range(offsets[i], offsets[i + 1]):
                    where[count], what[count] = columns[e], values[e] * scale
                    count += np.uint64(chances[e] >= dropped)  # a branch would be guessed wrong half of the time
            starts[r, i + 1] = count
    return starts, where[:count], what[:count]


@kernel
def thin_rectified(x: Array, wanted: Array, words: Array, least: Array, scales: Array) -> tuple[Array, Array, Array]:
    _, rows, width = x.shape
    starts, where, what = _room(len(words), rows, words.size)
    count, kept = np.uint64(0), np.empty(width, np.uint8)
    for r in range(len(words)):
        starts[r, 0] = count
        source, dropped, scale = x[r % len(x)], least[r], scales[r]
        for i in range(rows):
            if wanted[r, i]:
                first, chances = count, words[r, i * width : (i + 1) * width]
                for j in range(width):  # as one loop, these three take six times as long
                    kept[j] = (not source[i, j] <= 0) & (chances[j] >= dropped)  # NaN is kept
                for j in range(width):
                    where[count] = j
                    count += kept[j]
                for e in range(first, count):
                    what[e] = source[i, where[e]] * scale
            starts[r, i + 1] = count
    return starts, where[:count], what[:count]


@kernel
def spread(offsets: Array, columns: Array, values: Array, scales: Array, width: int) -> Array:
    out = empty(len(offsets), offsets.shape[1] - 1, width)
    for r in range(len(out)):
        scale = scales[r]
        for i in range(out.shape[1]):
            for j in range(width):
                out[r, i, j] = 0
            for e in range(offsets[r, i], offsets[r, i + 1]):
                out[r, i, columns[e]] = values[e] * scale
    return out


@helper
def _room(replicates: int, rows: int, entries: int) -> tuple[Array, Array, Array]:
    return np.empty((replicates, rows + 1), np.uint32), np.empty(entries, np.uint32), np.empty(entries, np.float32)
