"""How a task's replicates are laid over a machine: the stacks, processes and threads."""

import math
from collections.abc import Container
from dataclasses import dataclass, replace

import psutil
import torch

from hetero_bench.nn import Linear
from hetero_bench.training.machine import choose_device, usable_cores
from hetero_bench.training.task import Replicate, Stack, Task

# On a CPU, stacking pays only while an epoch is mostly call overhead.
TINY_NODES, LARGEST_CPU_STACK = 1000, 10
# The least work, in nodes × epochs over all replicates, that repays starting other processes.
WORTH_A_POOL = 200_000
PROCESS_BYTES = 300 << 20


@dataclass(frozen=True)
class Plan:
    device: str
    stacks: tuple[Stack, ...]
    workers: int
    stack_size: int
    threads: int

    @property
    def uses_processes(self) -> bool:
        return min(self.workers, len(self.stacks)) > 1

    def without(self, finished: Container[Replicate]) -> "Plan":
        stacks = (tuple(replicate for replicate in stack if replicate not in finished) for stack in self.stacks)
        return replace(self, stacks=tuple(filter(None, stacks)))


def make_plan(task: Task, cores: int | None = None) -> Plan:
    """Resolve `train.device`, `.stack` and `.workers`, within `cores` cores (default: all)."""
    settings, replicates = task.settings, task.replicates
    device, cores = choose_device(settings.device), cores or usable_cores()
    nodes, footprint = task.x.shape[0], replicate_bytes(task)
    tiny = nodes <= TINY_NODES

    if device.type == "cuda":
        workers, largest = 1, max(1, torch.cuda.mem_get_info(device)[0] // 2 // footprint)
    else:
        largest = LARGEST_CPU_STACK if tiny else 1
        if settings.workers != "auto":
            workers = settings.workers
        elif nodes * settings.epochs * len(replicates) < WORTH_A_POOL:
            workers = 1
        else:
            workers = max(1, min(cores, psutil.virtual_memory().available // (footprint + PROCESS_BYTES)))

    if settings.stack != "auto":
        size = settings.stack
    else:  # equal stacks, and the same number of them for each worker
        rounds = math.ceil(len(replicates) / (workers * largest))
        size = math.ceil(len(replicates) / (workers * rounds))
    stacks = tuple(tuple(replicates[start : start + size]) for start in range(0, len(replicates), size))
    workers = min(workers, len(stacks))
    return Plan(str(device), stacks, workers, len(stacks[0]), threads=1 if tiny else max(1, cores // workers))


def replicate_bytes(task: Task) -> int:
    """A generous estimate of one replicate's memory: states, weights with their moments, and sparse entries."""
    with torch.device("meta"):
        model = task.model(task.x.shape[1], task.num_classes)
    widths = sum(module.out_channels for module in model.modules() if isinstance(module, Linear))
    weights = sum(parameter.numel() for parameter in model.parameters())
    return 32 * task.x.shape[0] * widths + 16 * weights + 64 * task.edge_index.shape[1] + 32 * task.x.size
