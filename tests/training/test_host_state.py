import threading

import numpy as np
import pytest
import torch
from torch import nn
from torch_geometric.nn import GATv2Conv, GCNConv, SAGEConv

from hetero_bench.training.hardware.host_state import HostState

PASSES = [0]


class Net(nn.Module):
    temperature = 1.0

    def __init__(self, step):
        super().__init__()
        self.step, self.readings = step, {}
        self.convs = nn.ModuleList([GCNConv(2, 2, cached=True), SAGEConv(2, 2), GATv2Conv(2, 2)])
        self.clock, self.generator = torch.zeros(1), np.random.default_rng(0)
        self.options = {"seen": []}

    def forward(self):
        h = torch.ones(2, 2)
        for conv in self.convs:
            h = conv(h, torch.tensor([[0], [1]]))
        self.readings = {"embedding": h}
        self.step(self)

    def count_globally(self):
        PASSES[0] += 1


@pytest.mark.parametrize(
    ("step", "is_unchanged"),
    [
        (lambda net: None, True),
        (lambda net: net.clock.add_(1), False),
        (lambda net: net.generator.random(), False),
        (lambda net: net.options["seen"].append(1), False),
        (lambda net: np.random.rand(), False),
        (lambda net: torch.rand(1), False),
        (lambda net: setattr(Net, "temperature", Net.temperature / 2), False),
        (lambda net: setattr(net, "lock", threading.Lock()), False),
        (Net.count_globally, False),
    ],
)
def test_what_a_pass_changes_outside_the_gpu_is_seen(step, is_unchanged):
    net = Net(step)
    net()
    before = HostState(net)
    net()
    assert before.equals(HostState(net)) == is_unchanged
