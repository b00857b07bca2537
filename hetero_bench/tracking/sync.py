"""Bringing MLflow up to date with the job folders, after the fact."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from hetero_bench.base.errors import UserError
from hetero_bench.base.leases import is_locked
from hetero_bench.records.folders import JOB_LOCK, read_results
from hetero_bench.records.result import Result
from hetero_bench.tracking import entries
from hetero_bench.tracking.mirror import FOLDER_TAG, ID_TAG, OWNER_TAG, PARENT_TAG, Mirror, is_current, run_of
from hetero_bench.tracking.store import DeletedExperimentError, Store

if TYPE_CHECKING:
    from mlflow.entities import Run

RUNNING = "attributes.status = 'RUNNING'"


@dataclass
class Synced:
    imported: int = 0
    present: int = 0
    killed: int = 0  # runs whose jobs had died
    deleted: Counter[str] = field(default_factory=Counter)  # results left out, by their deleted experiment
    skipped: list[str] = field(default_factory=list)  # why, for each damaged folder


def sync(store: Store, root: Path, experiment: str | None = None, only_enabled: bool = False) -> Synced:
    """Import the results under `root` into `experiment`, or each into the one that it names."""
    synced = Synced()
    by_experiment = defaultdict(list)
    for result in read_results(root, synced.skipped):
        if result.settings["mlflow.enabled"] or not only_enabled:
            by_experiment[experiment or str(result.settings["mlflow.experiment"])].append(result)
    with store.explained():
        for name, results in by_experiment.items():
            _import_experiment(store, name, results, synced)
        if store.file is None or store.file.exists():
            synced.killed = _end_dead_runs(store)
    return synced


def _import_experiment(store: Store, name: str, results: list[Result], synced: Synced) -> None:
    try:
        with store.exclusive():
            stored = store.runs([store.experiment_id(name)], f"tags.`{ID_TAG}` != ''", include_deleted=True)
    except DeletedExperimentError:
        synced.deleted[name] = len(results)
        return
    except Exception as error:
        synced.skipped += [_refusal(store, result, error) for result in results]
        return

    runs_by_id = defaultdict(list)  # one query for all: a query for each takes a minute for 2,000
    for run in stored:
        runs_by_id[run.data.tags[ID_TAG]].append(run)
    for result in results:
        if (known := run_of(result, runs_by_id[result.id])) and is_current(known, result):
            synced.present += 1
            continue
        try:
            entries.check(result)
            if Mirror(store, name, result, respect_deletion=True).publish():
                synced.imported += 1
            else:
                synced.present += 1
        except Exception as error:
            synced.skipped.append(_refusal(store, result, error))


def _refusal(store: Store, result: Result, error: Exception) -> str:
    """Why a folder cannot be imported. An error that is the store's, and not the folder's, is raised again."""
    if isinstance(error, UserError):
        return str(error)
    if getattr(error, "error_code", None) == "INVALID_PARAMETER_VALUE":
        return f"MLflow does not take {result.folder}: {store.explain(error)}."
    raise error


def _end_dead_runs(store: Store) -> int:
    """Mark as killed the runs that this output folder's jobs left running, and count them."""
    with store.exclusive():
        experiments = store.experiment_ids()
        running = store.runs(experiments, RUNNING) if experiments else []
        dead = {run.info.run_id for run in running if _is_dead(store, run)}
        for run in running:
            if run.info.run_id in dead or run.data.tags.get(PARENT_TAG) in dead:
                store.client.set_terminated(run.info.run_id, "KILLED")
    return len(dead)


def _is_dead(store: Store, run: "Run") -> bool:
    if OWNER_TAG not in run.data.tags:
        return store.is_default and ID_TAG in run.data.tags  # it names no folder whose lock could be tried
    if run.data.tags[OWNER_TAG] != store.owner:
        return False
    lock = store.output / run.data.tags[FOLDER_TAG] / JOB_LOCK
    if is_locked(lock):
        return False
    return store.client.get_run(run.info.run_id).info.status == "RUNNING"  # it may have ended since the search
