"""Importing job folders into MLflow after the fact."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hetero_bench.errors import UserError
from hetero_bench.records import entries
from hetero_bench.records.description import RESULT
from hetero_bench.records.formats import Record, read_json
from hetero_bench.records.mirror import STATUS, Mirror
from hetero_bench.records.store import ARTIFACTS, Store
from hetero_bench.records.trials import TRIALS, read_trials


@dataclass
class Synced:
    imported: int = 0
    present: int = 0
    skipped: list[str] = field(default_factory=list)  # why, for each damaged folder


def job_folders(root: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = sorted(name for name in subfolders if name != ARTIFACTS)  # MLflow's copies
        if RESULT in files:
            yield Path(folder)


def sync(store: Store, root: Path, experiment: str | None = None, only_enabled: bool = False) -> Synced:
    """Import the results under `root` into `experiment`, or each into the one that it names."""
    synced = Synced()
    for folder in job_folders(root):
        try:
            record = _read_training(folder)
        except UserError as error:
            synced.skipped.append(str(error))
            continue
        if record is None or (only_enabled and not record["config"]["mlflow"]["enabled"]):
            continue
        with store.explained():
            name = experiment or str(record["config"]["mlflow"]["experiment"])
            mirror = Mirror(store, name, record, respect_deletion=True)
            if mirror.is_current():
                synced.present += 1
            else:
                mirror.publish(folder)
                synced.imported += 1
    return synced


def _read_training(folder: Path) -> Record | None:
    """The result, once all that MLflow needs of the folder has proved readable; None for `metrics`."""
    record = read_json(folder / RESULT)
    try:
        if record["config"]["command"] != "train":
            return None
        _ = record["id"], STATUS[record["state"]], entries.params(record), entries.metrics(record)
        list(entries.curves(folder, record))
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{folder / RESULT} is not a whole result. Restore it, or run its job again.") from error
    if (folder / TRIALS).exists():
        read_trials(folder / TRIALS)
    return record
