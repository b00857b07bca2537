"""The time and memory of reading a user's tables, against the number of edges, which may be given as arguments."""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from hetero_bench.data.own.files import Files
from hetero_bench.data.sources import DataFolder

WAYS = {
    "Only the ends": ("pairs.csv", None),
    "An amount and a time, ignored": ("edges.csv", "[amount,time]"),
    "The same, summarised": ("edges.csv", None),
}


def write(folder: Path, edges: int) -> None:
    """A node with a text id, eight numbers and a class for every ten edges, which have an amount and a time."""
    random, nodes = np.random.default_rng(0), edges // 10
    ids = pa.array([f"user{number}" for number in random.permutation(nodes)])
    numbers = {f"x{index}": random.normal(size=nodes).round(4) for index in range(8)}
    csv.write_csv(pa.table({"id": ids, **numbers, "class": random.integers(5, size=nodes)}), folder / "nodes.csv")
    ends = {end: ids.take(random.integers(nodes, size=edges)) for end in ("source", "target")}
    csv.write_csv(pa.table(ends), folder / "pairs.csv")
    seconds = random.integers(365 * 86_400, size=edges).astype("timedelta64[s]")
    values = {"amount": random.lognormal(3, 1, edges).round(2), "time": np.datetime64("2024-01-01") + seconds}
    csv.write_csv(pa.table(ends | values), folder / "edges.csv")


def read(folder: Path, edges: str, ignore: str | None) -> tuple[float, float]:
    started = time.perf_counter()
    Files(nodes=folder / "nodes.csv", edges=folder / edges, label="class", ignore=ignore).read(DataFolder(folder))
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main() -> None:
    print(f"| Edges | {' | '.join(WAYS)} |\n|--:{'|--:' * len(WAYS)}|")
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with fresh, tempfile.TemporaryDirectory() as folder:
        for edges in map(int, sys.argv[1:] or (1_000_000, 3_000_000, 10_000_000)):
            fresh.submit(write, Path(folder), edges).result()
            costs = [fresh.submit(read, Path(folder), *way).result() for way in WAYS.values()]
            cells = [f"{seconds:.1f} s, {peak:.2f} GB" for seconds, peak in costs]
            print(f"| {edges:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
