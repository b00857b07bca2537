"""Worker processes start cheaply, talk through a pipe, and never outlive their parent."""

import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import forkserver
from multiprocessing.connection import Connection, wait
from types import ModuleType
from typing import Any

from hetero_bench.base import frozen
from hetero_bench.base.errors import Failure, MachineError, SettingsError, UserError
from hetero_bench.base.interrupts import STOP, handling
from hetero_bench.base.watching import freezing

try:
    from cloudpickle import dumps  # it also carries a class that a notebook or a script defines
except ImportError:  # the benchmarks run on machines that have only the core's packages
    from pickle import dumps

# Imported once, by the server that workers are forked from.
PRELOAD = ["hetero_bench.models", "hetero_bench.training.workers.work", "hetero_bench.nn.fused"]
# A terminal or a scheduler sends these to the whole job. What they mean is for the parent to decide.
PARENTS_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2)

_is_worker = False


class WorkerError(RuntimeError):
    """It stands for an exception in a worker, whose class may not survive the pipe."""


@dataclass(frozen=True)
class Ended:
    """A worker returned (`code` 0) or was killed."""

    code: int


class Workers(AbstractContextManager["Workers"]):
    """Each process runs `target(pipe, *arguments)`. Leaving the block kills them."""

    def __init__(self) -> None:
        self.processes: dict[Connection, Any] = {}

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.kill()
        for pipe in list(self.processes):
            self.end(pipe)

    def start(self, target: Callable[..., None], *arguments: Any) -> Connection:
        context = warm_up()
        ours, theirs = context.Pipe()
        call = dumps((target, arguments))
        process = context.Process(target=_work, args=(theirs, dict(os.environ), frozen.code, call))
        with _without_main():
            process.start()
        theirs.close()
        self.processes[ours] = process
        return ours

    def send(self, pipe: Connection, message: Any) -> None:
        content = dumps(message)
        with suppress(OSError):  # a dead worker is reported by its `Ended`
            pipe.send_bytes(content)

    def receive(self, timeout: float | None = None) -> Iterator[tuple[Connection, Any]]:
        """Yield the messages that arrive within `timeout`. An exception in a worker is raised here."""
        for pipe in wait(list(self.processes), timeout):
            assert isinstance(pipe, Connection)
            try:
                message = pipe.recv()
            except (EOFError, OSError):
                self.processes[pipe].join()
                message = Ended(self.end(pipe))
            if isinstance(message, Exception):
                raise message
            yield pipe, message

    def end(self, pipe: Connection) -> int:
        """Kill a worker if it lives, and return its exit code."""
        process = self.processes.pop(pipe)
        process.kill()
        process.join()
        pipe.close()
        return process.exitcode

    def interrupt(self, pipes: Iterable[Connection], seconds: float) -> None:
        processes = [self.processes[pipe] for pipe in pipes if pipe in self.processes]
        for process in processes:
            with suppress(ProcessLookupError):
                os.kill(process.pid, STOP)
        deadline = time.monotonic() + seconds
        for process in processes:
            process.join(max(0, deadline - time.monotonic()))


def is_worker() -> bool:
    return _is_worker


def portable(error: Exception) -> Exception:
    """Return the error as a pipe can carry it. A bug takes its traceback along as text."""
    if isinstance(error, Failure):
        kind = next(kind for kind in (UserError, SettingsError, MachineError) if isinstance(error, kind))
        return kind(error.cause, error.remedy, error.key)
    if isinstance(error, OSError) and error.strerror:
        return OSError(error.errno, error.strerror, error.filename)
    carried = WorkerError(f"{type(error).__name__}: {error}")
    carried.add_note("".join(traceback.format_exception(error)))
    return carried


def warm_up() -> Any:
    """Have the workers' imports begin in the background. Forking this process would copy its threads' locks."""
    context = multiprocessing.get_context("forkserver")
    # A child takes over its parent's default start method by name, and joblib's must be imported to exist.
    launcher = ["joblib"] if "joblib.externals.loky" in sys.modules else []
    context.set_forkserver_preload(PRELOAD + launcher)
    try:
        with handling(signal.SIG_IGN, *PARENTS_SIGNALS), _without_main():
            forkserver.ensure_running()  # the server, and so each worker, inherits the ignored signals
    except OSError as error:
        if "path too long" not in str(error):
            raise
        raise MachineError(
            f"Worker processes need a socket in {tempfile.gettempdir()}, and that path is too long for one.",
            "Set TMPDIR to a folder whose path has at most 70 characters.",
        ) from error
    return context


@contextmanager
def _without_main() -> Iterator[None]:
    """A new process would run the caller's script again, and one without a `__main__` guard would never end."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _work(pipe: Connection, environment: dict[str, str], code: frozen.Code, call: bytes) -> None:
    global _is_worker
    _is_worker = True
    os.environ.clear()  # it is the server's, which may be as old as the notebook that started it
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(STOP, signal.default_int_handler)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        with freezing(code):
            target, arguments = pickle.loads(call)
            target(pipe, *arguments)
    except KeyboardInterrupt:
        pass
    except Exception as error:
        with suppress(OSError):  # the parent is gone
            pipe.send(portable(error))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
