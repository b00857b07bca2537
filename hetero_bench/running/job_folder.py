"""One job at a time holds a folder. A killed job's work is taken up, and no complete result is lost."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from hetero_bench.base.errors import UserError
from hetero_bench.base.files import check_writable
from hetero_bench.base.leases import Lease
from hetero_bench.base.terminal import note
from hetero_bench.config.resolvers import STAMPED
from hetero_bench.experiment.identity import key_of
from hetero_bench.experiment.job import Job
from hetero_bench.records.folders import JOB_LOCK, MARKER
from hetero_bench.records.formats import DamagedError, read_json, write_json
from hetero_bench.records.kept_source import SOURCE
from hetero_bench.records.result import RESULT, GraphResult, Result, read_result
from hetero_bench.records.saved_model import DESCRIPTION, MODEL

EARLIER = "earlier"
RESULT_FILES = re.compile(
    r"result\.json|(curves|predictions|readings)\.npz|(predictions|trials)\.csv|(diagnosis|sweep)\.html"
    r"|(rerun|best|best_split_\d+)\.yaml"
)


@dataclass(frozen=True)
class JobFolder:
    path: Path
    id: str  # for the result, the same however often the job is taken up or its folder moved
    stored: GraphResult | None  # what it held, if that could be read
    marker: Path
    in_multirun: bool

    @property
    def holds_complete(self) -> bool:
        return self.stored is not None and (not isinstance(self.stored, Result) or self.stored.state == "complete")

    def make_room(self, new: GraphResult) -> None:
        """Remove the files of other work's result. If that is complete, it moves to a subfolder."""
        if self.stored is None or _is_same_work(self.stored, new):
            return
        files = [path for path in self.path.iterdir() if self._is_of_the_result(path)]
        if self.holds_complete:
            aside = next(path for number in count(1) if not (path := self.path / EARLIER / str(number)).exists())
            draft = aside.with_name(f".{aside.name}")
            draft.mkdir(parents=True, exist_ok=True)
            for path in files:
                if path.is_dir():
                    shutil.copytree(path, draft / path.name, dirs_exist_ok=True)
                else:
                    shutil.copy2(path, draft)
            draft.rename(aside)
            note(f"The folder's earlier result is now in {aside}")
        for path in sorted(files, key=lambda path: path.name != RESULT):  # that first, as it vouches for the rest
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()

    def _is_of_the_result(self, path: Path) -> bool:
        """A user's own folder may be called `source` or `model` too."""
        if path.name == SOURCE:
            return isinstance(self.stored, Result) and self.stored.keeps_source and path.is_dir()
        if path.name == MODEL:
            return (path / DESCRIPTION).exists()
        return RESULT_FILES.fullmatch(path.name) is not None

    def finish(self) -> None:
        """The same command will now start afresh. A multirun's jobs are finished together, when it ends."""
        if not self.in_multirun:
            self.marker.unlink(missing_ok=True)


@contextmanager
def hold_folder(job: Job, key: str) -> Iterator[JobFolder]:
    """Hold the job's folder; or, if its name is only a time stamp, the one where the same work was left unfinished."""
    path, lock = _take_up(job, key) or (job.folder, _wait_for(job))
    try:
        marker = path / f"{MARKER}{key}"
        id = _marked(marker).get("id") or key_of([str(path), key])
        stored = None
        with suppress(DamagedError):
            stored = read_result(path)
        write_json(marker, {"id": id, "submission": job.submission, "job": job.folder.name})
        yield JobFolder(path, id, stored, marker, job.in_multirun)
    finally:
        lock.release()


def multirun_markers(output: Path, submission: str) -> list[Path]:
    """Find those of a multirun's jobs, in its own folder or in the folders that it took up."""
    markers = {*output.glob(f"*/*/{MARKER}*"), *Path(submission).glob(f"*/{MARKER}*")}
    return [marker for marker in sorted(markers) if _marked(marker).get("submission") == submission]


def _is_same_work(one: GraphResult, other: GraphResult) -> bool:
    if isinstance(one, Result) and isinstance(other, Result):
        return one.id == other.id
    return (one.config, one.dataset) == (other.config, other.dataset)


def _take_up(job: Job, key: str) -> tuple[Path, Lease] | None:
    stamped = job.folder.parent if job.in_multirun else job.folder
    if not STAMPED.match(stamped.name) or (job.folder / f"{MARKER}{key}").exists():
        return None
    markers = sorted(stamped.parent.glob(f"*/*/{MARKER}{key}" if job.in_multirun else f"*/{MARKER}{key}"))
    submissions = {marker: _marked(marker) for marker in markers if STAMPED.match(marker.parts[len(stamped.parts) - 1])}
    for marker, values in submissions.items():
        if values.get("submission") == job.submission and values.get("job") != job.folder.name:
            continue  # another job of this multirun, which differs only in how it is run
        lock = Lease(marker.parent / JOB_LOCK)
        if lock.take_unless_alive():
            if marker.exists():
                note(f"Taking up an earlier command's work in {marker.parent}")
                return marker.parent, lock
            lock.release()
    return None


def _wait_for(job: Job) -> Lease:
    job.folder.mkdir(parents=True, exist_ok=True)
    check_writable(job.folder)
    lock = Lease(job.folder / JOB_LOCK)
    if job.member_of:  # whose whole job holds the folder above, so that only a dead one can have left a lease here
        lock.path.unlink(missing_ok=True)
    if not lock.take():
        note(f"Waiting for another job that uses {job.folder}. If its machine has died, that takes a minute.")
        lock.wait()
    return lock


def _marked(marker: Path) -> dict[str, str]:
    try:
        return read_json(marker)
    except UserError:
        return {}
