"""Dropout whose masks, on a CPU, come from one random stream a replicate."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from hetero_bench.nn.sparse import SparseMatrix
from hetero_bench.nn.switch import fused_for

WORDS = 2**16
# After a ReLU, which zeroes about half, this much dropout leaves few enough values for a sparse product to win.
THINNING_RATE, THINNING_WIDTH = 0.2, 128


class Draw(NamedTuple):
    """Random 16-bit words. They are five times cheaper than Bernoulli draws, and round the rate to 1/65536."""

    words: np.ndarray  # (replicates, elements)
    dropped: np.uint16  # the least word that keeps its element
    scale: np.float32  # of the kept ones


class MaskSource:
    """Draws the masks of a stack of shape `(len(seeds),)`, or `()` for one seed.

    With `on_device` they come from torch's generator, which a replayed CUDA graph advances by itself.
    `focus`, of shape (replicates, nodes), marks the only rows that matter: the others may be dropped whole.
    """

    def __init__(self, seeds: Sequence[int], on_device: bool = False) -> None:
        self.streams, self.on_device = [np.random.SFC64(seed) for seed in seeds], on_device
        self.stack = (len(seeds),) if len(seeds) > 1 else ()
        self.focus: np.ndarray | None = None

    def rows(self, nodes: int) -> np.ndarray:
        return np.ones((len(self.streams), nodes), dtype=bool) if self.focus is None else self.focus

    def draw(self, shape: Sequence[int], rate: float) -> Draw:
        size, dropped = math.prod(shape), min(round(rate * WORDS), WORDS - 1)
        if rate == 0:
            words = np.zeros((len(self.streams), size), np.uint16)
        else:
            rows = [stream.random_raw((size + 3) // 4).view(np.uint16)[None, :size] for stream in self.streams]
            words = np.concatenate(rows) if self.stack else rows[0]
        return Draw(words, np.uint16(dropped), np.float32(WORDS / (WORDS - dropped)))

    def apply(self, x: Tensor, shape: Sequence[int], rate: float) -> Tensor:
        """Each replicate's own dropout of x, whose last axes are `shape`."""
        if self.on_device or not x.is_cpu:
            return torch.dropout(x.expand(*self.stack, *shape), rate, train=True)
        words, dropped, scale = self.draw(shape, rate)
        mask = torch.from_numpy((words >= dropped).view(np.uint8)).to(x.dtype).mul_(float(scale))
        return x * mask.view(*self.stack, *shape)


class Dropout(nn.Module):
    """On a sparse input only the stored values are dropped, and the result is fit only for a `Linear`."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.source = MaskSource([torch.initial_seed()])  # the trainer puts the replicates' own in its place

    @property
    def current_rate(self) -> float:
        return self.rate if self.training else 0

    def forward(self, x: Tensor | SparseMatrix) -> Any:
        rate, source = self.current_rate, self.source
        if isinstance(x, SparseMatrix):
            if (rate or source.focus is not None) and (fused := fused_for(x.values)):
                return fused.Thinned.of_sparse(x, source.rows(x.pattern.shape[0]), source.draw(x.values.shape, rate))
            return self.entries(x)
        if rate and (fused := fused_for(x)):
            return fused.Drop.apply(x, source.draw(x.shape[-2:], rate))
        return source.apply(x, x.shape[-2:], rate) if rate else x

    def entries(self, matrix: SparseMatrix) -> SparseMatrix:
        """Dropout that leaves a `SparseMatrix`, with gradients for its values."""
        if not self.current_rate:
            return matrix
        return matrix.with_values(self.source.apply(matrix.values, matrix.values.shape[-1:], self.rate))


class ReluDropout(Dropout):
    """drop(ReLU(x)). The result may be sparse, and is fit only for a `Linear`."""

    def forward(self, x: Tensor) -> Any:  # type: ignore[override]
        rate, source = self.current_rate, self.source
        thin = x.shape[-1] >= THINNING_WIDTH and (rate >= THINNING_RATE or source.focus is not None)
        if thin and (fused := fused_for(x)):
            return fused.Thinned.of_rectified(x, source.rows(x.shape[-2]), source.draw(x.shape[-2:], rate))
        return super().forward(x.relu())
