"""A sweep's Optuna journal, which survives `kill -9` at any moment, a full disk and a damaged line."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import BaseJournalBackend, JournalStorage

from hetero_bench.base.errors import MachineError
from hetero_bench.base.files import write_bytes
from hetero_bench.base.interrupts import deferring_interrupts
from hetero_bench.base.leases import Lease
from hetero_bench.base.terminal import warn

JOURNAL = "journal.log"
CREATE_TRIAL = 4  # Optuna's `op_code`

Step = dict[str, Any]


class Journal(BaseJournalBackend):
    """The file has Optuna's format. It is read when a transaction begins, and gets all of its steps or none."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / JOURNAL
        self.lease = Lease(folder / "journal.lease")
        self.steps: list[Step] = []
        self.size = 0  # of the file, as far as it has been read
        self.trials = 0  # of all studies
        self.unwritten: list[str] | None = None  # the lines of the open transaction
        with self.lease:
            self._mend()
        self.storage = JournalStorage(self)

    def read_logs(self, log_number_from: int) -> list[Step]:
        return self.steps[log_number_from:]

    def append_logs(self, logs: list[Step]) -> None:
        assert self.unwritten is not None, "only a transaction may change the journal"
        lines = [json.dumps(step, separators=(",", ":")) + "\n" for step in logs]
        self.unwritten += lines
        self._take_in(list(map(json.loads, lines)))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """After an error, this process knows steps that the file lacks, and must begin no other transaction."""
        with self.lease, deferring_interrupts():
            self._take_in(list(map(json.loads, self._new_lines())))
            self.unwritten = []
            yield
            lines, self.unwritten = self.unwritten, None
            if lines:
                self._write("".join(lines).encode())

    def open_study(self, name: str, split: int | None) -> optuna.Study:
        """Return a split's study. Without a split it is the journal's only one, which gets this name if it is new."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        names = [study.study_name for study in self.storage.get_all_studies()]
        if split is not None:
            name = f"split_{split}"
        elif names:
            name = names[0]
        if name in names:
            return optuna.load_study(study_name=name, storage=self.storage)
        return optuna.create_study(storage=self.storage, study_name=name, direction="maximize")

    def _take_in(self, steps: list[Step]) -> None:
        self.steps += steps
        self.trials += sum(step["op_code"] == CREATE_TRIAL for step in steps)

    def _new_lines(self) -> list[bytes]:
        """Half a line, left by a crash, is removed: it would spoil the next one."""
        with self.path.open("a+b") as file:
            file.seek(self.size)
            whole, newline, torn = file.read().rpartition(b"\n")
            self.size += len(whole + newline)
            if torn:
                file.truncate(self.size)
        return whole.splitlines()

    def _write(self, content: bytes) -> None:
        if not self.lease.is_held:
            raise MachineError("This job stood still for so long that another took over.", "Run the command again.")
        try:
            with self.path.open("ab") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            os.truncate(self.path, self.size)
            raise OSError(error.errno, error.strerror, str(self.path)) from error
        self.size += len(content)

    def _mend(self) -> None:
        """Drop the damaged lines. If one had created a trial, later scores would go to the wrong points: drop those."""
        lines = self._new_lines()
        self.size = 0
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
        write_bytes(self.path, b"".join(line + b"\n" for line in kept))
        warn(
            f"Line {first_damaged + 1} of {self.path} is damaged, and is skipped. "
            f"Any trial that depends on it is trained again. The file as it was is {Path(copy).name}."
        )


def _step(line: bytes) -> Step | None:
    try:
        step = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return step if isinstance(step, dict) and {"op_code", "worker_id"} <= step.keys() else None


def _numbers_hold(steps: list[Step]) -> bool:
    """Say whether each trial still has the number that it was created with. Optuna numbers them by counting."""
    created = 0
    for step in steps:
        if step["op_code"] == CREATE_TRIAL:
            if step.get("user_attrs", {}).get("number", created) != created:
                return False
            created += 1
        elif step.get("trial_id", -1) >= created:
            return False
    return True
