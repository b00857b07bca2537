import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise
from typing import TypeVar

import torch

from hetero_bench.training.building import is_fitted
from hetero_bench.training.hardware.footprint import Footprint, outcome_bytes, require_room_for_outcomes, usable_bytes
from hetero_bench.training.hardware.machine import devices, require_precision, usable_cores
from hetero_bench.training.task import Task

# On a CPU, stacking pays only while an epoch is mostly call overhead.
TINY_NODES = 1000
LARGEST_CPU_STACK, LARGEST_SHARED_CPU_STACK = 10, 50
SHARED_CPU_STACK_BYTES = 200 << 20  # a wide model waits for memory, and rates that differ by row add passes over it
# A finished stack is what survives a job's end, so on a GPU one should take minutes. An epoch is taken to get
# through its footprint at this rate, which is modelled for an H100, and not measured.
STACK_SECONDS, GPU_BYTES_A_SECOND = 180, 2e11
LARGEST_GPU_STACK = 1000  # the host builds the rows one by one
OUTCOME_COPIES = 4  # on the host, as a stack ends: arrays and their pickle, in the worker and in its parent
# The least work, in nodes × epochs over all replicates, that repays starting other processes.
WORTH_A_POOL = 200_000
FIT_EPOCHS = 10  # that take about as long as scikit-learn's fit
WORTH_KERNELS = 10_000  # in one replicate, for loading the kernels
PROCESS_BYTES = 300 << 20
KERNEL_THREADS = 2  # the fused kernels use one thread, so with more than these, plain torch is left to use them all

T = TypeVar("T")


@dataclass(frozen=True)
class Plan:
    devices: tuple[str, ...]  # one for each worker
    sizes: tuple[int, ...]  # of the stacks, which repeat if there are more rows
    threads: int
    kernels: bool
    spills: bool = False

    @property
    def device(self) -> str:
        return self.devices[0]

    @property
    def workers(self) -> int:
        return len(self.devices)

    @property
    def uses_processes(self) -> bool:
        return min(self.workers, len(self.sizes)) > 1

    @property
    def stack_size(self) -> int:
        return max(self.sizes)

    def cut(self, rows: Sequence[T]) -> list[tuple[T, ...]]:
        stacks, sizes, start = [], cycle(self.sizes), 0
        while start < len(rows):
            stacks.append(tuple(rows[start : start + next(sizes)]))
            start += len(stacks[-1])
        return stacks


def make_plan(task: Task, cores: int | None = None) -> Plan:
    """Resolve `train.device`, `.stack`, `.workers`, `.kernels` and `.spill`, within `cores` cores (default: all).

    This opens no CUDA context.
    """
    settings, size = task.settings, task.size
    cores = cores or usable_cores()
    footprint = Footprint.of(task.model, size, settings.epochs, settings)
    places = ["cpu"] if is_fitted(task.model) else devices(settings.device)
    if settings.precision != "float32" and not is_fitted(task.model):
        for place in places:
            require_precision(settings.precision, place)
    on_cpu = places == ["cpu"]
    spills = footprint.spills(settings, torch.device(places[0]))
    footprint = footprint.under(settings, torch.device(places[0]))
    if on_cpu:
        places *= _cpu_workers(task, footprint, cores)
        largest = min(LARGEST_CPU_STACK, largest_stack(task, "cpu", len(places)))
    else:
        if settings.workers != "auto":
            places = places[: settings.workers]
        largest = min(largest_stack(task, gpu) for gpu in places)

    replicates = task.replicates
    count = len(places) * math.ceil(len(replicates) / (len(places) * largest))  # of stacks: as many for each worker
    if settings.stack != "auto":
        starts = list(range(0, len(replicates), largest_stack(task, places[0])))
    elif on_cpu:
        starts = list(range(0, len(replicates), math.ceil(len(replicates) / count)))
    else:  # stacks that differ by one at most, so that no GPU is left out
        starts = sorted({len(replicates) * index // count for index in range(count)})
    sizes = tuple(end - start for start, end in pairwise([*starts, len(replicates)]))
    places = places[: len(sizes)]
    footprint.require(torch.device(places[0]), max(sizes), len(places))
    require_room_for_outcomes(size, settings.epochs, len(replicates))

    threads = 1 if size.nodes <= TINY_NODES else max(1, cores // len(places))
    pays = threads <= KERNEL_THREADS and size.nodes * settings.epochs >= WORTH_KERNELS
    kernels = on_cpu and not is_fitted(task.model) and (pays if settings.kernels == "auto" else settings.kernels)
    return Plan(tuple(places), sizes, threads, kernels, spills)


def _cpu_workers(task: Task, footprint: Footprint, cores: int) -> int:
    if task.settings.workers != "auto":
        return min(task.settings.workers, len(task.replicates))
    epochs = FIT_EPOCHS if is_fitted(task.model) else task.settings.epochs
    if task.size.nodes * epochs * len(task.replicates) < WORTH_A_POOL:
        return 1
    return max(1, min(cores, usable_bytes(torch.device("cpu")) // (footprint.most + PROCESS_BYTES)))


def largest_stack(task: Task, device: torch.device | str, workers: int = 1) -> int:
    """Return the most rows for a stack of this task's shape, where `workers` processes share `device`."""
    settings, size = task.settings, task.size
    footprint = Footprint.of(task.model, size, settings.epochs, settings).under(settings, torch.device(device))
    if not footprint.stackable:
        return 1
    if settings.stack != "auto":
        return settings.stack
    if torch.device(device).type == "cuda":
        worthwhile = min(LARGEST_GPU_STACK, int(STACK_SECONDS * GPU_BYTES_A_SECOND / settings.epochs / footprint.most))
        returned = outcome_bytes(size, settings.epochs) + (footprint.weights if task.keeps_weights else 0)
        host_share = usable_bytes(torch.device("cpu")) // (workers * torch.cuda.device_count())
        worthwhile = min(worthwhile, host_share // (OUTCOME_COPIES * returned))
    else:
        rows = min(LARGEST_SHARED_CPU_STACK, max(LARGEST_CPU_STACK, SHARED_CPU_STACK_BYTES // footprint.most))
        worthwhile = rows if size.nodes <= TINY_NODES else 1
    return max(1, min(worthwhile, usable_bytes(torch.device(device)) // (workers * footprint.most)))
