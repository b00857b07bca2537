"""GAT's edge weights, from two numbers a node: its score as the reader, and as the one that is read."""

import numpy as np
from numpy import ndarray as Array

from hetero_bench.nn.kernels import empty, kernel

ZERO, ONE, LOWEST = np.float32(0), np.float32(1), np.float32(-np.inf)


@kernel
def shifted_scores(offsets: Array, columns: Array, scores: Array, slope: float) -> Array:
    """Return each edge's LeakyReLU score, less the largest in its row. The caller's `exp` is the faster one."""
    out = empty(len(scores), 1, len(columns))
    for r in range(len(scores)):
        for i in range(len(offsets) - 1):
            largest = LOWEST
            for e in range(offsets[i], offsets[i + 1]):
                score = scores[r, i, 0] + scores[r, columns[e], 1]
                out[r, 0, e] = score = max(score, slope * score)
                largest = max(largest, score)
            for e in range(offsets[i], offsets[i + 1]):
                out[r, 0, e] -= largest
    return out


@kernel
def normalize(offsets: Array, weights: Array) -> None:
    for r in range(len(weights)):
        for i in range(len(offsets) - 1):
            total = ZERO
            for e in range(offsets[i], offsets[i + 1]):
                total += weights[r, 0, e]
            scale = ONE / total
            for e in range(offsets[i], offsets[i + 1]):
                weights[r, 0, e] *= scale


@kernel
def backward(offsets: Array, columns: Array, scores: Array, slope: float, weights: Array, grad: Array) -> Array:
    out = empty(*scores.shape)
    out[:] = 0
    for r in range(len(scores)):
        for i in range(len(offsets) - 1):
            mean = for_reader = ZERO
            for e in range(offsets[i], offsets[i + 1]):
                mean += weights[r, 0, e] * grad[r, 0, e]
            for e in range(offsets[i], offsets[i + 1]):
                rising = np.float32(scores[r, i, 0] + scores[r, columns[e], 1] > 0)
                for_score = weights[r, 0, e] * (grad[r, 0, e] - mean) * (slope + rising * (ONE - slope))
                for_reader += for_score
                out[r, columns[e], 1] += for_score
            out[r, i, 0] = for_reader
    return out
