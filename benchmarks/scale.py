"""How time and peak memory grow from 100,000 to 1,000,000 nodes of a generated graph with m = 10."""

import time
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from benchmarks.measuring import hardware, peak_bytes, publish
from hetero_bench.base.processes import Workers
from hetero_bench.config import builtin
from hetero_bench.data.graph import Graph
from hetero_bench.data.splits import SplitSettings, random_splits
from hetero_bench.data.synthetic import Synthetic
from hetero_bench.data.transforms import GraphSettings
from hetero_bench.metrics import graph_metrics
from hetero_bench.training.footprint import Footprint
from hetero_bench.training.plan import make_plan
from hetero_bench.training.settings import TrainSettings
from hetero_bench.training.task import Task
from hetero_bench.training.workers.stacks import run_plan

SIZES = 100_000, 1_000_000


def generation(nodes: int) -> tuple[float, Graph]:
    started = time.perf_counter()
    graph = Synthetic(num_nodes=nodes, m=10).generate()
    return time.perf_counter() - started, graph


def metrics(graph: Graph) -> tuple[float, None]:
    started = time.perf_counter()
    graph_metrics(graph)
    return time.perf_counter() - started, None


def cagnn_epoch(graph: Graph) -> tuple[float, Footprint]:
    """The median of three epochs, after two that build the matrices and fault in the memory."""
    splits, model = random_splits(graph.y, SplitSettings(count=1)), builtin.model_factory("cagnn_gcn")
    task = Task.create(graph, splits, model, GraphSettings(), TrainSettings(epochs=5, device="cpu"))
    stamps: list[float] = []
    list(run_plan(task, make_plan(task), lambda _: stamps.append(time.perf_counter())))
    return median(stamps[epoch] - stamps[epoch - 1] for epoch in (2, 3, 4)), Footprint.of(model, task.size)


def measure(pipe: Connection, step: Any, argument: Any) -> None:
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = psutil.Process().memory_info().rss
    seconds, product = step(argument)
    pipe.send((seconds, peak_bytes() - before, peak_bytes(), product))


def in_a_process(step: Any, argument: Any) -> tuple[float, int, int, Any]:
    with Workers() as workers:
        workers.start(measure, step, argument)
        return next(workers.receive())[1]


def main() -> None:
    found = {}
    for nodes in SIZES:
        found["Generation", nodes] = *_, graph = in_a_process(generation, nodes)
        found["Graph metrics", nodes] = in_a_process(metrics, graph)
        found["A cagnn_gcn epoch", nodes] = in_a_process(cagnn_epoch, graph)

    rows = []
    for step in dict.fromkeys(step for step, _ in found):
        (small_time, small_bytes, *_), (large_time, large_bytes, *_) = (found[step, nodes] for nodes in SIZES)
        times = f"{small_time:.2f}", f"{large_time:.2f}", f"{large_time / small_time:.1f}×"
        rows.append(
            [step, *times, f"{small_bytes / 1e9:.2f}", f"{large_bytes / 1e9:.2f}", f"{large_bytes / small_bytes:.1f}×"]
        )
    *_, whole, footprint = found["A cagnn_gcn epoch", SIZES[1]]
    publish(
        "scale",
        [
            "Step",
            *(f"{unit}{size}" if size else "Growth" for unit in ("Seconds, ", "GB, ") for size in ("100k", "1M", "")),
        ],
        rows,
        f"Memory is what the step adds to its process at the peak. On {hardware()}.",
        f"Training the larger graph peaks at {whole / 1e9:.1f} GB in all; "
        f"the estimate is {footprint.least / 1e9:.1f} to {footprint.most / 1e9:.1f} GB.",
    )


if __name__ == "__main__":
    main()
