"""A stack saves its state while it trains, and is known by the names of its rows."""

import hashlib
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hetero_bench.base.terminal import warn
from hetero_bench.records.formats import DamagedError, read_arrays, write_arrays

SAVE_SECONDS = 180

RowNames = tuple[str, ...]


@dataclass(frozen=True)
class RunningStack:
    folder: Path
    names: RowNames
    seconds: float = field(default_factory=lambda: SAVE_SECONDS)

    def read(self, rows: range) -> dict[str, np.ndarray] | None:
        path = _path(self.folder, self.names[rows.start : rows.stop])
        if not path.exists():
            return None
        try:
            return read_arrays(path)
        except DamagedError:
            warn(f"{path} is damaged, so its training starts again.")
            path.unlink(missing_ok=True)
            return None

    def write(self, rows: range, epochs: int, arrays: dict[str, np.ndarray]) -> None:
        names = self.names[rows.start : rows.stop]
        path = _path(self.folder, names)
        _remove_drafts(path)
        write_arrays(path, arrays | {"rows": np.array(names), "epochs": epochs})

    def discard(self) -> None:
        names = set(self.names)
        for rows in {self.names, *saved_stacks(self.folder)}:
            if names.intersection(rows):
                path = _path(self.folder, rows)
                path.unlink(missing_ok=True)
                _remove_drafts(path)


def saved_stacks(folder: Path) -> dict[RowNames, int]:
    """Return the epochs that each has done."""
    found = {}
    for path in sorted(folder.glob("running_*.npz")):
        # Another job may just have removed it. If it is damaged, that shows when it is read in full.
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(path) as file:
            found[tuple(file["rows"].tolist())] = int(file["epochs"])
    return found


def resumable(saved: dict[RowNames, int], names: Iterable[str]) -> list[RowNames]:
    """Return the saved stacks that have only these rows. Of two that share a row, the one further on is taken."""
    free, stacks = set(names), []
    for rows in sorted(saved, key=saved.__getitem__, reverse=True):
        if free.issuperset(rows):
            free.difference_update(rows)
            stacks.append(rows)
    return stacks


def _path(folder: Path, names: RowNames) -> Path:
    return folder / f"running_{hashlib.sha256(' '.join(names).encode()).hexdigest()[:16]}.npz"


def _remove_drafts(path: Path) -> None:
    """A process that was killed while it wrote leaves one."""
    for draft in path.parent.glob(f".*.{path.name}"):
        draft.unlink(missing_ok=True)
