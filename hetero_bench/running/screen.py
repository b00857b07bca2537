import shlex

from hetero_bench.base.terminal import note, show_rows, warn
from hetero_bench.data.splits import untrained_classes
from hetero_bench.experiment.experiment import Experiment
from hetero_bench.experiment.job import Job
from hetero_bench.records.predictions import PREDICTIONS
from hetero_bench.records.result import Result
from hetero_bench.records.saved_model import DESCRIPTION, MODEL
from hetero_bench.records.trials import SWEEP_PAGE
from hetero_bench.reports.pages.summary import graph_size, majority_warning, result_rows, show_reading
from hetero_bench.tracking.tracker import Tracker
from hetero_bench.training.building import is_fitted

OF_GRADIENT_DESCENT = {f"train.{key}" for key in ("lr", "weight_decay", "epochs", "patience", "optimizer", "schedule")}
OF_GRADIENT_DESCENT |= {"train.clip", "train.label_smoothing", "train.warmup"}


def announce(job: Job, experiment: Experiment, running: Result) -> None:
    config, dataset = job.config, running.dataset
    note(f"{running.title}: {graph_size(dataset)}")
    show_reading(running.columns, dataset.notes)
    if config.recipe.name == "none" and config.recipe.requested not in ("auto", "none"):
        warn(
            f"The recipe {config.recipe.requested} has no settings for {config.model.id} on "
            f"{config.dataset.id}, so the defaults apply."
        )
    if is_fitted(experiment.task.model) and (idle := sorted(job.typed_keys & OF_GRADIENT_DESCENT)):
        warn(f"{config.model.id} is fitted in one go, so it does not use {', '.join(idle)}.")
    for label, splits in untrained_classes(experiment.splits, experiment.graph.y).items():
        warn(f"Class {dataset.labels[label]} has no training node in splits {splits}, and cannot be learned there.")


def summarize(job: Job, result: Result, tracker: Tracker) -> None:
    rows = [*result_rows(result), ("Files", str(result.folder))]
    for label, name in {"Page": SWEEP_PAGE, "Predictions": PREDICTIONS}.items():
        if (result.folder / name).exists():
            rows.append((label, str(result.folder / name)))
    if (result.folder / MODEL / DESCRIPTION).exists():
        rows.append(("New nodes", f"hetero-bench predict {shlex.quote(f'predict.run={result.folder}')} dataset=…"))
    title = [result.title]
    if result.search:
        title.append("tuned")
    if result.state == "interrupted":
        title.append("interrupted")
    show_rows(", ".join(title), [*rows, ("MLflow", _tracking(job, tracker))])
    if caution := majority_warning(result):
        warn(caution)
    if result.unsaved:
        warn(f"The model is not saved. {result.unsaved}")


def _tracking(job: Job, tracker: Tracker) -> str:
    store = tracker.store
    if tracker.problem:
        return (
            f"not logged to {store.location}: {tracker.problem}. "
            f"The result is on disk, and `{job.command_for('sync')}` logs it later."
        )
    if tracker.deferred:
        return f"cluster jobs do not write {store.location}; `{job.command_for('sync')}` imports this."
    if tracker.mirror is None:
        return "off"
    link = store.link(job.config.mlflow.port, tracker.mirror.experiment_id, tracker.mirror.run_id)
    if store.is_http:
        return link
    return f"{link}\nstored in {store.location}; `{job.command_for('ui')}` serves it"
