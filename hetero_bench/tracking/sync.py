"""Importing job folders into MLflow after the fact."""

from dataclasses import dataclass, field
from pathlib import Path

from hetero_bench.base.errors import UserError
from hetero_bench.records.folders import read_results
from hetero_bench.records.trials import TRIALS, read_trials
from hetero_bench.tracking import entries
from hetero_bench.tracking.mirror import Mirror
from hetero_bench.tracking.store import Store


@dataclass
class Synced:
    imported: int = 0
    present: int = 0
    skipped: list[str] = field(default_factory=list)  # why, for each damaged folder


def sync(store: Store, root: Path, experiment: str | None = None, only_enabled: bool = False) -> Synced:
    """Import the results under `root` into `experiment`, or each into the one that it names."""
    synced = Synced()
    for result in read_results(root, synced.skipped):
        if only_enabled and not result.settings["mlflow.enabled"]:
            continue
        try:  # all that MLflow needs of the folder must be readable before any of it is logged
            list(entries.curves(result))
            if (result.folder / TRIALS).exists():
                read_trials(result.folder / TRIALS)
        except UserError as error:
            synced.skipped.append(str(error))
            continue
        with store.explained():
            name = experiment or str(result.settings["mlflow.experiment"])
            mirror = Mirror(store, name, result, respect_deletion=True)
            if mirror.is_current():
                synced.present += 1
            else:
                mirror.publish()
                synced.imported += 1
    return synced
