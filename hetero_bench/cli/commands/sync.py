from pathlib import Path

from hetero_bench.base.errors import MachineError, UserError
from hetero_bench.base.terminal import count, note, say, warn
from hetero_bench.experiment.job import Job
from hetero_bench.tracking.store import Store
from hetero_bench.tracking.sync import Synced, sync


def run(job: Job) -> None:
    output = require_output(job)
    experiment = job.config.mlflow.experiment if "mlflow.experiment" in job.typed_keys else None
    if failed := import_results(Store.of(output), output, experiment).failed:
        raise MachineError(f"MLflow did not take all of {count(failed, 'result')}.", "Repeat this command later.")


def require_output(job: Job) -> Path:
    output = job.config.paths.output
    if not output.is_dir():
        raise UserError(f"There is no folder {output}. Train a model first, or set paths.output to your results.")
    return output


def import_results(store: Store, root: Path, experiment: str | None = None, only_enabled: bool = False) -> Synced:
    synced = sync(store, root, experiment, only_enabled)
    for reason in synced.skipped:
        warn(f"Skipped a folder: {reason}")
    for name, number in synced.deleted.items():
        note(f"Left out {count(number, 'result')} of the experiment '{name}', which is deleted in MLflow")
    if synced.killed:
        note(f"Marked {count(synced.killed, 'run')} as killed, since no job is at work there")
    say(f"Imported {count(synced.imported, 'result')} into {store.location}; {synced.present} already there")
    return synced
