"""The most memory that one replicate's tensors take at once.

A process's resident size would not tell models apart: it holds libraries, whole stacks and what earlier jobs freed.
"""

import weakref
from dataclasses import replace
from typing import Any

import torch
from torch.nn.parameter import is_lazy
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from hetero_bench.training.loop import Trainer
from hetero_bench.training.task import Task


def peak_bytes(task: Task, device: str, spills: bool = False) -> int:
    """Of an epoch that is trained for this alone: weights, gradients, the optimiser's state, inputs and activations."""
    settings = replace(task.settings.for_one_step(), replay=False, save=False)
    settings = replace(settings, spill=True) if spills else settings
    trainer = Trainer(replace(task, settings=settings), device)
    with _Tally(trainer.device.type) as tally:
        trainer.train((task.replicates[0],))
    return tally.peak


class _Tally(TorchDispatchMode):
    """Counts a storage from when an operation first touches it until it is freed."""

    def __init__(self, device_type: str) -> None:
        super().__init__()
        self.device_type = device_type
        self.sizes: weakref.WeakKeyDictionary[torch.UntypedStorage, int] = weakref.WeakKeyDictionary()
        self.peak = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch imports its compiler, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        output = func(*args, **(kwargs or {}))
        grew = False
        for tensor in tree_leaves((args, output)):
            if self._counts(tensor) and (storage := tensor.untyped_storage()) not in self.sizes:
                self.sizes[storage] = storage.nbytes()
                grew = True
        if grew:
            self.peak = max(self.peak, sum(self.sizes.values()))
        return output

    def _counts(self, value: object) -> bool:
        if not isinstance(value, torch.Tensor) or is_lazy(value):
            return False
        return value.layout == torch.strided and value.device.type == self.device_type
