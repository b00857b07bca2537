"""`hetero-bench train`: train a model on each split, and record the result."""

import shutil
import time

from hetero_bench.data.splits import untrained_classes
from hetero_bench.errors import UserError
from hetero_bench.evaluation import Evaluation
from hetero_bench.experiment import Experiment, key_of
from hetero_bench.interrupts import deferring_interrupts, termination_as_interrupt
from hetero_bench.job import Job
from hetero_bench.records.description import RESULT, describe_experiment
from hetero_bench.records.environment import describe_environment
from hetero_bench.records.formats import write_json
from hetero_bench.records.rerun import write_rerun
from hetero_bench.records.scoring import score_replicates, write_replicate_arrays
from hetero_bench.records.tracker import Tracker
from hetero_bench.terminal import note, show_rows, warn
from hetero_bench.terminal.summary import graph_size, result_rows
from hetero_bench.training.plan import make_plan
from hetero_bench.training.processes import warm_up


def run(job: Job) -> None:
    config, started = job.config, time.time()
    experiment = Experiment.load(config, job.data)
    plan = make_plan(experiment.task, job.cores)
    if plan.uses_processes:
        warm_up()
    record = describe_experiment(experiment) | {"id": key_of([str(job.folder), experiment.identity()])}
    title = f"{config.model.name} on {config.dataset.name}"
    note(f"{title}: {graph_size(record)}")
    for label, splits in untrained_classes(experiment.splits, experiment.graph.y).items():
        warn(f"Class {label} has no training node in splits {splits}, so it cannot be learned there.")
    write_rerun(job.folder / "rerun.yaml", config, plan)
    evaluation, tracker, state = (
        Evaluation(experiment, plan, job.folder / "stacks"),
        Tracker(config),
        "failed",
    )
    with termination_as_interrupt():
        try:
            tracker.start(record | {"environment": {"started": started}})
            evaluation.run()
            state = "complete"
        except (KeyboardInterrupt, SystemExit):
            state = "interrupted"
            raise
        finally:
            with deferring_interrupts():
                outcomes = evaluation.finished()
                record |= score_replicates(experiment, outcomes)
                record |= {"state": state, "environment": describe_environment(plan, started, time.time())}
                write_replicate_arrays(job.folder, experiment, outcomes)
                write_json(job.folder / RESULT, record)
                if state == "complete":
                    shutil.rmtree(evaluation.shelf)
                tracker.finish(job.folder)
                show_rows(
                    title,
                    [*result_rows(record), ("Files", str(job.folder)), ("MLflow", str(tracker.problem))],
                )
    if record["val"]["mean"] is None:
        raise UserError("Every replicate diverged. Lower train.lr.")
