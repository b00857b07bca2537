"""A study's folder and its Optuna journal, which survive `kill -9` at any moment."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from optuna.storages.journal import JournalFileBackend, JournalStorage

from hetero_bench.records.formats import Record, read_json, write_json

JOURNAL, DESCRIPTION = "journal.log", "study.json"


def open_generation(root: Path, description: Record, fresh_for: str | None) -> Path:
    """The folder of the newest study under `root`, made if there is none.

    `fresh_for` names a submission that wants a new study. It gets one, once: its other jobs and its
    requeued ones join that.
    """
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(root / "generations.lock"):
        folders = sorted((path.parent for path in root.glob(f"*/{DESCRIPTION}")), key=lambda p: int(p.name))
        for folder in reversed(folders):
            if read_json(folder / DESCRIPTION)["fresh_for"] == fresh_for or fresh_for is None:
                return folder
        folder = root / str(int(folders[-1].name) + 1 if folders else 1)
        write_json(folder / DESCRIPTION, description | {"id": secrets.token_hex(8), "fresh_for": fresh_for})
        return folder


class Journal:
    """Optuna's own lock is a file that a killed process leaves behind; the system releases this one."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / JOURNAL
        self.lock = FileLock(folder / "journal.lock")
        with self.exclusive():
            self.storage = JournalStorage(JournalFileBackend(str(self.path), self))  # type: ignore[arg-type]

    def acquire(self) -> bool:
        self.lock.acquire()
        if self.lock.lock_counter == 1:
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
