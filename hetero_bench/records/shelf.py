import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hetero_bench.base.grouping import grouped
from hetero_bench.base.terminal import count, note, warn
from hetero_bench.records.formats import DamagedError, read_arrays, write_arrays
from hetero_bench.records.migrations.files import upgrade_row
from hetero_bench.records.running_stacks import RunningStack, resumable, saved_stacks
from hetero_bench.training.plan import Row, Rows
from hetero_bench.training.task import Outcome, Replicate

PARTS = ("readings", "curves", "weights")  # of an outcome, each with arrays by name


@dataclass(frozen=True)
class FolderShelf:
    path: Path
    as_written: bool  # whether a user's class runs without acceleration, and so draws other dropout masks

    def finished(self, rows: Sequence[Row]) -> dict[Row, Outcome]:
        outcomes = {row: self._read(row) for row in rows if self._file(row.folder, row.replicate).exists()}
        return {row: outcome for row, outcome in outcomes.items() if outcome}

    def begun(self, rows: Sequence[Row]) -> list[Rows]:
        by_name, saved = {row.name: row for row in rows}, saved_stacks(self.path)
        stacks = resumable(saved, by_name)
        for names in stacks:
            note(f"Going on with {count(len(names), 'training')} after epoch {saved[names]:,}")
        return [tuple(by_name[name] for name in names) for names in stacks]

    def state_of(self, stack: Collection[Row]) -> RunningStack:
        return RunningStack(self.path, tuple(row.name for row in stack))

    def keep(self, outcomes: Mapping[Row, Outcome]) -> None:
        for folder, rows in grouped(outcomes, lambda row: row.folder).items():
            of_all = {"stack": [row.replicate for row in rows], "as_written": self.as_written}
            for row in rows:
                write_arrays(self._file(folder, row.replicate), _arrays(outcomes[row]) | of_all)
        if outcomes:
            self.state_of(outcomes).discard()

    def discard(self, rows: Collection[Row]) -> None:
        """Remove these rows' whole folders, and every running state that has one of them."""
        if rows:
            self.state_of(rows).discard()
        for folder in {row.folder for row in rows}:
            shutil.rmtree(self.path / folder, ignore_errors=True)

    def _file(self, folder: str, replicate: Replicate) -> Path:
        return self.path / folder / f"split{replicate.split}_seed{replicate.seed}.npz"

    def _read(self, row: Row) -> Outcome | None:
        """A stack that was saved only in part is of no use, since its other rows might round differently alone."""
        path = self._file(row.folder, row.replicate)
        try:
            arrays = upgrade_row(read_arrays(path), self.as_written)
            outcome = _outcome(arrays)
        except (DamagedError, KeyError, TypeError):
            warn(f"{path} is damaged, and is trained again.")
            return None
        is_whole = all(self._file(row.folder, Replicate(*other)).exists() for other in arrays["stack"])
        ran_alike = arrays["as_written"] == self.as_written
        lacks_weights = row.task.keeps_weights and not outcome.weights
        return outcome if is_whole and ran_alike and not lacks_weights else None


def _arrays(outcome: Outcome) -> dict[str, object]:
    return {
        "replicate": outcome.replicate,
        "diverged": outcome.state == "diverged",
        "best_epoch": outcome.best_epoch,
        "val": outcome.val,
        "logits": outcome.logits,
        **{f"{part}.{name}": value for part in PARTS for name, value in getattr(outcome, part).items()},
    }


def _outcome(arrays: dict[str, np.ndarray]) -> Outcome:
    parts = {
        part: {name.removeprefix(f"{part}."): value for name, value in arrays.items() if name.startswith(f"{part}.")}
        for part in PARTS
    }
    return Outcome(
        Replicate(*arrays["replicate"].tolist()),
        state="diverged" if arrays["diverged"] else "complete",
        best_epoch=int(arrays["best_epoch"]),
        val=float(arrays["val"]),
        logits=arrays["logits"],
        **parts,
    )
