"""CAGNN-GCN on large generated graphs, with ten edges for each node.

growth   how time and memory grow from a tenth of the nodes to all of them
bytes    the memory for each node: on the whole graph, with train.spill, and in batches
race     how soon batches reach the validation score of full batch
job      a whole job in batches, from generating the graph to writing its files
"""

import argparse
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median
from typing import Any

import psutil

import hetero_bench as hb
from benchmarks.measuring import Report, hardware, peak_bytes, publish
from hetero_bench.base.processes import Workers
from hetero_bench.config import builtin
from hetero_bench.data.graph import Graph
from hetero_bench.data.splits import SplitSettings, random_splits
from hetero_bench.data.synthetic import Synthetic
from hetero_bench.data.transforms import GraphSettings
from hetero_bench.metrics import graph_metrics
from hetero_bench.training.hardware import peak_memory
from hetero_bench.training.hardware.footprint import GPU_SHARE, Footprint
from hetero_bench.training.hardware.machine import tuned_process
from hetero_bench.training.loop import Trainer
from hetero_bench.training.plan import make_plan
from hetero_bench.training.settings import TrainSettings
from hetero_bench.training.task import Task

BATCHES = {"batch_size": 128}
WAYS = {"The whole graph": {"spill": False}, "Spilled": {"spill": True}, "In batches": BATCHES}


def cagnn_task(graph: Graph, **train: Any) -> Task:
    splits, model = random_splits(graph.y, SplitSettings(count=1)), builtin.model_factory("cagnn_gcn")
    return Task.create(graph, splits, model, GraphSettings(), TrainSettings(device="cpu", **train))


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
    task = cagnn_task(graph, epochs=5)
    stamps = [seconds for seconds, _ in best_so_far(task)]
    return median(stamps[epoch] - stamps[epoch - 1] for epoch in (2, 3, 4)), Footprint.of(task.model, task.size)


def measure(pipe: Connection, step: Any, argument: Any) -> None:
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = psutil.Process().memory_info().rss
    seconds, product = step(argument)
    pipe.send((seconds, peak_bytes() - before, peak_bytes(), product))


def in_a_process(step: Any, argument: Any) -> tuple[float, int, int, Any]:
    with Workers() as workers:
        workers.start(measure, step, argument)
        return next(workers.receive())[1]


def growth(most: int) -> None:
    sizes = most // 10, most
    found = {}
    for nodes in sizes:
        found["Generation", nodes] = *_, graph = in_a_process(generation, nodes)
        found["Graph metrics", nodes] = in_a_process(metrics, graph)
        found["A cagnn_gcn epoch", nodes] = in_a_process(cagnn_epoch, graph)

    rows = []
    for step in dict.fromkeys(step for step, _ in found):
        (small_time, small_bytes, *_), (large_time, large_bytes, *_) = (found[step, nodes] for nodes in sizes)
        times = f"{small_time:.2f}", f"{large_time:.2f}", f"{large_time / small_time:.1f}×"
        rows.append(
            [step, *times, f"{small_bytes / 1e9:.2f}", f"{large_bytes / 1e9:.2f}", f"{large_bytes / small_bytes:.1f}×"]
        )
    *_, whole, footprint = found["A cagnn_gcn epoch", most]
    publish(
        "scale",
        ["Step", *(f"{unit}, {size:,}" if size else "Growth" for unit in ("Seconds", "GB") for size in (*sizes, 0))],
        rows,
        f"Memory is what the step adds to its process at the peak. On {hardware()}.",
        f"Training the larger graph peaks at {whole / 1e9:.1f} GB in all; "
        f"the estimate is {footprint.least / 1e9:.1f} to {footprint.most / 1e9:.1f} GB.",
    )


def bytes_per_node(nodes: int) -> None:
    """Of the tensors alone, and without the CPU's kernels: what a GPU would hold."""
    graph = Synthetic(num_nodes=nodes, m=10).generate()
    report = Report("scale-bytes", ["Training", "Bytes per node", "Nodes in 24 GB", "Nodes in 80 GB"])
    for name, train in WAYS.items():
        each = peak_memory.peak_bytes(cagnn_task(graph, **train), "cpu") / nodes
        report.add(name, f"{each:,.0f}", *(f"{GPU_SHARE * gb * 1e3 / each:.0f} million" for gb in (24, 80)))
    report.finish(f"Measured on {nodes:,} nodes, on a CPU. The last two columns are estimates.")


def best_so_far(task: Task) -> list[tuple[float, float]]:
    """For each epoch, the seconds since the matrices began to be built, and the best validation accuracy by then."""
    plan, curve = make_plan(task), []
    started = time.perf_counter()

    def note(done: int, history: Any) -> None:
        curve.append((time.perf_counter() - started, 100 * history.best_scores().item()))

    with tuned_process(plan.threads, plan.kernels):
        Trainer(task).train(plan.cut(task.replicates)[0], note)
    return curve


def race(nodes: int, epochs: int) -> None:
    best_so_far(cagnn_task(Synthetic().generate(), epochs=2, kernels=True))  # loads the kernels
    graph = Synthetic(num_nodes=nodes, m=10).generate()
    whole = best_so_far(cagnn_task(graph, epochs=epochs, spill=False))
    batches = best_so_far(cagnn_task(graph, epochs=3, **BATCHES))
    goal = whole[-1][1] - 1
    report = Report("scale-race", ["Training", "Epochs", "Seconds", "Validation", f"Seconds to reach {goal:.2f}"])
    for name, curve in {"The whole graph": whole, "In batches": batches}.items():
        reached = next((f"{seconds:.0f}" for seconds, score in curve if score >= goal), "never")
        report.add(name, str(len(curve)), f"{curve[-1][0]:.0f}", f"{curve[-1][1]:.2f}", reached)
    report.finish(f"On {nodes:,} nodes, and {hardware()}. The batches have {BATCHES}.")


def job(nodes: int) -> None:
    keys = [f"dataset.num_nodes={nodes}", "dataset.m=10", "split.count=1", "model=cagnn_gcn", "mlflow.enabled=false"]
    keys += ["train.device=cpu", "train.batch_size=128", "train.epochs=3"]
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        result = hb.train("dataset=synthetic", *keys, f"paths.output={folder}")
    seconds = time.perf_counter() - started
    report = Report("scale-job", ["Nodes", "Edges", "Seconds", "Peak GB", "Validation", "Test"])
    scores = (f"{100 * part.mean:.2f}" for part in (result.val, result.test))
    report.add(f"{nodes:,}", f"{result.dataset.edges:,}", f"{seconds:.0f}", f"{peak_bytes() / 1e9:.1f}", *scores)
    report.finish(f"With {' '.join(keys)}, on {hardware()}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", default="growth", choices=["growth", "bytes", "race", "job"])
    parser.add_argument("--nodes", type=int, help="by default 200,000 for bytes, 5 million for job, or else a million")
    parser.add_argument("--epochs", type=int, default=50, help="of full batch, in the race")
    arguments = parser.parse_args()
    if arguments.part == "bytes":
        bytes_per_node(arguments.nodes or 200_000)
    elif arguments.part == "race":
        race(arguments.nodes or 1_000_000, arguments.epochs)
    elif arguments.part == "job":
        job(arguments.nodes or 5_000_000)
    else:
        growth(arguments.nodes or 1_000_000)


if __name__ == "__main__":
    main()
