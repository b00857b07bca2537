"""Training a plan's stacks. Like the core, this needs neither Hydra nor MLflow, so the benchmarks can time it."""

import secrets
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import torch

from hetero_bench.base.errors import UserError
from hetero_bench.running.dispatch import Parent, Workload, dispatch
from hetero_bench.training.history import History
from hetero_bench.training.loop import Trainer
from hetero_bench.training.machine import tuned_process
from hetero_bench.training.plan import Plan
from hetero_bench.training.task import Outcome, Stack, Task

REPORT_SECONDS = 0.25

Facts = dict[str, Any]  # of the device that trained, for the result's environment


class Reporter:
    """Tells the parent how far some work is, a few times a second."""

    def __init__(self, parent: Parent, device: str) -> None:
        self.parent, self.device = parent, device
        self.due = 0.0

    def report(self, done: float, at_once: bool = False) -> None:
        if at_once or time.monotonic() > self.due:
            if self.device != "cpu":  # or the report would count what is launched, and not what is done
                torch.cuda.synchronize(self.device)
            self.parent.tell(done)
            self.due = time.monotonic() + REPORT_SECONDS


@dataclass(frozen=True, eq=False)
class Run:
    """What all stacks of one run share. A worker keeps its trainer from one stack to the next."""

    task: Task
    plan: Plan
    id: str = field(default_factory=lambda: secrets.token_hex(8))


_trainers: dict[str, Trainer] = {}  # this process's, for the last run alone


@dataclass(frozen=True, eq=False)
class StackWork:
    of: Run
    stack: Stack

    def run(self, device: str, parent: Parent) -> tuple[list[Outcome], Facts]:
        task, plan, reporter = self.of.task, self.of.plan, Reporter(parent, device)
        epochs = task.settings.epochs

        def on_epoch(done: int, history: History) -> None:
            before = history.rows[0]  # a stack that ran out of memory is trained in parts
            reporter.report(before * epochs + done * len(history.rows), at_once=done == epochs)

        with tuned_process(plan.threads, plan.kernels):
            if self.of.id not in _trainers:
                _trainers.clear()
                _trainers[self.of.id] = Trainer(task, device)
            trainer = _trainers[self.of.id]
            return trainer.train(self.stack, on_epoch), trainer.facts()


def run_plan(
    task: Task,
    plan: Plan,
    on_progress: Callable[[int], None] = lambda _: None,
    on_facts: Callable[[Facts], None] = lambda _: None,
    before_start: Callable[[], None] = lambda: None,
) -> Generator[list[Outcome], None, None]:
    """Yield each stack's outcomes as it finishes. `on_progress` hears the epochs done, over all replicates."""
    run = Run(task, plan)
    waiting = (StackWork(run, stack) for stack in plan.stacks)
    done: dict[StackWork, int] = {}
    lost = ""

    def hear(work: StackWork, epochs: int) -> None:
        done[work] = epochs
        on_progress(sum(done.values()))

    workload = Workload(take=lambda: next(waiting, None), hear=hear, before_start=before_start)
    try:
        with closing(dispatch(workload, plan.devices[: len(plan.stacks)])) as endings:
            for ending in endings:
                if ending.error:
                    raise ending.error
                if ending.lost:
                    lost = ending.lost
                    break
                outcomes, facts = ending.answer
                on_facts(facts)
                hear(ending.work, task.settings.epochs * len(outcomes))
                yield outcomes
    finally:
        _trainers.clear()
    if lost:
        raise UserError(
            f"A training failed twice: {lost}. The finished ones are kept. Run this again, "
            "on another machine or with a lower train.workers, train.stack or model.hidden."
        )
