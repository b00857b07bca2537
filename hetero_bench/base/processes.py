"""Worker processes that start cheaply, talk through a pipe, and never outlive their parent."""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Self

from hetero_bench.base.errors import UserError

# Imported once, by the server that workers are forked from.
PRELOAD = ["hetero_bench.models", "hetero_bench.training.workers", "hetero_bench.nn.fused"]
# A terminal or a scheduler sends these to the whole job. What they mean is for the parent to decide.
PARENTS_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR2") if hasattr(signal, name)]


@dataclass(frozen=True)
class Ended:
    """A worker's last message: it returned (`code` 0) or was killed."""

    code: int


class Workers:
    """A set of processes, each running `target(pipe, *arguments)`. Leaving the block kills them."""

    def __init__(self) -> None:
        self.processes: dict[Connection, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.kill()
        for pipe, process in self.processes.items():
            process.join()
            pipe.close()

    def start(self, target: Callable[..., None], *arguments: Any) -> Connection:
        context = warm_up()
        ours, theirs = context.Pipe()
        process = context.Process(target=_work, args=(target, theirs, *arguments))
        process.start()
        theirs.close()
        self.processes[ours] = process
        return ours

    def receive(self, timeout: float | None = None) -> Iterator[tuple[Connection, Any]]:
        """The messages that arrive within `timeout`. An exception in a worker is raised here."""
        for pipe in wait(list(self.processes), timeout):
            assert isinstance(pipe, Connection)
            try:
                message = pipe.recv()
            except (EOFError, OSError):
                process = self.processes.pop(pipe)
                process.join()
                pipe.close()
                message = Ended(process.exitcode)
            if isinstance(message, Exception):
                raise message
            yield pipe, message


def warm_up() -> Any:
    """Have the workers' imports begin in the background. Forking this process would copy its threads' locks."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    from multiprocessing import forkserver

    context = multiprocessing.get_context("forkserver")
    # A child takes over its parent's default start method by name, and joblib's must be imported to exist.
    context.set_forkserver_preload(PRELOAD + ["joblib"] * ("joblib.externals.loky" in sys.modules))
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in PARENTS_SIGNALS}
    try:
        forkserver.ensure_running()  # the server, and so each worker, inherits the ignored signals
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return context


def _work(target: Callable[..., None], pipe: Connection, *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        target(pipe, *arguments)
    except Exception as error:
        with suppress(OSError):  # the parent is gone
            pipe.send(error if isinstance(error, UserError | OSError) else RuntimeError(traceback.format_exc()))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
