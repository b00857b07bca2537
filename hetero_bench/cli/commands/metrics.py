from hetero_bench.base.terminal import show_rows
from hetero_bench.experiment.job import Job
from hetero_bench.reports.pages.summary import graph_size, metric_rows, show_reading
from hetero_bench.running.measure import measure


def run(job: Job) -> None:
    result = measure(job)
    show_reading(result.columns, result.dataset.notes)
    title = f"{result.dataset.name}: {graph_size(result.dataset)}"
    show_rows(title, [*metric_rows(result), ("Files", str(result.folder))])
