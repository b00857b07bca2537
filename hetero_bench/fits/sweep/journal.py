"""A sweep's Optuna journal, which survives `kill -9` at any moment, and a damaged line."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

from hetero_bench.base.files import file_lock, write_bytes
from hetero_bench.base.terminal import warn

JOURNAL = "journal.log"
CREATE_TRIAL = 4  # Optuna's `op_code`


class Journal:
    """Optuna's own lock is a file that a killed process leaves behind; the system releases this one."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / JOURNAL
        self.lock = file_lock(folder / "journal.lock")
        self.trials: int | None = None  # counted once for each time that the lock is taken
        with self.exclusive():
            self._mend()
            self.storage = JournalStorage(JournalFileBackend(str(self.path), self))  # type: ignore[arg-type]

    def open_study(self, name: str, split: int | None) -> optuna.Study:
        """A split's study. Without a split it is the journal's only one, which gets this name if it is new."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        with self.exclusive():
            names = [study.study_name for study in self.storage.get_all_studies()]
            if split is not None:
                name = f"split_{split}"
            elif names:
                name = names[0]
            if name in names:
                return optuna.load_study(study_name=name, storage=self.storage)
            return optuna.create_study(storage=self.storage, study_name=name, direction="maximize")

    def trial_id(self, study: optuna.Study, number: int) -> int:
        study_id = self.storage.get_study_id_from_name(study.study_name)
        return self.storage.get_trial_id_from_study_id_trial_number(study_id, number)

    def next_number(self) -> int:
        """Of a trial that is about to be added, counting those of all studies. It needs the lock."""
        if self.trials is None:
            studies = (self.storage.get_study_id_from_name(each.study_name) for each in self.storage.get_all_studies())
            self.trials = sum(map(self.storage.get_n_trials, studies))
        self.trials += 1
        return self.trials - 1

    def acquire(self) -> bool:
        self.lock.acquire()
        if self.lock.lock_counter == 1:
            self.trials = None
            self._drop_torn_line()
        return True

    def release(self) -> None:
        self.lock.release()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        self.acquire()
        try:
            yield
        finally:
            self.release()

    def _drop_torn_line(self) -> None:
        """Half a line, left by a crash or a full disk, would spoil the next one and so the whole journal."""
        with self.path.open("a+b") as file:
            if file.seek(0, os.SEEK_END):
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":
                    file.seek(0)
                    file.truncate(file.read().rfind(b"\n") + 1)

    def _mend(self) -> None:
        """Drop the damaged lines. If one had created a trial, later scores would go to the wrong points: drop those."""
        lines = self.path.read_bytes().splitlines(keepends=True)
        steps = [_step(line) for line in lines]
        if None not in steps:
            return
        first_damaged = steps.index(None)
        studies_are_whole = any(step and step["op_code"] == CREATE_TRIAL for step in steps[:first_damaged])
        if studies_are_whole and _numbers_hold([step for step in steps if step]):
            kept = [line for line, step in zip(lines, steps, strict=True) if step]
        else:
            kept = lines[:first_damaged]
        copy = shutil.copy(self.path, self.path.with_suffix(f".damaged-{secrets.token_hex(3)}"))
        write_bytes(self.path, b"".join(kept))
        warn(
            f"Line {first_damaged + 1} of {self.path} is damaged, and is skipped. "
            f"Any trial that depends on it is trained again. The file as it was is {Path(copy).name}."
        )


def _step(line: bytes) -> dict[str, Any] | None:
    try:
        step = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return step if isinstance(step, dict) and {"op_code", "worker_id"} <= step.keys() else None


def _numbers_hold(steps: list[dict[str, Any]]) -> bool:
    """Whether each trial still has the number that it was created with. Optuna numbers them by counting."""
    created = 0
    for step in steps:
        if step["op_code"] == CREATE_TRIAL:
            if step.get("user_attrs", {}).get("number", created) != created:
                return False
            created += 1
        elif step.get("trial_id", -1) >= created:
            return False
    return True
