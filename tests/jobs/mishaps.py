"""A machine that fails at a job's n-th write or epoch, in whichever of its processes that comes."""

import errno
import os
import signal
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

from hetero_bench.base.interrupts import handling
from hetero_bench.base.processes import is_worker
from hetero_bench.training.stack_training import StackTraining
from hetero_bench.training.workers import dispatch

KINDS = "full disk", "kill", "signal"
WRITING = os.O_WRONLY | os.O_RDWR
_serve = dispatch._serve
_active = []


@dataclass(frozen=True)
class Mishap:
    """It strikes at the moments in `at`. A kill counts the workers' moments only, and a full disk the writes."""

    kind: str
    at: range
    output: Path
    command: int  # the id of its process

    def tally(self, kind):
        """Return the file that gets a byte for each moment at which such a mishap could strike."""
        return self.output.with_name(f"moments of {kind}")

    def moment(self, is_write):
        counts = {"full disk": is_write, "kill": is_worker(), "signal": True}
        places = {}
        for kind in filter(counts.get, KINDS):
            with self.tally(kind).open("ab", buffering=0) as tally:
                tally.write(b".")
                places[kind] = tally.tell()
        if places.get(self.kind, 0) not in self.at:
            return
        if self.kind == "full disk":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if self.kind == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        os.kill(self.command, signal.SIGUSR2)

    @contextmanager
    def in_this_process(self):
        epoch = StackTraining.epoch
        _listen()
        _active.append(self)
        try:
            with (
                patch.object(StackTraining, "epoch", lambda training: (self.moment(False), epoch(training))),
                patch.object(os, "fsync", lambda file: self.moment(True)),  # real ones only cost time
            ):
                yield
        finally:
            _active.clear()

    def serve(self, *arguments):
        with self.in_this_process():
            _serve(*arguments)

    @contextmanager
    def everywhere(self):
        for kind in KINDS:
            self.tally(kind).write_bytes(b"")
        with (
            self.in_this_process(),
            patch.object(dispatch, "_serve", self.serve),
            handling(_give_up, signal.SIGUSR2),
        ):
            yield


def _give_up(*_):
    from submitit.core.utils import UncompletedJobError

    raise UncompletedJobError("Job not requeued because: timed-out too many times.")


@cache
def _listen():
    def hear(event, arguments):
        if _active and (event in ("os.mkdir", "os.rename") or (event == "open" and arguments[2] & WRITING)):
            for mishap in _active:
                if str(arguments[0]).startswith(str(mishap.output)):
                    mishap.moment(True)

    sys.addaudithook(hear)
