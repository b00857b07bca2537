"""What ReLU and dropout leave of a wide layer, in whichever form multiplies faster.

A high learning rate soon leaves a few values in a hundred above zero, and a low one up to four in five. So each
replicate's form follows from its own values, in every pass.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hetero_bench.nn import switch
from hetero_bench.nn.dense import product
from hetero_bench.nn.draw import Draw
from hetero_bench.nn.fused import Drop, Thinned

DENSE_FROM, DENSE_FROM_IN_BF16 = 0.35, 0.2  # of the values, left. The two products then take equally long
WORTH_DENSE = 2**25  # multiplications, if the next layer is as wide
SAMPLED_ROWS = 16


def rectify(x: Tensor, wanted: np.ndarray, draw: Draw) -> "Thinned | _Dense | _Stacked":
    """`wanted`, of shape (replicates, nodes), marks the rows that matter."""
    each = np.broadcast_to(x.detach().numpy(), (*wanted.shape, x.shape[-1]))
    if not any(map(_is_dense, each, wanted, draw.scale)):
        return Thinned.of_rectified(x, wanted, draw)
    if len(wanted) > 1:
        draws = (Draw(*(part[None] for part in parts)) for parts in zip(*draw, strict=True))
        return _Stacked([*map(rectify, x.expand(each.shape), wanted[:, None], draws)])
    rows = None if wanted.all() else torch.from_numpy(np.flatnonzero(wanted))
    if rows is not None:
        x, draw = x.index_select(0, rows), draw._replace(words=draw.words.reshape(x.shape)[wanted[0]].reshape(1, -1))
    return _Dense(Drop.apply(x.relu(), draw) if draw.dropped[0] else x.relu(), rows, wanted.size)


def _is_dense(x: np.ndarray, wanted: np.ndarray, scale: float) -> bool:
    rows = np.flatnonzero(wanted)
    if len(rows) * x.shape[1] ** 2 < WORTH_DENSE:
        return False
    sample = x[rows[:: len(rows) // SAMPLED_ROWS + 1]]
    left = np.count_nonzero(sample > 0) / sample.size / scale
    return bool(left >= (DENSE_FROM_IN_BF16 if switch.in_bf16 else DENSE_FROM))


@dataclass(eq=False)
class _Dense:
    values: Tensor
    rows: Tensor | None  # that the values belong to, unless they are all
    nodes: int

    def times(self, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
        out = product(self.values, matrix, bias)
        return out if self.rows is None else out.new_zeros(self.nodes, out.shape[1]).index_copy_(0, self.rows, out)


@dataclass(eq=False)
class _Stacked:
    parts: list[Any]

    def times(self, matrix: Tensor, bias: Tensor | None = None) -> Tensor:
        biases = [None] * len(matrix) if bias is None else bias
        return torch.stack([part.times(*own) for part, *own in zip(self.parts, matrix, biases, strict=True)])
