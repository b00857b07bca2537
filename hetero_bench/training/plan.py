"""How a task's replicates are laid over a machine: the stacks, processes and threads."""

import math
from collections.abc import Container
from dataclasses import dataclass, replace

from hetero_bench.training.footprint import Footprint, free_bytes
from hetero_bench.training.machine import choose_device, usable_cores
from hetero_bench.training.task import Replicate, Stack, Task

# On a CPU, stacking pays only while an epoch is mostly call overhead.
TINY_NODES, LARGEST_CPU_STACK = 1000, 10
# The least work, in nodes × epochs over all replicates, that repays starting other processes.
WORTH_A_POOL = 200_000
WORTH_KERNELS = 10_000  # in one replicate, for loading the kernels
PROCESS_BYTES = 300 << 20
MOST_ENTRIES = 2**31 - 1  # of a stack's sparse matrix, whose indices are 32 bits wide
KERNEL_THREADS = 2  # the fused kernels use one thread, so with more than these, plain torch is left to use them all


@dataclass(frozen=True)
class Plan:
    device: str
    stacks: tuple[Stack, ...]
    workers: int
    stack_size: int
    threads: int
    kernels: bool

    @property
    def uses_processes(self) -> bool:
        return min(self.workers, len(self.stacks)) > 1

    def without(self, finished: Container[Replicate]) -> "Plan":
        stacks = (tuple(replicate for replicate in stack if replicate not in finished) for stack in self.stacks)
        return replace(self, stacks=tuple(filter(None, stacks)))


def make_plan(task: Task, cores: int | None = None) -> Plan:
    """Resolve `train.device`, `.stack`, `.workers` and `.kernels`, within `cores` cores (default: all)."""
    settings, replicates = task.settings, task.replicates
    device, cores = choose_device(settings.device), cores or usable_cores()
    size, footprint = task.size, Footprint.of(task.model, task.size)
    tiny = size.nodes <= TINY_NODES

    if device.type == "cuda":
        indexable = MOST_ENTRIES // max(1, size.edges, size.stored_features)
        workers, largest = 1, max(1, min(indexable, free_bytes(device) // footprint.most))
    else:
        largest = LARGEST_CPU_STACK if tiny else 1
        if settings.workers != "auto":
            workers = settings.workers
        elif size.nodes * settings.epochs * len(replicates) < WORTH_A_POOL:
            workers = 1
        else:
            workers = max(1, min(cores, free_bytes(device) // (footprint.most + PROCESS_BYTES)))
        largest = max(1, min(largest, free_bytes(device) // (workers * footprint.most)))

    if not footprint.stackable:
        stack = 1
    elif settings.stack != "auto":
        stack = settings.stack
    else:  # equal stacks, and the same number of them for each worker
        rounds = math.ceil(len(replicates) / (workers * largest))
        stack = math.ceil(len(replicates) / (workers * rounds))
    stacks = tuple(tuple(replicates[start : start + stack]) for start in range(0, len(replicates), stack))
    workers, stack = min(workers, len(stacks)), len(stacks[0])
    footprint.require(device, stack, workers)
    threads = 1 if tiny else max(1, cores // workers)
    pays = threads <= KERNEL_THREADS and size.nodes * settings.epochs >= WORTH_KERNELS
    kernels = device.type == "cpu" and (pays if settings.kernels == "auto" else settings.kernels)
    return Plan(str(device), stacks, workers, stack, threads, kernels)
