"""A user's model here, beside the same class in a plain PyG loop with one process per core."""

import argparse
from dataclasses import replace
from functools import partial
from statistics import geometric_mean, median

from benchmarks import classes, contenders, workloads
from benchmarks.contenders import peak
from benchmarks.measuring import Report, hardware
from hetero_bench.base import processes
from hetero_bench.config import builtin
from hetero_bench.models.custom import Custom
from hetero_bench.training.task import Task

CLASSES = {
    "`GCNConv`": classes.GCN,
    "`SAGEConv`": classes.SAGE,
    "`APPNP`": classes.APPNP,
    "`GATConv`, 8 heads": classes.GAT,
    "A `MessagePassing` of the user's": classes.Own,
}
GRAPHS, LARGER_GRAPHS = ("texas", "chameleon", "cora"), ("squirrel", "tolokers")
USUAL = builtin.model_defaults("custom")


def task_of(cls: type, graph: str) -> Task:
    task = workloads.load(f"gcn:{graph}", device="cpu", patience=None)
    return replace(task, model=partial(Custom, cls=cls, usual=USUAL, **USUAL))


def time_both(task: Task, rounds: int, seconds: float) -> tuple[float, float]:
    """Ours and the plain loop's."""
    epochs = contenders.epochs_in(2 * seconds, task)
    times = [
        (contenders.ours(task, epochs).seconds, contenders.pyg(task, "usual", seconds, one_per_core=True).seconds)
        for _ in range(rounds)
    ]
    ours, plain = map(median, zip(*times, strict=True))
    return ours, plain


def time_built_in(graph: str, rounds: int, seconds: float) -> float:
    """Of the same function as `classes.GCN`."""
    model = builtin.model_factory("gcn", **USUAL, aggregation="symmetric", input_dropout=True)
    task = replace(task_of(classes.GCN, graph), model=model)
    epochs = contenders.epochs_in(2 * seconds, task)
    return median(contenders.ours(task, epochs).seconds for _ in range(rounds))


def cell(ours: float, other: float) -> str:
    return f"{1000 * ours:.3g} ({other / ours:.1f}×)"


def speed(rounds: int, seconds: float) -> None:
    report = Report("custom", ["Two layers of 64", *map(str.capitalize, GRAPHS)])
    times = {}
    for name, cls in CLASSES.items():
        times[cls] = [time_both(task_of(cls, graph), rounds, seconds) for graph in GRAPHS]
        report.add(name, *(cell(*pair) for pair in times[cls]))
    unrecognised = (time_both(task_of(classes.Unrecognised, graph), 1, seconds) for graph in GRAPHS)
    report.add("A class in which nothing is recognised", *(cell(*pair) for pair in unrecognised))
    built_in = [time_built_in(graph, rounds, seconds) for graph in GRAPHS]
    report.add(
        "The built-in `gcn`", *(cell(own, plain) for own, (_, plain) in zip(built_in, times[classes.GCN], strict=True))
    )

    gains = [plain / ours for row in times.values() for ours, plain in row]
    behind = ", ".join(f"{ours / own:.2f}" for own, (ours, _) in zip(built_in, times[classes.GCN], strict=True))
    report.finish(
        f"The first five classes: {geometric_mean(gains):.1f}× as a geometric mean, and {min(gains):.1f}× at least.",
        f"GCNConv takes {behind} times as long as the built-in gcn.",
        f"Milliseconds for one replicate's epoch. Medians of {rounds} interleaved rounds on {hardware()}.",
    )


def memory() -> None:
    report = Report("custom_memory", ["Peak GB: ours / plain loop", *map(str.capitalize, LARGER_GRAPHS)])
    for name, cls in CLASSES.items():
        tasks = (task_of(cls, graph) for graph in LARGER_GRAPHS)
        peaks = ((peak(task, is_ours=True), peak(task, is_ours=False)) for task in tasks)
        report.add(name, *(f"{ours / 1e9:.2f} / {plain / 1e9:.2f}" for ours, plain in peaks))
    report.finish("The peak resident memory of a process that trains one replicate.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--seconds", type=float, default=1.0, help="for each timing of a plain loop; ours get twice that"
    )
    arguments = parser.parse_args()
    processes.PRELOAD.append("benchmarks.contenders")
    speed(arguments.rounds, arguments.seconds)
    memory()


if __name__ == "__main__":
    main()
