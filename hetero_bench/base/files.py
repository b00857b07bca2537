"""Files that several processes share: atomic writes, and locks that the system frees when their holder dies."""

import fcntl
import os
import secrets
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from filelock import BaseFileLock, FileLock, SoftFileLock

from hetero_bench.base.errors import ScratchError

# Mount options under which a lock holds on one machine only: NFS's, Lustre's and SMB's.
LOCAL_LOCK_OPTIONS = {"nolock", "local_lock=all", "local_lock=flock", "localflock", "nobrl"}
IN_MEMORY = ("tmpfs", "ramfs")


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block succeeds, and vanishes if it does not."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_writable(folder: Path) -> None:
    """Raise now the error that would otherwise come when the work is done."""
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from error


def write_text(path: Path, text: str) -> None:
    with atomically(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_bytes(path: Path, content: bytes) -> None:
    with atomically(path) as scratch:
        scratch.write_bytes(content)


def file_lock(path: Path, **options: Any) -> BaseFileLock:
    """A lock on `path`, with `filelock`'s options. It warns once of a file system whose locks cannot be trusted."""
    path.parent.mkdir(parents=True, exist_ok=True)
    has_flock = _has_flock(path.parent)
    if (not has_flock or "SLURM_JOB_ID" in os.environ) and (problem := lock_problem(path.parent)):
        _warn_once(f"{problem} Set paths.output to a folder on another file system.")
    return FileLock(path, **options) if has_flock else SoftFileLock(path, **options)


def is_locked(path: Path) -> bool:
    """Whether a living process holds the lock on `path`. This writes nothing."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except OSError:  # it is held; or the file system has no flock, and there the file itself is the lock
        return True
    return False


def lock_problem(folder: Path) -> str | None:
    """Why jobs on several machines cannot rely on locks in `folder`; None if nothing speaks against it."""
    mount = _mount_of(folder)
    if mount is None:
        return None
    name = f"The {mount.fstype} file system at {mount.mountpoint}"
    if local := LOCAL_LOCK_OPTIONS.intersection(mount.opts.split(",")):
        return f"{name} is mounted with {min(local)}, so jobs on different nodes do not see each other's locks."
    if not _has_flock(folder):
        return f"{name} has no flock, so a killed job can leave a .lock file that you must delete."
    return None


def scratch_folder() -> Path:
    """For temporary files that are to free memory, which those in /tmp do not on every system."""
    usual = Path(tempfile.gettempdir())
    for folder in (usual, Path("/var/tmp")):
        mount = _mount_of(folder)
        if os.access(folder, os.W_OK) and not (mount and mount.fstype in IN_MEMORY):
            return folder
    raise ScratchError(f"The files in {usual} are held in memory, so they save none. Set TMPDIR to a folder on a disk.")


def _mount_of(folder: Path) -> Any:
    folder = folder.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.is_relative_to(mount.mountpoint)]
    latest_first = reversed(mounts)  # a later mount hides an earlier one
    return max(latest_first, key=lambda mount: len(mount.mountpoint), default=None)


def _has_flock(folder: Path) -> bool:
    check_writable(folder)
    with tempfile.TemporaryFile(dir=folder) as probe:
        try:
            fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


@cache
def _warn_once(message: str) -> None:
    warnings.warn(message, stacklevel=1)
