import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from hetero_bench.base.errors import MachineError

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
    write_bytes(path, text.encode())


def write_bytes(path: Path, content: bytes) -> None:
    with atomically(path) as scratch:
        scratch.write_bytes(content)


def scratch_folder() -> Path:
    """Find a folder whose files free memory, which those in /tmp do not on every system."""
    usual = Path(tempfile.gettempdir())
    for folder in (usual, Path("/var/tmp")):
        mount = _mount_of(folder)
        if os.access(folder, os.W_OK) and not (mount and mount.fstype in IN_MEMORY):
            return folder
    cause = f"The files in {usual} are held in memory, so they save none."
    raise MachineError(cause, "Set TMPDIR to a folder on a disk.")


def _mount_of(folder: Path) -> Any:
    folder = folder.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.is_relative_to(mount.mountpoint)]
    latest_first = reversed(mounts)  # a later mount hides an earlier one
    return max(latest_first, key=lambda mount: len(mount.mountpoint), default=None)
