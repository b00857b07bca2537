"""The most memory that one replicate's tensors take at once.

A process's resident size would not tell models apart: it holds libraries, whole stacks and what earlier jobs freed.
"""

import weakref
from dataclasses import replace
from typing import Any

import torch
from torch.nn.parameter import is_lazy

from hetero_bench.training.loop import Trainer
from hetero_bench.training.task import Task


def peak_bytes(task: Task, device: str, spills: bool = False) -> int:
    """Train an epoch for this alone, and count its weights, gradients, optimiser's state, inputs and activations."""
    # These are private. On a torch without them, only this figure is lost.
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import tree_leaves

    settings = replace(task.settings.for_one_step(spills), replay=False, save=False)
    trainer = Trainer(replace(task, settings=settings), device)
    sizes: weakref.WeakKeyDictionary[torch.UntypedStorage, int] = weakref.WeakKeyDictionary()
    peak = 0

    class Tally(TorchDispatchMode):
        """It counts a storage from when an operation first touches it until it is freed."""

        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            return False  # or torch imports its compiler, which takes seconds

        def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            nonlocal peak
            output = func(*args, **(kwargs or {}))
            for tensor in tree_leaves((args, output)):
                if _is_dense_on(trainer.device, tensor) and (storage := tensor.untyped_storage()) not in sizes:
                    sizes[storage] = storage.nbytes()
                    peak = max(peak, sum(sizes.values()))
            return output

    with Tally():
        trainer.train((task.replicates[0],))
    return peak


def _is_dense_on(device: torch.device, value: object) -> bool:
    if not isinstance(value, torch.Tensor) or is_lazy(value):
        return False
    return value.layout == torch.strided and value.device.type == device.type
