from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from hetero_bench.base.errors import UserError
from hetero_bench.base.leases import is_locked
from hetero_bench.records.folders import JOB_LOCK, read_results
from hetero_bench.records.migrations.files import forbid_index, is_outdated_run
from hetero_bench.records.result import Result
from hetero_bench.records.saved_model import MODEL, REQUIREMENTS
from hetero_bench.tracking import entries
from hetero_bench.tracking.mirror import FOLDER_TAG, FORMAT_TAG, ID_TAG, OWNER_TAG, Mirror, is_current, run_of
from hetero_bench.tracking.store import DeletedExperimentError, Store
from hetero_bench.tracking.view import PARENT_TAG

if TYPE_CHECKING:
    from mlflow.entities import Run

RUNNING = "attributes.status = 'RUNNING'"


@dataclass
class Synced:
    imported: int = 0
    present: int = 0
    failed: int = 0  # sound folders that the store did not take whole
    killed: int = 0  # runs whose jobs had died
    deleted: Counter[str] = field(default_factory=Counter)  # results left out, by their deleted experiment
    skipped: list[str] = field(default_factory=list)  # why, for each damaged or failed folder


def sync(store: Store, root: Path, experiment: str | None = None, only_enabled: bool = False) -> Synced:
    """Import the results under `root` into `experiment`, or each into the one that it names."""
    synced = Synced()
    results = [one for one in read_results(root, synced.skipped) if one.settings["mlflow.enabled"] or not only_enabled]
    stored = cache(partial(_runs_by_id, store))  # a query for each result would take a minute for 2,000
    with store.explained():
        for result in results:
            name = experiment or str(result.settings["mlflow.experiment"])
            try:
                if _import(store, name, result, run_of(result, stored(name)[result.id])):
                    synced.imported += 1
                else:
                    synced.present += 1
            except DeletedExperimentError:
                synced.deleted[name] += 1
            except UserError as error:
                synced.skipped.append(str(error))
            except Exception as error:
                with store.exclusive():
                    store.experiments()  # raises if the whole store is down, where each folder would wait in vain
                synced.skipped.append(f"MLflow does not take {result.folder}: {store.explain(error)}.")
                synced.failed += 1
        if store.file is None or store.file.exists():
            synced.killed = _end_dead_runs(store)
    return synced


def _runs_by_id(store: Store, experiment: str) -> "defaultdict[str, list[Run]]":
    runs = defaultdict(list)
    with store.exclusive():
        for run in store.runs([store.experiment_id(experiment)], f"tags.`{ID_TAG}` != ''", include_deleted=True):
            runs[run.data.tags[ID_TAG]].append(run)
    return runs


def _import(store: Store, experiment: str, result: Result, known: "Run | None") -> bool:
    forbid_index(result.folder / MODEL / REQUIREMENTS)
    if known and is_current(known, result):
        if known.info.lifecycle_stage == "active" and is_outdated_run(known.data.tags.get(FORMAT_TAG)):
            Mirror(store, experiment, result, respect_deletion=True).renew()
        return False
    entries.check(result)
    return Mirror(store, experiment, result, respect_deletion=True).publish()


def _end_dead_runs(store: Store) -> int:
    with store.exclusive():
        experiments = [experiment.experiment_id for experiment in store.experiments()]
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
