from hetero_bench.base.interrupts import termination_as_interrupt
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.job import Job
from hetero_bench.fits.fit import ignore_news
from hetero_bench.running.train import train


def run(job: Job) -> None:
    """Of the cluster jobs that share a sweep, only the first trains the winners and records the result."""
    if job.config.sweep.job == 0:
        train(job)
        return
    from hetero_bench.fits.sweep.fit import SweepFit

    fit = SweepFit(job, Experiment.load(job.config, job.graphs))
    with termination_as_interrupt():
        fit.search(ignore_news)
