"""`hetero-bench train`: train a model on each split, after a search if one is asked for."""

import shutil

from hetero_bench.base.processes import warm_up
from hetero_bench.records.rerun import write_rerun
from hetero_bench.running.evaluation import Evaluation
from hetero_bench.running.experiment import Experiments, key_of
from hetero_bench.running.job import Job
from hetero_bench.running.recording import Recording


def run(job: Job) -> None:
    if job.config.sweep.active:
        from hetero_bench.running.sweep import Tuning

        Tuning(job).run()
        return

    experiment = Experiments(job.data).load(job.config)
    evaluation = Evaluation(experiment, experiment.plan(job.cores), job.folder / "stacks")
    if evaluation.plan.uses_processes:
        warm_up()
    write_rerun(job.folder / "rerun.yaml", job.config, evaluation.plan, job.names_model)
    with Recording(job, experiment, id=key_of([str(job.folder), experiment.identity])) as recording:
        recording.evaluations.append(evaluation)
        evaluation.run()
    shutil.rmtree(evaluation.shelf)  # the folder's arrays now hold all of it
