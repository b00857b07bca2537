from contextlib import nullcontext

from hetero_bench.base.errors import SettingsError
from hetero_bench.base.interrupts import termination_as_interrupt
from hetero_bench.base.processes import is_worker, warm_up
from hetero_bench.experiment.job import Job
from hetero_bench.fits.kinds import fit_for
from hetero_bench.records.result import Result
from hetero_bench.running.backtest import Backtester
from hetero_bench.running.job_folder import hold_folder
from hetero_bench.running.recording import Recording
from hetero_bench.training.failures import is_the_machines


def train(job: Job) -> Result:
    """However the fit ends, the job's folder and MLflow record it."""
    fit = fit_for(job, train_member=train)  # any mistake in the settings or the model shows now
    if fit.uses_processes and not is_worker():
        warm_up()
    with (
        termination_as_interrupt(),
        hold_folder(job, fit.key) as folder,
        nullcontext() if job.member_of else job.followed(fit.title, is_lone=True) as entry,
    ):
        backtest = Backtester(job, fit, train_member=train)
        recording = Recording(job, fit, backtest, folder, entry)
        result = recording.take_stored_result()
        if result is None:
            try:
                recording.start()
                backtest.run(folder.path, recording.id)
                fit.run(folder.path, recording.id, recording.follow)
            except BaseException as error:
                has_failed = isinstance(error, Exception) and not is_the_machines(error)
                recording.finish("failed" if has_failed else "interrupted")
                raise
            result = recording.finish("complete")
        if result.shortfall:
            raise SettingsError(result.shortfall)
    return result
