"""`hetero-bench metrics`: describe a graph, without training."""

from hetero_bench.pages.summary import graph_size, metric_rows, show_notes
from hetero_bench.records.result import GraphResult
from hetero_bench.running.description import describe_graph
from hetero_bench.running.job import Job
from hetero_bench.terminal import show_rows


def run(job: Job) -> None:
    graph, _ = job.config.load_graph(job.data)
    result = GraphResult.of(folder=job.folder, **describe_graph(job.config, graph))
    result.write()
    show_notes(result.dataset)
    title = f"{result.dataset.name}: {graph_size(result.dataset)}"
    show_rows(title, [*metric_rows(result), ("Files", str(job.folder))])
