"""`hetero-bench metrics`: describe a graph, without training."""

from hetero_bench.pages.summary import graph_size, metric_rows, show_notes
from hetero_bench.records.result import GraphResult
from hetero_bench.running.description import describe_graph
from hetero_bench.running.identity import key_of
from hetero_bench.running.job import Job
from hetero_bench.running.job_folder import hold_folder
from hetero_bench.terminal import show_rows


def run(job: Job) -> None:
    graph, _ = job.graphs.load(job.config)
    with hold_folder(job, key_of(["metrics", graph.fingerprint, job.config.dataset.nic_neighbors])) as folder:
        result = GraphResult.of(folder=folder.path, **describe_graph(job.config, graph))
        folder.make_room(result)
        result.write()
        folder.finish()
    show_notes(result.dataset)
    title = f"{result.dataset.name}: {graph_size(result.dataset)}"
    show_rows(title, [*metric_rows(result), ("Files", str(result.folder))])
