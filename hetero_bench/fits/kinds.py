from collections.abc import Callable

from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.job import Job
from hetero_bench.fits.auto import AutoFit
from hetero_bench.fits.fit import Fit
from hetero_bench.fits.plain import PlainFit
from hetero_bench.records.result import Result


def fit_for(job: Job, train_member: Callable[[Job], Result]) -> Fit:
    experiment = Experiment.load(job.config, job.graphs)
    if job.config.sweep.active:
        from hetero_bench.fits.sweep.fit import SweepFit  # and so Optuna

        return SweepFit(job, experiment)
    if job.config.model.is_portfolio:
        return AutoFit(job, experiment, train_member)
    return PlainFit(job, experiment, experiment.plan(job.cores), job.config.sweep.winners)
