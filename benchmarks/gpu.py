"""On a GPU: one stack of ten splits, and the 27 points of `sweep=cagnn` on them, beside the usual PyG loop."""

import argparse
import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean, geometric_mean

import torch

from benchmarks import workloads
from benchmarks.measuring import Report, hardware
from benchmarks.peers import PygLoop
from hetero_bench.training.loop import Trainer
from hetero_bench.training.plan import largest_stack
from hetero_bench.training.task import Task, Variant

WARM_EPOCHS = 6  # past a CUDA graph's capture
EPOCHS_AT_A_TIME = 5


class TimeUpError(Exception):
    pass


class Stopwatch:
    """Counts epochs, and waits for the GPU whenever it reads the clock."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.epochs = -WARM_EPOCHS
        self.started = self.epoch_seconds = 0.0

    def tick(self, *_: object) -> None:
        self.epochs += 1
        if self.epochs < 0 or self.epochs % EPOCHS_AT_A_TIME:
            return
        torch.cuda.synchronize()
        if self.epochs == 0:
            self.started = time.perf_counter()
            return
        self.epoch_seconds = (time.perf_counter() - self.started) / self.epochs
        if self.epoch_seconds * self.epochs > self.seconds:
            raise TimeUpError

    def time(self, train: Callable[[], object]) -> float:
        try:
            train()
        except TimeUpError:
            pass
        finally:
            torch.cuda.empty_cache()
        return self.epoch_seconds


def ours(task: Task, variants: Sequence[Variant], seconds: float) -> tuple[float, int]:
    """Seconds for one replicate's epoch, in the first stack that a job would make of these points; and its rows."""
    splits = tuple(task.replicates)
    points = variants[: max(1, largest_stack(task, task.settings.device) // len(splits))]
    rows = [variant for variant in points for _ in splits]
    watch = Stopwatch(seconds)
    trainer = Trainer(task, task.settings.device)
    return watch.time(partial(trainer.train, splits * len(points), watch.tick, rows)) / len(rows), len(rows)


def usual(task: Task, seconds: float) -> float:
    watch = Stopwatch(seconds)
    loop = PygLoop(task, "usual", task.settings.device)

    def train() -> None:
        for _ in itertools.count():
            loop.epoch()
            watch.tick()

    return watch.time(train)


def run(names: Sequence[str], device: str, seconds: float, replay: bool = True) -> None:
    header = ["Workload", "One stack, ms", "Usual, ms", "Rows in a grid's stack", "A grid, ms", "Its usual, ms"]
    report = Report(f"epoch_{device.replace(':', '')}", header)
    gains = {}
    for name in names:
        # The tests judge the values. Without patience, every row is trained throughout.
        task = workloads.load(name, device=device, gpu_check=False, replay=replay, patience=None)
        grid = workloads.grid(task)
        one_per_dropout = {variant.model.keywords["dropout"]: variant.model for variant in grid}.values()
        stack, _ = ours(task, [task.variant], seconds)
        stack_usual = usual(task, seconds)
        shared, rows = ours(task, grid, seconds)
        grid_usual = fmean(usual(replace(task, model=model), seconds / 3) for model in one_per_dropout)
        gains[name] = stack_usual / stack, grid_usual / shared
        report.add(
            name.replace(":", ", "),
            f"{1000 * stack:.3g}",
            f"{1000 * stack_usual:.3g} ({gains[name][0]:.1f}×)",
            str(rows),
            f"{1000 * shared:.3g}",
            f"{1000 * grid_usual:.3g} ({gains[name][1]:.1f}×)",
        )
    stack_gain, grid_gain = map(geometric_mean, zip(*gains.values(), strict=True))
    report.add("Geometric mean", "", f"**{stack_gain:.1f}×**", "", "", f"**{grid_gain:.1f}×**")
    report.finish(f"One replicate's epoch on {hardware(device)}. The target for a grid is 30×.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=workloads.TARGETED, metavar="model:dataset")
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--seconds", type=float, default=3, help="for each timing")
    options = parser.parse_args()
    run(options.workloads, options.device, options.seconds)
