"""The time and memory of reading a user's tables, against the number of edges."""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from hetero_bench.data.own.files import Files
from hetero_bench.data.sources import DataFolder


def write(folder: Path, edges: int) -> None:
    """A node with a text id, eight numbers and a class for every ten edges."""
    random, nodes = np.random.default_rng(0), edges // 10
    ids = pa.array([f"user{number}" for number in random.permutation(nodes)])
    numbers = {f"x{index}": random.normal(size=nodes).round(4) for index in range(8)}
    csv.write_csv(pa.table({"id": ids, **numbers, "class": random.integers(5, size=nodes)}), folder / "nodes.csv")
    ends = {end: ids.take(random.integers(nodes, size=edges)) for end in ("source", "target")}
    csv.write_csv(pa.table(ends), folder / "edges.csv")


def read(folder: Path) -> tuple[float, float]:
    started = time.perf_counter()
    Files(nodes=folder / "nodes.csv", edges=folder / "edges.csv", label="class").read(DataFolder(folder))
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main() -> None:
    print("| Edges | Seconds | Peak GB |\n|--:|--:|--:|")
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with fresh, tempfile.TemporaryDirectory() as folder:
        for edges in (1_000_000, 3_000_000, 10_000_000):
            fresh.submit(write, Path(folder), edges).result()
            seconds, peak = fresh.submit(read, Path(folder)).result()
            print(f"| {edges:,} | {seconds:.1f} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    main()
