"""The whole command `sweep=cagnn` on Texas, with and without halving, beside that grid in the usual PyG loop."""

import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from statistics import fmean

from benchmarks import contenders, workloads
from benchmarks.measuring import Report, hardware
from hetero_bench.base import processes

SAMPLED_POINTS, SECONDS = 9, 2


def command_seconds(*overrides: str) -> float:
    """From an empty output folder, so with the imports, the creation of MLflow's store and the winner's training."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        command = [sys.executable, "-m", "hetero_bench", *overrides, f"paths.output={folder}"]
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - started


def main() -> None:
    processes.PRELOAD.append("benchmarks.contenders")
    task = workloads.load("cagnn_gcn:texas", device="cpu")
    grid = workloads.grid(task)
    epoch_seconds = []
    for point in random.Random(0).sample(grid, SAMPLED_POINTS):
        settings = replace(task.settings, lr=point.lr, weight_decay=point.weight_decay)
        epoch_seconds.append(
            contenders.pyg(replace(task, model=point.model, settings=settings), "usual", SECONDS).seconds
        )
    usual = fmean(epoch_seconds) * len(grid) * len(task.replicates) * task.settings.epochs

    report = Report("sweep", ["`sweep=cagnn` on Texas", "Seconds", "Faster than the usual loop"])
    report.add(f"The usual loop, from {SAMPLED_POINTS} sampled points", f"{usual:,.0f}", "")
    for pruner in ("none", "halving"):
        seconds = command_seconds("dataset=texas", "sweep=cagnn", "train.device=cpu", f"sweep.pruner={pruner}")
        report.add(f"Ours, `sweep.pruner={pruner}`", f"{seconds:,.0f}", f"{usual / seconds:.1f}×")
    report.finish(f"On {hardware()}.")


if __name__ == "__main__":
    main()
