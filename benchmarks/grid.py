"""An epoch at a seeded sample of the 216 points of `sweep=local_aggregation`, in float32 and in bf16."""

import argparse
import random
from collections import defaultdict
from contextlib import ExitStack, suppress
from itertools import product
from pathlib import Path
from statistics import geometric_mean

from benchmarks import pace
from benchmarks.measuring import Report, hardware
from hetero_bench.base.errors import MachineError
from hetero_bench.config import builtin
from hetero_bench.training.hardware.machine import require_precision

MODELS, GRAPHS = ("mlp", "gcn", "sage"), ("texas", "chameleon", "actor")
SECONDS = 0.3  # of each timing, at least


def points(section: str) -> list[dict[str, float]]:
    axes = builtin.read("sweep/local_aggregation")["space"][section]
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", default=GRAPHS)
    parser.add_argument("--beside", type=Path, help="another checkout, to compare with its float32")
    parser.add_argument("--points", type=int, default=4, help="for each model and graph")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    grid, chance = list(product(points("train"), points("model"))), random.Random(options.seed)

    with ExitStack() as processes:
        ours = processes.enter_context(pace.timer_in(pace.HERE))
        ways = (
            {"The other checkout": (processes.enter_context(pace.timer_in(options.beside)), {})}
            if options.beside
            else {}
        )
        ways["float32"] = ours, {}
        with suppress(MachineError):
            require_precision("bf16", "cpu")
            ways["bf16"] = ours, {"precision": "bf16"}
        report = Report("grid", ["Workload", "Rate, decay, dropout, width", *(f"{way}, ms" for way in ways)])
        gains = defaultdict(list)
        for graph, model in product(options.graphs, MODELS):
            for train, sizes in chance.sample(grid, options.points):
                times = [
                    timer(pace.on_one_thread, f"{model}:{graph}", train | keys, sizes, SECONDS)
                    for timer, keys in ways.values()
                ]
                point = ", ".join(f"{value:g}" for value in (train | sizes).values())
                report.add(f"{model}, {graph}", point, *(f"{1000 * t:.3g} ({times[0] / t:.2f}×)" for t in times))
                for group in (graph, "all"):
                    gains[group].append([times[0] / each for each in times])
    for group in (*options.graphs, "all"):
        report.add("Geometric mean", group, *(f"{geometric_mean(way):.2f}×" for way in zip(*gains[group], strict=True)))
    report.add("Least gain", "all", *(f"{min(way):.2f}×" for way in zip(*gains["all"], strict=True)))
    report.finish(f"One replicate's processor time on one thread, after {pace.WARM_EPOCHS} epochs, on {hardware()}.")


if __name__ == "__main__":
    main()
