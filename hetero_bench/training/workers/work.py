import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch

from hetero_bench.training.hardware.machine import tuned_process
from hetero_bench.training.hardware.peak_memory import peak_bytes
from hetero_bench.training.history import History
from hetero_bench.training.loop import Trainer
from hetero_bench.training.plan import Rows
from hetero_bench.training.resuming.keeper import SavedState
from hetero_bench.training.task import Outcome, Task
from hetero_bench.training.workers.dispatch import Parent

REPORT_SECONDS = 0.25

Facts = dict[str, Any]  # of the device that trained, for the result's environment

trainers: dict[object, Trainer] = {}  # this process keeps its last one, for the next stack of the same tasks


class Checkpoint(NamedTuple):
    """It knows a row by its place in the stack, and so does the answer, which lists the rows to stop."""

    epoch: int
    scores: list[float]  # the best validation score of each row so far
    going_on: set[int]
    stopped: set[int]


class Trained(NamedTuple):
    outcomes: list[Outcome]
    stopped: set[int]  # the places of the rows that a checkpoint ended
    facts: Facts


@dataclass(frozen=True, eq=False)
class StackWork:
    """It tells its parent the epochs that all rows together have done, and asks it at each `Checkpoint`."""

    rows: Rows
    call: str  # of `train_rows`, within which the rows' folders tell their tasks apart
    state: SavedState | None
    ask_every: int | None

    def run(self, device: str, parent: Parent) -> Trained:
        plan, epochs = self.rows[0].plan, self.rows[0].task.settings.epochs
        stopped: set[int] = set()
        report_due = 0.0

        def on_epoch(done: int, history: History) -> None:
            nonlocal report_due
            if done == epochs or time.monotonic() > report_due:
                if device != "cpu":  # or the report would count what is launched, and not what is done
                    torch.cuda.synchronize(device)
                finished_rows = history.rows[0]  # a stack that ran out of memory is trained in parts
                parent.tell(finished_rows * epochs + done * len(history.rows))
                report_due = time.monotonic() + REPORT_SECONDS
            if self.ask_every and done % self.ask_every == 0 and len(history.rows) == len(self.rows):
                going_on = {history.live[place] for place in history.going_on()}
                history.stop(parent.ask(Checkpoint(done, history.best_scores().tolist(), going_on, history.stopped)))
            stopped.update(history.stopped)

        parent.tell(0)  # which lets it report what ended before
        with tuned_process(plan.threads, plan.kernels):
            key = self.call, frozenset(row.folder for row in self.rows)
            if key not in trainers:
                trainers.clear()
                trainers[key] = Trainer(self._joint_task(), device, plan.spills)
            replicates = tuple(row.replicate for row in self.rows)
            variants = [replace(row.task.variant, apart=row.apart) for row in self.rows]
            outcomes = trainers[key].train(replicates, on_epoch, variants, self.state)
            return Trained(outcomes, stopped, trainers[key].facts())

    def _joint_task(self) -> Task:
        tasks = dict.fromkeys(row.task for row in self.rows)
        train = {split: part for task in tasks for split, part in task.train.items()}
        val = {split: part for task in tasks for split, part in task.val.items()}
        return replace(self.rows[0].task, train=train, val=val)


@dataclass(frozen=True, eq=False)
class MemoryWork:
    rows: Rows

    def run(self, device: str, parent: Parent) -> Facts:
        trainers.clear()
        plan = self.rows[0].plan
        with tuned_process(plan.threads, plan.kernels):
            return {"peak_bytes": max(peak_bytes(row.task, device, row.plan.spills) for row in self.rows)}
