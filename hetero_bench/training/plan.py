"""How trainings are laid over a machine, and the one rule for which of them share a stack."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, pairwise
from typing import Any, TypeVar

import torch

from hetero_bench.base.grouping import grouped
from hetero_bench.training.building import is_fitted
from hetero_bench.training.hardware.footprint import Footprint, outcome_bytes, require_room_for_outcomes, usable_bytes
from hetero_bench.training.hardware.machine import devices, require_precision, usable_cores
from hetero_bench.training.stack import can_share_stack
from hetero_bench.training.task import Replicate, Task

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


@dataclass(frozen=True, eq=False)
class Row:
    name: str  # on a shelf, as `<folder>/<replicate>`. The rows of one folder have the same task
    task: Task
    replicate: Replicate
    plan: Plan
    mixes: bool = False  # whether it may share a stack with the rows of other tasks
    apart: bool = False  # see `Variant`

    @property
    def folder(self) -> str:
        return self.name.partition("/")[0]


Rows = tuple[Row, ...]


def rows_of(task: Task, plan: Plan, folder: str = "", mixes: bool = False, apart: bool = False) -> list[Row]:
    """Return a row for each replicate. Weights are kept from the start, so a row that keeps them has another name."""
    weights = "_weights" if task.keeps_weights else ""
    return [
        Row(f"{folder}/split{replicate.split}_seed{replicate.seed}{weights}", task, replicate, plan, mixes, apart)
        for replicate in task.replicates
    ]


def training_of(row: Row) -> Hashable:
    """Return the same for two rows of one problem that give the same outcome if each trains alone on a CPU."""
    task, plan = row.task, row.plan
    settings = replace(task.settings, seeds=1, workers=1, device=plan.device, save=task.keeps_weights)
    inputs = id(task.x), id(task.edge_index), id(task.train[row.replicate.split])
    return inputs, repr(task.model), task.seed, settings, row.replicate, plan.threads, plan.kernels


def in_stacks(rows: Iterable[Row]) -> list[Rows]:
    stacks = []
    for alike in grouped(rows, lambda row: shape_of(row.task, row.plan.device) if row.mixes else row.task).values():
        tasks = grouped(alike, lambda row: row.task)
        first, models = alike[0].task, list({repr(task.model): task.model for task in tasks}.values())
        can_share = len(models) == 1 or can_share_stack(models, first.x.shape[1], first.num_classes)
        for group in [alike] if can_share else tasks.values():
            stacks += group[0].plan.cut(group)
    return stacks


def shape_of(task: Task, device: str) -> Hashable:
    """Return the same for tasks that differ only in their splits, learning rate, weight decay and dropout."""
    arguments: dict[str, Any] = dict(getattr(task.model, "keywords", {}))
    for name, value in arguments.items():
        if name.endswith("dropout") and type(value) in (int, float):
            arguments[name] = device == "cpu" and value == 0  # where a stack without dropout saves a forward pass
    settings = replace(task.settings, lr=1, weight_decay=0)
    model = getattr(task.model, "func", task.model)
    return id(task.x), id(task.edge_index), task.seed, settings, model, repr(arguments)
