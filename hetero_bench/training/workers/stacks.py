"""Training a plan's stacks. Like the core, this needs neither Hydra nor MLflow, so the benchmarks can time it."""

import secrets
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from hetero_bench.training.building import is_fitted
from hetero_bench.training.history import History
from hetero_bench.training.loop import Trainer
from hetero_bench.training.machine import tuned_process
from hetero_bench.training.peak_memory import peak_bytes
from hetero_bench.training.plan import Plan, make_plan
from hetero_bench.training.resuming import Shelf
from hetero_bench.training.stack import can_share_stack
from hetero_bench.training.task import Outcome, Stack, Task, Variant
from hetero_bench.training.workers.dispatch import Parent, Workload, dispatch

REPORT_SECONDS = 0.25

Facts = dict[str, Any]  # of the device that trained, for the result's environment


class Reporter:
    """Tells the parent how far some work is, a few times a second."""

    def __init__(self, parent: Parent, device: str) -> None:
        self.parent = parent
        self.device = device
        self.due = 0.0

    def report(self, done: float, at_once: bool = False) -> None:
        if at_once or time.monotonic() > self.due:
            if self.device != "cpu":  # or the report would count what is launched, and not what is done
                torch.cuda.synchronize(self.device)
            self.parent.tell(done)
            self.due = time.monotonic() + REPORT_SECONDS


@dataclass(frozen=True, eq=False)
class PlannedTask:
    """What all stacks of one task share. A worker keeps its trainer from one stack to the next."""

    task: Task
    plan: Plan
    variants: dict[int, Variant] = field(default_factory=dict)  # by split, where those have their own
    shelves: Mapping[Stack, Shelf] = field(default_factory=dict)  # on which running stacks are saved
    id: str = field(default_factory=lambda: secrets.token_hex(8))


_trainers: dict[str, Trainer] = {}  # this process's, for the last task alone


@dataclass(frozen=True, eq=False)
class StackWork:
    planned: PlannedTask
    stack: Stack

    def run(self, device: str, parent: Parent) -> tuple[list[Outcome], Facts]:
        planned = self.planned
        epochs = planned.task.settings.epochs
        reporter = Reporter(parent, device)

        def on_epoch(done: int, history: History) -> None:
            finished_rows = history.rows[0]  # a stack that ran out of memory is trained in parts
            reporter.report(finished_rows * epochs + done * len(history.rows), at_once=done == epochs)

        with tuned_process(planned.plan.threads, planned.plan.kernels):
            if planned.id not in _trainers:
                _trainers.clear()
                _trainers[planned.id] = Trainer(planned.task, device, planned.plan.spills)
            trainer = _trainers[planned.id]
            variants = [planned.variants.get(row.split, planned.task.variant) for row in self.stack]
            return trainer.train(self.stack, on_epoch, variants, planned.shelves.get(self.stack)), trainer.facts()


@dataclass(frozen=True, eq=False)
class MemoryWork:
    tasks: list[PlannedTask]

    def run(self, device: str, parent: Parent) -> Facts:
        _trainers.clear()
        plan = self.tasks[0].plan
        with tuned_process(plan.threads, plan.kernels):
            return {"peak_bytes": max(peak_bytes(each.task, device, each.plan.spills) for each in self.tasks)}


def in_shared_stacks(tasks: list[PlannedTask]) -> list[PlannedTask]:
    """Join tasks on different splits that differ only in learning rate, weight decay and dropout."""
    groups: list[list[PlannedTask]] = []
    for planned in tasks:
        for group in groups:
            if _can_share(group[0].task, planned.task):
                group.append(planned)
                break
        else:
            groups.append([planned])
    return [_joined(group) for group in groups]


def _can_share(one: Task, other: Task) -> bool:
    settings = replace(other.settings, lr=one.settings.lr, weight_decay=one.settings.weight_decay)
    same_inputs = one.x is other.x and one.edge_index is other.edge_index
    if not (same_inputs and one.settings == settings and one.seed == other.seed):
        return False
    return can_share_stack([one.model, other.model], one.x.shape[1], one.num_classes)


def _joined(group: list[PlannedTask]) -> PlannedTask:
    first = group[0]
    if len(group) == 1:
        return first
    train = {split: part for planned in group for split, part in planned.task.train.items()}
    val = {split: part for planned in group for split, part in planned.task.val.items()}
    variants = {split: planned.task.variant for planned in group for split in planned.task.train}
    task = replace(first.task, train=train, val=val)
    unfinished = {replicate for planned in group for stack in planned.plan.stacks for replicate in stack}
    plan = make_plan(task).without(set(task.replicates) - unfinished)
    return PlannedTask(task, replace(plan, devices=first.plan.devices), variants)


def run_plan(
    task: Task,
    plan: Plan,
    on_progress: Callable[[int], None] = lambda _: None,
    on_facts: Callable[[Facts], None] = lambda _: None,
) -> Generator[list[Outcome], None, None]:
    return run_together([PlannedTask(task, plan)], on_progress, on_facts)


def run_together(
    tasks: list[PlannedTask],
    on_progress: Callable[[int], None],
    on_facts: Callable[[Facts], None],
    measures_memory: bool = False,
) -> Generator[list[Outcome], None, None]:
    """Yield each stack's outcomes as it finishes, on the first plan's workers. `on_progress` hears all epochs done."""
    stacks = [StackWork(planned, stack) for planned in tasks for stack in planned.plan.stacks]
    measuring = [MemoryWork(tasks)] if measures_memory and not is_fitted(tasks[0].task.model) else []
    waiting: Iterator[Any] = iter([*stacks, *measuring])
    done: dict[StackWork, int] = {}

    def hear(work: StackWork, epochs: int) -> None:
        done[work] = epochs
        on_progress(sum(done.values()))

    workload = Workload(take=lambda: next(waiting, None), hear=hear)
    devices = tasks[0].plan.devices[: len(stacks)]  # no more workers than stacks
    try:
        with closing(dispatch(workload, devices)) as endings:
            for ending in endings:
                if isinstance(ending.work, MemoryWork):  # if it fails, the result only lacks that figure
                    on_facts(ending.answer or {})
                    continue
                if ending.error:
                    raise ending.error
                outcomes, facts = ending.answer
                on_facts(facts)
                hear(ending.work, ending.work.planned.task.settings.epochs * len(outcomes))
                yield outcomes
    finally:
        _trainers.clear()
