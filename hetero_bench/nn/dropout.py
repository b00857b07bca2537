"""Dropout whose masks, on a CPU, come from one random stream for each replicate."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hetero_bench.nn.draw import Draw
from hetero_bench.nn.sparse import MOST_ENTRIES, SparseMatrix
from hetero_bench.nn.switch import fused_for

WORDS = 2**16
THINNING_WIDTH = 128  # from which the zeros after a ReLU are worth skipping

Rate = float | tuple[float, ...]  # a tuple has one for each replicate, and they are not all equal


def joint_rate(rates: Sequence[float]) -> Rate:
    return rates[0] if len(set(rates)) == 1 else tuple(rates)


class MaskSource:
    """It draws the masks of a stack of shape `(len(seeds),)`, or `()` for one seed.

    With `on_device` they come from torch's generator, which a replayed CUDA graph advances by itself.
    `focus`, of shape (replicates, nodes), marks the only rows that matter: the others may be dropped whole.
    """

    def __init__(self, seeds: Sequence[int], on_device: bool = False) -> None:
        self.streams = [np.random.SFC64(seed) for seed in seeds]
        self.on_device = on_device
        self.focus: np.ndarray | None = None
        self._kept_shares: dict[Rate, Tensor] = {}

    def narrow(self, rows: Sequence[int]) -> None:
        self.streams = [self.streams[row] for row in rows]

    def can_index(self, entries: int) -> bool:
        return len(self.streams) * entries <= MOST_ENTRIES

    def rows(self, nodes: int) -> np.ndarray:
        return np.ones((len(self.streams), nodes), dtype=bool) if self.focus is None else self.focus

    def draw(self, shape: Sequence[int], rate: Rate) -> Draw:
        """A replicate whose rate is 0 takes nothing from its stream, as when it trains alone."""
        size = math.prod(shape)
        rates = rate if isinstance(rate, tuple) else (rate,) * len(self.streams)
        rows = [
            stream.random_raw((size + 3) // 4).view(np.uint16)[None, :size] if drops else np.zeros((1, size), np.uint16)
            for stream, drops in zip(self.streams, rates, strict=True)
        ]
        return Draw(np.concatenate(rows) if len(rows) > 1 else rows[0], *_thresholds(rates))

    def apply(self, x: Tensor, shape: Sequence[int], rate: Rate) -> Tensor:
        stacked = (len(self.streams), *shape) if len(self.streams) > 1 else shape
        if x.is_cpu and not self.on_device:
            words, dropped, scale = self.draw(shape, rate)
            mask = torch.from_numpy((words >= dropped[:, None]).view(np.uint8)).to(x.dtype)
            return x * mask.mul_(torch.from_numpy(scale[:, None])).view(stacked)
        if not isinstance(rate, tuple):
            return torch.dropout(x.expand(stacked), rate, train=True)
        if rate not in self._kept_shares:  # once, since a capture cannot copy from the host
            self._kept_shares[rate] = 1 - torch.tensor(rate, device=x.device)[:, None]
        kept = self._kept_shares[rate]
        chances = torch.rand(len(rate), math.prod(shape), device=x.device)
        return x * ((chances < kept) / kept).view(stacked)


@lru_cache
def _thresholds(rates: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    dropped = np.minimum(np.round(np.array(rates) * WORDS), WORDS - 1)
    return dropped.astype(np.uint16), (WORDS / (WORDS - dropped)).astype(np.float32)


class Dropout(nn.Module):
    """On a sparse input only the stored values are dropped, and the result is fit only for a `Linear`."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate: Rate = rate
        self.source = MaskSource([torch.initial_seed()])  # the trainer puts the stack's in its place

    @property
    def current_rate(self) -> Rate:
        return self.rate if self.training else 0

    def forward(self, x: Tensor | SparseMatrix) -> Any:
        rate, source = self.current_rate, self.source
        if isinstance(x, SparseMatrix):
            thin = rate or source.focus is not None
            if thin and (fused := fused_for(x.values)) and source.can_index(len(x.values)):
                wanted = source.rows(x.pattern.shape[0])
                return fused.Thinned.of_sparse(x.pattern, x.values, wanted, source.draw(x.values.shape, rate))
            return self.entries(x)
        if rate and (fused := fused_for(x)):
            return fused.Drop.apply(x, source.draw(x.shape[-2:], rate))
        return source.apply(x, x.shape[-2:], rate) if rate else x

    def entries(self, matrix: SparseMatrix) -> SparseMatrix:
        if not self.current_rate:
            return matrix
        return matrix.with_values(self.source.apply(matrix.values, matrix.values.shape[-1:], self.rate))


class ReluDropout(Dropout):
    """drop(ReLU(x)). The result may be sparse, and is fit only for a `Linear`."""

    def forward(self, x: Tensor) -> Any:  # type: ignore[override]
        rate, source = self.current_rate, self.source
        nodes, width = x.shape[-2:]
        fused = fused_for(x) if width >= THINNING_WIDTH and source.can_index(nodes * width) else None
        if fused and (rate or source.focus is not None or nodes * width**2 >= fused.WORTH_CHOOSING):
            return fused.Rectified(x, source.rows(nodes), source.draw((nodes, width), rate))
        return super().forward(x.relu())
