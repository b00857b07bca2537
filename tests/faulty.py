"""A model that fails on demand."""

import os
import signal
import time
from functools import partial
from pathlib import Path

import torch

from hetero_bench.models import MLP
from tests.toys import factory

FAULTY = ("model=mlp", "model._target_=tests.faulty.Faulty")


class Faulty(MLP):
    """With `fault="wait"`, each process trains one stack, and waits in the next while the file `hold` exists."""

    trained = 0

    def __init__(self, in_channels: int, out_channels: int, *, fault: str = "none", **size):
        super().__init__(in_channels, out_channels, **size)
        self.fault, self.started = fault, False

    @classmethod
    def factory(cls, fault):
        return partial(cls, fault=fault, **factory("mlp").keywords)

    def forward(self, x, graph):
        logits = super().forward(x, graph)
        if self.fault == "raises":
            raise RuntimeError("a bug in the model")
        if self.fault == "memory":
            torch.empty(2**46)
        if self.fault == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == "wait" and not self.started:
            self.started, Faulty.trained = True, Faulty.trained + 1
            while Faulty.trained > 1 and Path("hold").exists():
                Path("waiting").touch()
                time.sleep(0.02)
        return logits * torch.nan if self.fault == "diverges" else logits
