"""A user's model here, beside the same class in a plain PyG loop with one process per core."""

from dataclasses import replace
from functools import partial
from statistics import median

from torch_geometric.nn import GAT, GCN

from benchmarks import contenders, workloads
from benchmarks.measuring import Report, hardware
from hetero_bench.base import processes
from hetero_bench.config import builtin
from hetero_bench.models.custom import Custom

CASES, ROUNDS, SECONDS = ((GCN, "texas"), (GAT, "texas"), (GCN, "chameleon")), 3, 1.5


def main() -> None:
    processes.PRELOAD.append("benchmarks.contenders")
    usual = builtin.model_defaults("custom")
    report = Report("custom", ["Class, graph", "Ours, ms", "Plain loop, ms"])
    for cls, graph in CASES:
        task = replace(
            workloads.load(f"gcn:{graph}", device="cpu"), model=partial(Custom, cls=cls, usual=usual, **usual)
        )
        epochs = contenders.epochs_in(3 * SECONDS, task)
        rounds = [
            (contenders.ours(task, epochs).seconds, contenders.pyg(task, "usual", SECONDS, one_per_core=True).seconds)
            for _ in range(ROUNDS)
        ]
        ours, plain = map(median, zip(*rounds, strict=True))
        report.add(f"PyG's {cls.__name__}, {graph}", f"{1000 * ours:.3g}", f"{1000 * plain:.3g} ({plain / ours:.2f}×)")
    report.finish(f"One replicate's epoch. Medians of {ROUNDS} interleaved rounds on {hardware()}.")


if __name__ == "__main__":
    main()
