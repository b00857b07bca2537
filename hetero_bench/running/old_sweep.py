"""Running a study's open slots on this job's worker processes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import optuna
import torch

from hetero_bench.base.processes import Ended, Workers
from hetero_bench.config.schema import Config
from hetero_bench.records.trials import PRUNED, Trial
from hetero_bench.running.old_worker import Advance, Checkpoint, Scores, Stopped, serve
from hetero_bench.search.study import Study
from hetero_bench.training.machine import choose_device

POLL_SECONDS = 1.0
KILLED = "its process was killed twice, most likely for lack of memory"


def worker_devices(config: Config, cores: int) -> list[str]:
    """A device for each worker. Without `sweep.workers`, one worker a visible GPU, or else one a core."""
    device = choose_device(config.train.device)
    places = [str(device)]
    if device.type == "cuda" and device.index is None:
        places = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    usual = len(places) if device.type == "cuda" else cores
    workers = usual if config.sweep.workers == "auto" else config.sweep.workers
    return [places[worker % len(places)] for worker in range(workers)]


@dataclass
class _Running:
    device: str
    trial: optuna.Trial
    share: float = 0.0


class Sweep:
    """Only this process touches the study. Its workers start as there is work for them."""

    def __init__(self, study: Study, devices: list[str], cores: int) -> None:
        self.study, self.unstarted = study, list(reversed(devices))
        self.cores = max(1, cores // len(devices))
        self.workers = Workers()
        self.idle: dict[Connection, str] = {}
        self.running: dict[Connection, _Running] = {}
        self.crashed: set[int] = set()

    def run(self, report: Callable[[list[Trial], float], None], wait_for_others: bool) -> None:
        """`report` hears the finished trials, and the running ones' progress in trials.

        With `wait_for_others`, stay until other jobs' trials are finished too, and take over any they drop.
        """
        with self.study, self.workers:
            finished, changed = self.study.finished(), True
            while True:
                if changed or self.idle or self.unstarted:
                    self._hand_out()
                    finished = self.study.finished()
                report(finished, sum(running.share for running in self.running.values()))
                if not self.running and (len(finished) == len(self.study.space.slots) or not wait_for_others):
                    return
                changed = sum(self._handle(*event) for event in self.workers.receive(POLL_SECONDS)) > 0

    def _hand_out(self) -> None:
        while (self.idle or self.unstarted) and (trial := self.study.claim()):
            if self.idle:
                pipe, device = self.idle.popitem()
            else:
                device = self.unstarted.pop()
                pipe = self.workers.start(serve, self.study.space.config, device, self.cores)
            self.running[pipe] = _Running(device, trial)
            _send(pipe, trial.params)

    def _handle(self, pipe: Connection, message: Advance | Checkpoint | Scores | Stopped | Ended) -> bool:
        """Act on a worker's message, and say whether a trial ended."""
        if pipe in self.idle:  # all that an idle worker can do is die
            self.unstarted.append(self.idle.pop(pipe))
            return False
        running = self.running[pipe]
        if isinstance(message, Advance):
            running.share = message.share
            return False
        if isinstance(message, Checkpoint):
            running.trial.report(message.val, message.step)
            _send(pipe, running.trial.should_prune())
            return False

        del self.running[pipe]
        if isinstance(message, Ended):
            slot = running.trial.user_attrs["slot"]
            self.study.fail(running.trial, KILLED if slot in self.crashed else None)
            self.crashed.add(slot)
            self.unstarted.append(running.device)
            return True
        if isinstance(message, Scores):
            self.study.complete(running.trial, message.val_by_split)
        elif message.how == PRUNED:
            self.study.prune(running.trial)
        else:
            self.study.fail(running.trial, message.how)
        self.idle[pipe] = running.device
        return True


def _send(pipe: Connection, message: Any) -> None:
    with suppress(OSError):  # a dead worker is reported by its `Ended`
        pipe.send(message)
