"""A training job, from its config to its result."""

from contextlib import nullcontext

from hetero_bench.base.errors import UserError
from hetero_bench.base.interrupts import termination_as_interrupt
from hetero_bench.base.processes import is_worker, warm_up
from hetero_bench.base.terminal import count
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.identity import job_key
from hetero_bench.experiment.job import Job
from hetero_bench.fits.trainings import Evaluation, evaluate
from hetero_bench.records.result import Result
from hetero_bench.running.draft import Draft
from hetero_bench.running.job_folder import hold_folder
from hetero_bench.running.recording import Recording


def train(job: Job) -> Result:
    """Train on each split, after a search if one is asked for. However that ends, the folder and MLflow record it."""
    experiment = Experiment.load(job.config, job.graphs)
    plan = experiment.plan(job.cores)  # any mistake in the settings or the model shows now
    sweep = None
    if job.config.sweep.active:
        from hetero_bench.fits.sweep.fit import Sweep  # and so Optuna

        sweep = Sweep(job, experiment)
    if not is_worker() and (not sweep.ledger.is_finished if sweep else plan.uses_processes):
        warm_up()
    draft = Draft(job, experiment, plan, sweep)

    running = draft.result("running")
    title = f"{running.title}, tuned" if sweep else running.title
    with (
        termination_as_interrupt(),
        hold_folder(job, job_key(running)) as folder,
        nullcontext() if job.member_of else job.followed(title, is_lone=True) as entry,
    ):
        recording = Recording(draft, folder, entry)
        result = recording.take_stored_result()
        if result is None:
            try:
                recording.start()
                _train(draft, recording)
            except BaseException as error:
                recording.finish("failed" if isinstance(error, Exception) else "interrupted")
                raise
            result = recording.finish("complete")
        _require_success(result)
    return result


def _train(draft: Draft, recording: Recording) -> None:
    experiment, folder = draft.experiment, recording.folder.path
    if draft.portfolio:
        draft.portfolio.run(train, folder, draft.id)
        if experiment.task.keeps_weights and experiment.task.is_users:
            draft.measure_importance()
        return
    if draft.sweep:
        draft.sweep.search(recording.follow)
        draft.evaluations = draft.sweep.choose(draft.plan.threads)
    else:
        draft.evaluations = [Evaluation(experiment, draft.plan, shelf=folder / "stacks")]
    evaluate(draft.evaluations, draft.job.title)


def _require_success(result: Result) -> None:
    if result.state == "failed":
        raise UserError("Every replicate diverged. Lower train.lr, or try graph.features=standardized.")
    if result.sweep and result.sweep.lost:
        raise UserError(
            f"The machine lost {count(result.sweep.lost, 'trial')}, so the winner is only the best of the rest. "
            "Run this again to train the lost ones."
        )


def help_search(job: Job) -> None:
    """The part of a cluster job that shares a sweep. The first of `sweep.jobs` evaluates and records for all."""
    from hetero_bench.fits.sweep.fit import Sweep

    experiment = Experiment.load(job.config, job.graphs)
    experiment.plan(job.cores)
    with termination_as_interrupt():
        Sweep(job, experiment).search(lambda *_: None)
