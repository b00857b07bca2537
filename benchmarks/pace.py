"""Timing epochs in a process that runs one checkout's code, so that two checkouts can take turns.

This file runs under either, so it takes the engine's names from that one's `benchmarks.contenders`.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import contenders, workloads
from hetero_bench.base import processes

HERE = Path(__file__).parents[1]
WARM_EPOCHS = 10  # by which the share of values that pass a ReLU has nearly settled
LEAST_EPOCHS, MOST_EPOCHS = 3, 1000
CORES = 2  # a stack is as large as in a job with so many

_load = cache(partial(workloads.load, device="cpu"))


class TimeUpError(Exception):
    pass


def on_one_thread(workload: str, train: dict[str, Any], model: dict[str, Any], seconds: float) -> float:
    """Return the median processor time of one replicate's epoch."""
    task = _load(workload)
    settings = replace(task.settings, epochs=MOST_EPOCHS, patience=None, **train)
    task = replace(task, model=partial(task.model, **model), settings=settings)
    plan, stamps = contenders.make_plan(task, CORES), []

    def on_epoch(done: int, _: object) -> None:
        if done >= WARM_EPOCHS:
            stamps.append(time.process_time())
        if len(stamps) > LEAST_EPOCHS and stamps[-1] - stamps[0] > seconds:
            raise TimeUpError

    with contenders.tuned_process(1, plan.kernels), suppress(TimeUpError):
        contenders.Trainer(task).train(tuple(task.replicates[: plan.stack_size]), on_epoch)
    return median(end - start for start, end in pairwise(stamps)) / plan.stack_size


def as_a_job(workload: str, seconds: float) -> float:
    """Return the time that `benchmarks.epoch` calls ours."""
    task = _load(workload)
    return contenders.ours(task, contenders.epochs_in(seconds, task)).seconds


@contextmanager
def timer_in(checkout: Path) -> Iterator[Callable[..., float]]:
    """Yield a function that calls one of the two above, with these arguments, under that checkout."""
    if not (checkout / "benchmarks/contenders.py").exists():
        sys.exit(f"{checkout} is no checkout of hetero-bench.")
    command, environment = [sys.executable, "-P", __file__], os.environ | {"PYTHONPATH": str(checkout.resolve())}
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:

        def time_it(function: Callable[..., float], *arguments: Any) -> float:
            print(json.dumps([function.__name__, *arguments]), file=child.stdin, flush=True)
            return float(child.stdout.readline())

        yield time_it


if __name__ == "__main__":
    processes.PRELOAD.append("benchmarks.contenders")
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(globals()[name](*arguments), flush=True)
