"""`hetero-bench metrics`: describe a graph, without training."""

from hetero_bench.job import Job
from hetero_bench.records.description import RESULT, describe_graph
from hetero_bench.records.formats import write_json
from hetero_bench.terminal import show_rows
from hetero_bench.terminal.summary import graph_size, metric_rows, show_notes


def run(job: Job) -> None:
    graph, _ = job.config.load_graph(job.data)
    record = describe_graph(job.config, graph)
    write_json(job.folder / RESULT, record)
    show_notes(record)
    show_rows(f"{job.config.dataset.name}: {graph_size(record)}", [*metric_rows(record), ("Files", str(job.folder))])
