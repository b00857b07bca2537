"""Steps that treat each node on its own, done while its row is in the cache."""

import numpy as np
from numpy import ndarray as Array

from hetero_bench.nn.kernels import empty, kernel

ZERO, ONE, TINY = np.float32(0), np.float32(1), np.float32(1e-24)


@kernel
def unit_length(x: Array) -> tuple[Array, Array]:
    unit, scales = empty(*x.shape), empty(len(x), x.shape[1], 1)
    for r in range(len(x)):
        for i in range(x.shape[1]):
            square = ZERO
            for j in range(x.shape[2]):
                square += x[r, i, j] * x[r, i, j]
            scales[r, i, 0] = scale = np.sqrt(square) / (TINY if square < TINY else square)
            for j in range(x.shape[2]):
                unit[r, i, j] = x[r, i, j] * scale
    return unit, scales


@kernel
def unit_length_backward(grad: Array, unit: Array, scales: Array) -> Array:
    out = empty(*grad.shape)
    for r in range(len(grad)):
        for i in range(grad.shape[1]):
            along, scale = ZERO, scales[r, i, 0]
            for j in range(grad.shape[2]):
                along += grad[r, i, j] * unit[r, i, j]
            for j in range(grad.shape[2]):
                out[r, i, j] = (grad[r, i, j] - along * unit[r, i, j]) * scale
    return out


@kernel
def gate(own: Array, other: Array, weight: Array, bias: Array) -> tuple[Array, Array]:
    replicates, rows, width = own.shape
    mixed, alphas = empty(*own.shape), empty(replicates, rows, 1)
    for r in range(replicates):
        own_weight, other_weight = weight[r, 0, :width], weight[r, 0, width:]
        for i in range(rows):
            logit = bias[r, 0, 0]
            for j in range(width):
                logit += own[r, i, j] * own_weight[j] + other[r, i, j] * other_weight[j]
            alphas[r, i, 0] = alpha = ONE / (ONE + np.exp(-logit))
            for j in range(width):
                mixed[r, i, j] = own[r, i, j] + alpha * (other[r, i, j] - own[r, i, j])
    return mixed, alphas


@kernel
def gate_backward(grad: Array, own: Array, other: Array, weight: Array, alphas: Array) -> tuple[Array, ...]:
    replicates, rows, width = own.shape
    for_own, for_other = empty(*own.shape), empty(*own.shape)
    for_weight, for_bias = empty(*weight.shape), empty(replicates, 1, 1)
    for_weight[:], for_bias[:] = 0, 0
    for r in range(replicates):
        own_weight, other_weight = weight[r, 0, :width], weight[r, 0, width:]
        for_own_weight, for_other_weight = for_weight[r, 0, :width], for_weight[r, 0, width:]
        for i in range(rows):
            for_logit, alpha = ZERO, alphas[r, i, 0]
            for j in range(width):
                for_logit += grad[r, i, j] * (other[r, i, j] - own[r, i, j])
            for_logit *= alpha * (ONE - alpha)
            for_bias[r, 0, 0] += for_logit
            # One loop an output: with more, the compiler cannot rule out that they overlap, and will not vectorise.
            for j in range(width):
                for_own[r, i, j] = grad[r, i, j] * (ONE - alpha) + for_logit * own_weight[j]
            for j in range(width):
                for_other[r, i, j] = grad[r, i, j] * alpha + for_logit * other_weight[j]
            for j in range(width):
                for_own_weight[j] += for_logit * own[r, i, j]
            for j in range(width):
                for_other_weight[j] += for_logit * other[r, i, j]
    return for_own, for_other, for_weight, for_bias
