"""Dropout whose masks, on a CPU, come from one random stream a replicate."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from hetero_bench.nn.sparse import NodeFeatures, SparseMatrix

WORDS = 2**16


class MaskSource:
    """Draws the masks of a stack of shape `(len(seeds),)`, or `()` for one seed."""

    def __init__(self, seeds: Sequence[int]) -> None:
        self.streams = [np.random.SFC64(seed) for seed in seeds]
        self.stack = (len(seeds),) if len(seeds) > 1 else ()

    def draw(self, shape: Sequence[int], rate: float, like: Tensor) -> Tensor:
        """A mask of shape (*stack, *shape): 0 with probability `rate`, else scaled to a mean of 1."""
        if like.device.type != "cpu":
            return like.new_empty(*self.stack, *shape).bernoulli_(1 - rate).div_(1 - rate)
        # Raw 16-bit words are five times cheaper than torch's Bernoulli draws, and round the rate to 1/65536.
        size, dropped = math.prod(shape), min(round(rate * WORDS), WORDS - 1)
        keep = np.empty((len(self.streams), size), dtype=bool)
        for row, stream in zip(keep, self.streams, strict=True):
            np.greater_equal(stream.random_raw((size + 3) // 4).view(np.uint16)[:size], dropped, out=row)
        mask = torch.from_numpy(keep.view(np.uint8)).to(like.dtype).mul_(WORDS / (WORDS - dropped))
        return mask.view(*self.stack, *shape)


class Dropout(nn.Module):
    """On a sparse input only the stored values are dropped: the zeros would stay zero anyway."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.source = MaskSource([torch.initial_seed()])  # the trainer puts the replicates' own in its place

    def forward(self, x: NodeFeatures) -> NodeFeatures:
        if not self.training or self.rate == 0:
            return x
        if isinstance(x, SparseMatrix):
            return x.with_values(x.values * self.source.draw(x.values.shape[-1:], self.rate, x.values))
        return x * self.source.draw(x.shape[-2:], self.rate, x)
