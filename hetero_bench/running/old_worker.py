"""A process that trains the points that it is sent. It reports validation scores only."""

import time
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from hetero_bench.base.errors import UserError
from hetero_bench.config.schema import Config
from hetero_bench.data.sources import DataFolder
from hetero_bench.records.trials import DIVERGED, PRUNED
from hetero_bench.running.experiment import Experiments
from hetero_bench.training.history import History
from hetero_bench.training.loop import Trainer
from hetero_bench.training.machine import tuned_process
from hetero_bench.training.plan import make_plan
from hetero_bench.training.task import Task
from hetero_bench.training.workers import REPORT_SECONDS


@dataclass(frozen=True)
class Advance:
    """The share of the trial that is done."""

    share: float


@dataclass(frozen=True)
class Checkpoint:
    """The mean best validation score so far. The worker waits to hear whether to stop."""

    step: int
    val: float


@dataclass(frozen=True)
class Scores:
    val_by_split: dict[int, float]


@dataclass(frozen=True)
class Stopped:
    """A trial's end without scores: `how` is "pruned", "diverged", or the error."""

    how: str


def serve(pipe: Connection, config: Config, device: str, cores: int) -> None:
    experiments = Experiments(DataFolder(config.paths.data))
    own: dict[str, Any] = {"train.seeds": 1, "train.workers": 1, "train.device": device}
    while True:
        point = pipe.recv()
        answer: Scores | Stopped
        try:
            trial = config.with_values(point | own)
            every = config.sweep.prune_every if config.sweep.prunes else None
            answer = _train(pipe, experiments.load(trial).task, cores, every)
        except UserError as error:
            answer = Stopped(str(error))
        except Exception as error:
            answer = Stopped(f"{type(error).__name__}: {error}".splitlines()[0])
        pipe.send(answer)


class _PrunedError(Exception):
    pass


def _train(pipe: Connection, task: Task, cores: int, checkpoint_every: int | None) -> Scores | Stopped:
    plan, epochs = make_plan(task, cores), task.settings.epochs
    scores: dict[int, float] = {}
    reported = time.monotonic()

    def on_epoch(done: int, history: History) -> None:
        nonlocal reported
        size = len(history.stack)
        if time.monotonic() > reported + REPORT_SECONDS:
            reported = time.monotonic()
            pipe.send(Advance((len(scores) + size * done / epochs) / len(task.replicates)))
        if checkpoint_every and done % checkpoint_every == 0 and len(scores) * epochs + done < last_step:
            mean = (sum(scores.values()) + float(history.best_scores().sum())) / (len(scores) + size)
            pipe.send(Checkpoint(len(scores) * epochs + done, mean))
            if pipe.recv():
                raise _PrunedError

    last_step = (len(task.replicates) - len(plan.stacks[-1]) + 1) * epochs  # nothing is saved by pruning there
    with tuned_process(plan.threads, plan.kernels):
        trainer = Trainer(task, plan.device)
        for stack in plan.stacks:
            try:
                outcomes = trainer.train(stack, on_epoch)
            except _PrunedError:
                return Stopped(PRUNED)
            if any(outcome.state == "diverged" for outcome in outcomes):
                return Stopped(DIVERGED)
            scores |= {outcome.replicate.split: outcome.val for outcome in outcomes}
    return Scores(scores)
