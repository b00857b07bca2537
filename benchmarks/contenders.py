"""Timing one replicate's epoch on a CPU, for our training path and for the PyG loops. Set-up is left out of both."""

import gc
import time
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from statistics import linear_regression

import psutil
import torch

from benchmarks.measuring import peak_bytes
from benchmarks.peers import Peer, PygLoop
from hetero_bench.base.processes import Workers
from hetero_bench.training.hardware.machine import tuned_process, usable_cores
from hetero_bench.training.loop import Trainer
from hetero_bench.training.plan import make_plan, rows_of
from hetero_bench.training.task import Task
from hetero_bench.training.workers.driver import Listener, train_rows

SHORT_RUN = 5  # epochs: past a process's first page faults
STEADY = 0.1, 0.95  # the part of a run in which all its processes have started, and none is idle


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int


def epochs_in(seconds: float, task: Task) -> int:
    """About how many epochs of all replicates take that long. This also compiles the kernels, if they are not yet."""
    plan, stamps = make_plan(task), []
    with tuned_process(plan.threads, plan.kernels):
        Trainer(_shortened(task, 2 * SHORT_RUN)).train(
            plan.cut(task.replicates)[0], lambda *_: stamps.append(time.perf_counter())
        )
    each = (stamps[-1] - stamps[-SHORT_RUN]) / (SHORT_RUN - 1) * len(plan.sizes) / plan.workers
    return max(2 * SHORT_RUN, round(seconds / each))


def ours(task: Task, epochs: int) -> Timing:
    """All replicates, laid out as in a job of the recipe's length. The pace is that of the progress reports."""
    plan, total = make_plan(task), epochs * len(task.replicates)
    reports: list[tuple[int, float]] = []
    peaks: list[int] = []
    by_stack: dict[object, int] = {}

    class Watch(Listener):
        def advances(self, stack: object, epochs: int) -> None:
            by_stack[stack] = epochs
            if STEADY[0] * total <= (done := sum(by_stack.values())) <= STEADY[1] * total:
                reports.append((done, time.perf_counter()))

        def finishes(self, *_: object) -> tuple[()]:
            peaks.append(_workers_peak() if plan.uses_processes else peak_bytes())
            return ()

    train_rows(rows_of(_shortened(task, epochs), plan), plan.devices, Watch())
    return Timing(linear_regression(*zip(*reports, strict=True)).slope, max(peaks))


def pyg(task: Task, peer: Peer, seconds: float, one_per_core: bool = False) -> Timing:
    """In fresh processes, which our allocator settings have not touched."""
    cores = usable_cores()
    with Workers() as workers:
        threads = 1 if one_per_core else cores
        pipes = [workers.start(_time_loop, task, peer, threads, seconds) for _ in range(cores // threads)]
        for pipe in pipes:
            _answer(pipe)
        for pipe in pipes:
            pipe.send("all are ready")
        timings = [_answer(pipe) for pipe in pipes]
    return Timing(1 / sum(1 / timing.seconds for timing in timings), sum(timing.peak_bytes for timing in timings))


def _time_loop(pipe: Connection, task: Task, peer: Peer, threads: int, seconds: float) -> None:
    torch.set_num_threads(threads)
    loop = PygLoop(task, peer)
    for _ in range(2):
        loop.epoch()
    gc.collect()
    pipe.send("ready")
    pipe.recv()
    epochs, started = 0, time.perf_counter()
    while epochs < 2 or time.perf_counter() - started < seconds:
        loop.epoch()
        epochs += 1
    pipe.send(Timing((time.perf_counter() - started) / epochs, peak_bytes()))


def peak(task: Task, is_ours: bool) -> int:
    """The resident bytes of a fresh process that begins to train one replicate."""
    with Workers() as workers:
        return _answer(workers.start(_train_briefly, task, is_ours)).peak_bytes


def _train_briefly(pipe: Connection, task: Task, is_ours: bool) -> None:
    if is_ours:
        with tuned_process(threads=1, kernels=True):
            Trainer(_shortened(task, SHORT_RUN)).train((task.replicates[0],))
    else:
        PygLoop(task, "usual").epoch()
    pipe.send(Timing(0, peak_bytes()))


def _shortened(task: Task, epochs: int) -> Task:
    return replace(task, settings=replace(task.settings, epochs=epochs))


def _answer(pipe: Connection) -> Timing:
    if isinstance(message := pipe.recv(), Exception):
        raise message
    return message


def _workers_peak() -> int:
    return sum(peak_bytes(worker.pid) for server in psutil.Process().children() for worker in server.children())
