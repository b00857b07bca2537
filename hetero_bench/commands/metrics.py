"""`hetero-bench metrics`: describe a graph, without training."""

from hetero_bench.pages.summary import graph_size, metric_rows, show_notes
from hetero_bench.running.job import Job
from hetero_bench.running.measure import measure
from hetero_bench.terminal import show_rows


def run(job: Job) -> None:
    result = measure(job)
    show_notes(result.dataset)
    title = f"{result.dataset.name}: {graph_size(result.dataset)}"
    show_rows(title, [*metric_rows(result), ("Files", str(result.folder))])
