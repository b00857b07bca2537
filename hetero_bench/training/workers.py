"""Running a plan's stacks, in this process or in one process a core."""

import time
from collections.abc import Callable, Generator
from contextlib import suppress
from multiprocessing.connection import Connection

from hetero_bench.base.errors import UserError
from hetero_bench.base.processes import Ended, Workers
from hetero_bench.training.history import History
from hetero_bench.training.loop import Trainer
from hetero_bench.training.machine import tuned_process
from hetero_bench.training.plan import Plan
from hetero_bench.training.task import Outcome, Task

REPORT_SECONDS = 0.25


def run_plan(
    task: Task, plan: Plan, on_progress: Callable[[int], None] = lambda _: None
) -> Generator[list[Outcome], None, None]:
    """Yield each stack's outcomes as it finishes. `on_progress` hears the epochs done, over all replicates."""
    run = _run_in_processes if plan.uses_processes else _run_here
    return run(task, plan, on_progress)


def _run_here(task: Task, plan: Plan, on_progress: Callable[[int], None]) -> Generator[list[Outcome], None, None]:
    trainer, finished = Trainer(task, plan.device), 0

    def report(done: int, history: History) -> None:
        on_progress(finished + done * len(history.stack))

    for stack in plan.stacks:
        with tuned_process(plan.threads, plan.kernels):
            outcomes = trainer.train(stack, report)
        yield outcomes
        finished += task.settings.epochs * len(stack)
        on_progress(finished)


def _run_in_processes(
    task: Task, plan: Plan, on_progress: Callable[[int], None]
) -> Generator[list[Outcome], None, None]:
    waiting = list(reversed(plan.stacks))
    running: dict[Connection, int] = {}  # each worker's epochs done in its present stack
    finished = 0

    def hand_out(pipe: Connection) -> None:
        running[pipe] = 0
        with suppress(OSError):  # a dead worker is reported by its `Ended`
            pipe.send(waiting.pop())

    with Workers() as workers:
        for _ in range(min(plan.workers, len(waiting))):
            hand_out(workers.start(_serve, task, plan))
        while running:
            for pipe, message in workers.receive():
                if isinstance(message, int):
                    running[pipe] = message
                elif not isinstance(message, Ended):
                    finished += task.settings.epochs * len(message)
                    del running[pipe]
                    if waiting:
                        hand_out(pipe)
                    yield message
                elif pipe in running:
                    raise UserError(
                        "A training process was killed, most likely for lack of memory. "
                        "Lower train.workers, train.stack or model.hidden."
                    )
            on_progress(finished + sum(running.values()))


def _serve(pipe: Connection, task: Task, plan: Plan) -> None:
    reported = time.monotonic()

    def report(done: int, history: History) -> None:
        nonlocal reported
        if time.monotonic() > reported + REPORT_SECONDS:
            reported = time.monotonic()
            pipe.send(done * len(history.stack))

    with tuned_process(plan.threads, plan.kernels):
        trainer = Trainer(task, plan.device)
        while True:
            pipe.send(trainer.train(pipe.recv(), report))
