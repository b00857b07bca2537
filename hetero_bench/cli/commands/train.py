"""`hetero-bench train`: train a model on each split, after a search if one is asked for."""

from hetero_bench.experiment.job import Job
from hetero_bench.running.train import help_search, train


def run(job: Job) -> None:
    if job.config.sweep.job > 0:
        help_search(job)
    else:
        train(job)
