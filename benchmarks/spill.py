"""The memory and the time of an epoch with and without `train.spill`, on a generated graph of 100,000 nodes."""

import time
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from torch_geometric.nn import GraphSAGE

from benchmarks.measuring import Report, hardware, peak_bytes
from hetero_bench.base.processes import Workers
from hetero_bench.config import builtin
from hetero_bench.data.graph import Graph
from hetero_bench.data.splits import SplitSettings, random_splits
from hetero_bench.data.synthetic import Synthetic
from hetero_bench.data.transforms import GraphSettings
from hetero_bench.models.custom import Custom
from hetero_bench.training.hardware.machine import tuned_process
from hetero_bench.training.loop import Trainer
from hetero_bench.training.plan import make_plan
from hetero_bench.training.settings import TrainSettings
from hetero_bench.training.task import Task

NODES, EPOCHS = 100_000, 5
USUAL = builtin.model_defaults("custom")
MODELS = {
    "cagnn_gcn": builtin.model_factory("cagnn_gcn"),
    "res_gcn, 7 layers": builtin.model_factory("res_gcn", layers=7),
    "PyG's GraphSAGE, 7 layers": partial(Custom, cls=GraphSAGE, usual=USUAL, **USUAL | {"layers": 7}),
}


def task_for(graph: Graph, name: str, spill: bool) -> Task:
    settings = TrainSettings(epochs=EPOCHS, device="cpu", spill=spill)
    splits = random_splits(graph.y, SplitSettings(count=1))
    return Task.create(graph, splits, MODELS[name], GraphSettings(), settings)


def measure(pipe: Connection, task: Task, small: Task) -> None:
    """The small task loads the libraries and the kernels first, which take the same memory on any graph."""
    plan = make_plan(task)
    stamps: list[tuple[float, float]] = []
    with tuned_process(plan.threads, plan.kernels):
        Trainer(small).train(plan.cut(task.replicates)[0])
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = psutil.Process().memory_info().rss
        (outcome,) = Trainer(task).train(
            plan.cut(task.replicates)[0], lambda *_: stamps.append((time.perf_counter(), time.process_time()))
        )
    seconds, cpu_seconds = map(median, np.diff(stamps, axis=0).T)
    pipe.send((peak_bytes() - before, seconds, cpu_seconds, outcome.logits))


def main() -> None:
    graph, small = (Synthetic(num_nodes=nodes, m=10).generate() for nodes in (NODES, 200))
    report = Report("spill", ["Model", "Spill", "Bytes per node", "Seconds", "CPU seconds"])
    for name in MODELS:
        logits = []
        for spill in (False, True):
            with Workers() as workers:
                workers.start(measure, task_for(graph, name, spill), task_for(small, name, spill))
                added, seconds, cpu_seconds, found = next(workers.receive())[1]
            logits.append(found)
            report.add(name, str(spill).lower(), f"{added / NODES:,.0f}", f"{seconds:.2f}", f"{cpu_seconds:.2f}")
        np.testing.assert_array_equal(*logits)
    report.finish(f"Memory is what the training adds to its process at the peak. On {hardware()}.")


if __name__ == "__main__":
    main()
