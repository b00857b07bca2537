from functools import partial

import torch
from torch import nn

from hetero_bench.models.custom import Custom
from hetero_bench.training.hardware.peak_memory import peak_bytes
from tests.toys import small_task

USUAL = {"hidden": 64, "layers": 2, "dropout": 0.5}


class Wasteful(nn.Module):
    def __init__(self, in_channels, out_channels, scratch, weights):
        super().__init__()
        self.linear, self.scratch = nn.Linear(in_channels, out_channels), scratch
        self.more = nn.Parameter(torch.zeros(weights))

    def forward(self, x):
        for _ in range(3):
            torch.ones(self.scratch)
        return self.linear(x) + self.more.sum()


def megabytes(scratch, weights):
    model = partial(Custom, cls=Wasteful, usual=USUAL, **USUAL, scratch=scratch, weights=weights)
    return peak_bytes(small_task(model), "cpu") / 1e6


def test_the_peak_counts_what_is_held_at_once():
    assert megabytes(1, 1) < 0.5
    assert 4 < megabytes(1_000_000, 1) < 4.5
    assert megabytes(1, 1_000_000) >= 16  # the weights, their gradient and Adam's two averages
