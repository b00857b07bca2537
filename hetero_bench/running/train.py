"""A training job, from its config to its result."""

from hetero_bench.base.errors import UserError
from hetero_bench.base.interrupts import termination_as_interrupt
from hetero_bench.base.processes import is_worker, warm_up
from hetero_bench.records.result import Result
from hetero_bench.running.draft import Draft
from hetero_bench.running.evaluation import Evaluation
from hetero_bench.running.experiment import Experiment
from hetero_bench.running.identity import job_key
from hetero_bench.running.job import Job
from hetero_bench.running.job_folder import hold_folder
from hetero_bench.running.recording import Recording
from hetero_bench.terminal import count


def train(job: Job) -> Result:
    """Train on each split, after a search if one is asked for. However that ends, the folder and MLflow record it."""
    experiment = Experiment.load(job.config, job.graphs)
    plan = experiment.plan(job.cores)  # any mistake in the settings or the model shows now
    sweep = None
    if job.config.sweep.active:
        from hetero_bench.running.sweep import Sweep  # and so Optuna

        sweep = Sweep(job, experiment)
    if not is_worker() and (not sweep.is_searched if sweep else plan.uses_processes):
        warm_up()
    draft = Draft(job, experiment, plan, sweep)

    with termination_as_interrupt(), hold_folder(job, job_key(draft.result("running"))) as folder:
        recording = Recording(draft, folder)
        result = recording.take_stored_result()
        if result is None:
            try:
                recording.start()
                if sweep:
                    sweep.search(on_trials=recording.tracker.log_trials)
                    draft.evaluations = sweep.choose()
                elif draft.portfolio:
                    draft.portfolio.run(train, folder.path, draft.id)
                    if experiment.task.keeps_weights and experiment.task.is_users:
                        draft.measure_importance()
                else:
                    draft.evaluations = [Evaluation(experiment, plan, shelf=folder.path / "stacks")]
                for evaluation in draft.evaluations:
                    evaluation.run(job.title)
            except BaseException as error:
                recording.finish("failed" if isinstance(error, Exception) else "interrupted")
                raise
            result = recording.finish("complete")

    if result.state == "failed":
        raise UserError("Every replicate diverged. Lower train.lr, or try graph.features=standardized.")
    if result.sweep and result.sweep.lost:
        raise UserError(
            f"The machine lost {count(result.sweep.lost, 'trial')}, so the winner is only the best of the rest. "
            "Run this again to train the lost ones."
        )
    return result


def help_search(job: Job) -> None:
    """The part of a cluster job that shares a sweep. The first of `sweep.jobs` evaluates and records for all."""
    from hetero_bench.running.sweep import Sweep

    experiment = Experiment.load(job.config, job.graphs)
    experiment.plan(job.cores)
    with termination_as_interrupt():
        Sweep(job, experiment).search()
