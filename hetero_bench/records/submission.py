"""`<paths.output>/.submissions/<id>/` records what a command set out to do, and how far each of its jobs is.

The command and each running job hold a lease, which tells whether they live.
"""

import os
import secrets
import socket
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError

from hetero_bench.base.errors import Failure, UserError
from hetero_bench.base.files import write_text
from hetero_bench.base.leases import file_lock
from hetero_bench.base.terminal import progress
from hetero_bench.records.formats import Record, read_json, write_json
from hetero_bench.records.result import Part

SUBMISSIONS = ".submissions"
COMMAND, SLURM, LOCK, JOBS = "command.json", "slurm.json", "command.lease", "jobs"
WRITE_SECONDS = 3  # between two notes of a job's progress, unless it has news


class TypedCommand(Part):
    title: str
    line: str  # as it was typed
    cwd: str
    started: float
    is_lone: bool = False  # one training or sweep
    slurm_logs: str | None = None  # submitit's folder, with %j for a job's id
    slurm_clusters: str | None = None  # sbatch's --clusters
    user: int = 0  # whose Slurm jobs they are


class Item(Part):
    """It is one of Hydra's jobs, or a study's cell, as it last reported."""

    title: str
    dataset: str = ""
    varied: tuple[str, ...] = ()  # the keys that tell it from its siblings
    is_cell: bool = False
    order: int = 0
    work: float = 1  # roughly in proportion to its time
    state: Literal["queued", "running", "finished", "failed", "interrupted"] = "queued"
    folder: str | None = None  # of its result; from the output folder, if it is in that
    host: str = ""
    started: float | None = None
    updated: float | None = None
    stage: str = ""
    best: float | None = None  # the validation score so far
    searched: float = 0  # the share of a sweep's trials that is done
    seconds_left: float | None = None
    error: str = ""
    log: str | None = None


@dataclass(frozen=True)
class Submission:
    folder: Path

    @classmethod
    @contextmanager
    def new(cls, output: Path, **command: Any) -> Iterator[Self]:
        """Hold the record's lease for the block, which lasts as long as the command."""
        started = time.time()
        folder = output / SUBMISSIONS / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(3)}"
        with file_lock(folder / LOCK):
            whole = TypedCommand(**command, cwd=str(Path.cwd()), started=started, user=os.getuid())
            write_json(folder / COMMAND, whole.model_dump())
            yield cls(folder)

    @property
    def output(self) -> Path:
        return self.folder.parents[1]

    def command(self) -> TypedCommand:
        return _checked(TypedCommand, self.folder / COMMAND)

    def entry(self, name: str) -> "JobEntry":
        return JobEntry(self, name)

    def entries(self) -> list["JobEntry"]:
        return [self.entry(path.stem) for path in self.folder.glob(f"{JOBS}/[!.]*.json")]

    def slurm_ids(self) -> list[str]:
        """Return them in the order of Hydra's jobs."""
        path = self.folder / SLURM
        return list(map(str, read_json(path).get("ids", []))) if path.exists() else []

    def write_slurm_ids(self, ids: list[str]) -> None:
        write_json(self.folder / SLURM, {"ids": ids})


class JobEntry:
    """It is an item's file. Once it is queued, only the process that runs the item writes it."""

    def __init__(self, submission: Submission, name: str) -> None:
        self.submission = submission
        self.path = submission.folder / JOBS / f"{name}.json"
        self.lock = self.path.with_suffix(".lease")
        # A cluster job leaves here what MLflow needs to show it, for the submitting command to log.
        self.running_result = self.path.with_suffix(".running")
        self.written = 0.0
        self.stage = "", ""
        self.sweep: Record = {}  # its `best` and `searched`, which are written with the progress

    def read(self) -> Item:
        return _checked(Item, self.path)

    def queue(self, **values: Any) -> None:
        write_json(self.path, Item(**self._stored(values)).model_dump(exclude_defaults=True))

    def update(self, **values: Any) -> None:
        """A job does not fail for want of this note."""
        self.written = time.time()
        with suppress(OSError, UserError):
            item = self.read().model_copy(update=self._stored(values) | {"updated": self.written})
            write_json(self.path, item.model_dump(exclude_defaults=True))

    @contextmanager
    def running(self) -> Iterator[Self]:
        self.lock.unlink(missing_ok=True)  # only a dead job, or one that was taken for dead, has left one
        with file_lock(self.lock), progress.listening(self._hear):
            self.update(state="running", host=socket.gethostname(), started=time.time(), error="", log=_own_log())
            try:
                yield self
            except Exception as error:
                self._fail(error)
                raise
            except BaseException:
                self.update(state="interrupted")
                raise
            self.update(state="finished")

    def _hear(self, report: progress.Report) -> None:
        if (report.title, report.detail) != self.stage or time.time() - self.written >= WRITE_SECONDS:
            self.stage = report.title, report.detail
            stage = ", ".join(filter(None, [f"{report.title} {report.share:.0%}", report.detail]))
            self.update(stage=stage, seconds_left=report.seconds_left, **self.sweep)

    def _fail(self, error: Exception) -> None:
        log = self.path.with_suffix(".log")
        with suppress(OSError):
            write_text(log, "".join(traceback.format_exception(error)))
        cause = str(error) if isinstance(error, Failure) else f"{type(error).__name__}: {error}"
        self.update(state="failed", error=cause.strip().partition("\n")[0], log=log)

    def _stored(self, values: Mapping[str, Any]) -> Record:
        """Make paths relative, so that the output folder can be moved."""
        stored, output = dict(values), self.submission.output
        for key, value in values.items():
            if isinstance(value, Path):
                stored[key] = str(value.relative_to(output) if value.is_relative_to(output) else value)
        return stored


def _own_log() -> Path | None:
    """Return the file that this process's messages are sent to, as by `nohup` or `sbatch`."""
    log = Path("/proc/self/fd/2").resolve()
    return log if log.is_file() else None


def _checked(kind: type[Any], path: Path) -> Any:
    try:
        return kind.model_validate(read_json(path))
    except ValidationError as error:
        raise UserError(f"{path} is damaged.") from error
