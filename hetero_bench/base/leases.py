"""Leases lock between machines. GPFS and BeeGFS keep `flock` to one node, but any file system creates a file once.

A lease is a file that names its holder, who touches it every few seconds. On the holder's machine, its process shows
whether it lives. Elsewhere it is dead once the file has been watched for a minute without a change, so no two clocks
are ever compared. filelock's lease works alike, but it never recovers a file that a crash left empty, and it cannot
be asked about its holder without being taken.
"""

import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple, Self

from hetero_bench.base.errors import MachineError

BEAT_SECONDS, SILENT_SECONDS = 3, 60
CLOCK_ERROR_SECONDS = 900  # the most by which `is_locked` expects two machines to disagree
POLL_SECONDS = 0.02

Holder = Literal["alive", "dead", "unknown"]


class _Sign(NamedTuple):
    content: str
    touched: float


_watched: dict[Path, tuple[_Sign, float]] = {}  # the last sign of each lease, and since when it has been seen
_entered: set[tuple[Path, int]] = set()  # the leases of `file_lock`, each with its thread


class Lease:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.content = f"{_machine()} {_process(os.getpid())} {secrets.token_hex(8)}"
        self.released = threading.Event()

    def __enter__(self) -> Self:
        self.wait()
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    @property
    def is_held(self) -> bool:
        """A process that stood still for a minute may have lost it."""
        sign = _sign(self.path)
        return sign is not None and sign.content == self.content

    def take(self) -> bool:
        sign = _sign(self.path)
        if sign is not None:
            if _holder(self.path, sign) != "dead":
                return False
            with Lease(self.path.with_name(f"{self.path.name}.break")):  # or two could each remove the other's file
                if _sign(self.path) == sign:
                    self.path.unlink(missing_ok=True)
        return self._create()

    def take_unless_alive(self) -> bool:
        """Wait only until it is known whether the holder lives."""
        while (sign := _sign(self.path)) and _holder(self.path, sign) == "unknown":
            time.sleep(POLL_SECONDS)
        return self.take()

    def wait(self, timeout: float | None = None) -> None:
        started = time.monotonic()
        while not self.take():
            waited = time.monotonic() - started
            if timeout is not None and waited > timeout:
                raise MachineError(f"Another process has held {self.path} for too long.", "Try again once it ends.")
            time.sleep(min(1, max(POLL_SECONDS, waited / 20)))

    def release(self) -> None:
        try:
            self._give_up()
        except KeyboardInterrupt:  # a process that lives on would wait for its own lease for ever
            self._give_up()
            raise

    def _give_up(self) -> None:
        self.released.set()
        if self.is_held:
            self.path.unlink(missing_ok=True)

    def _create(self) -> bool:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with self.path.open("x") as file:
                file.write(self.content)
            self.released = threading.Event()
            threading.Thread(target=self._beat, args=(self.released,), daemon=True).start()
        except FileExistsError:
            return False
        except BaseException:
            self.released.set()
            with suppress(OSError):
                self.path.unlink()
            raise
        return True

    def _beat(self, released: threading.Event) -> None:
        while not released.wait(BEAT_SECONDS):
            with suppress(OSError):
                if self.is_held:
                    os.utime(self.path)


@contextmanager
def file_lock(path: Path, timeout: float | None = None) -> Iterator[None]:
    """Hold a lease during the block. The same thread may enter it again."""
    entry = path, threading.get_ident()
    if entry in _entered:
        yield
        return
    lease = Lease(path)
    lease.wait(timeout)
    _entered.add(entry)
    try:
        yield
    finally:
        _entered.remove(entry)
        lease.release()


def may_be_alive(path: Path) -> bool:
    """Return False only if the lease's holder is gone for certain, so that its work may be taken."""
    sign = _sign(path)
    return sign is not None and _holder(path, sign) != "dead"


def is_locked(path: Path) -> bool:
    """Guess whether the lease's holder lives, for a command that only shows it and cannot watch for a minute."""
    sign = _sign(path)
    if sign is None:
        return False
    holder = _holder(path, sign)
    if holder == "unknown":
        return time.time() - sign.touched < CLOCK_ERROR_SECONDS
    return holder == "alive"


def _sign(path: Path) -> _Sign | None:
    try:
        with path.open(errors="replace") as file:  # NFS asks the server when a file is opened, and not for `stat`
            return _Sign(file.read(), os.fstat(file.fileno()).st_mtime)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _holder(path: Path, sign: _Sign) -> Holder:
    words = sign.content.split()
    if len(words) == 3 and words[0] == _machine():
        pid = int(words[1].partition(":")[0])
        return "alive" if _process(pid) == words[1] else "dead"
    earlier, since = _watched.setdefault(path, (sign, time.monotonic()))
    if earlier != sign:
        _watched[path] = sign, time.monotonic()
        return "alive"
    return "dead" if time.monotonic() - since > SILENT_SECONDS else "unknown"


@cache
def _machine() -> str:
    """Processes with the same answer can see each other in /proc."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{socket.gethostname()}:{boot}:{Path('/proc/self/ns/pid').stat().st_ino}:{os.getuid()}"


def _process(pid: int) -> str | None:
    """Return a living process's id and start, which no later process shares."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, start = fields[0], fields[19]
    return None if state == "Z" else f"{pid}:{start}"
