"""The one loop that hands work to workers: a run's stacks, a sweep's trials and a study's cells.

A worker that crashes or meets a CUDA error is replaced, since such an error spoils its process for good. Its work is
tried once more, on another device if there is one. A GPU that keeps failing, or that others have filled, gets no more
work.
"""

import os
import signal
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Generic, Protocol, TypeVar

from hetero_bench.base.errors import MachineError, SettingsError
from hetero_bench.base.interrupts import SECONDS_TO_SAVE, SECONDS_TO_STOP, before_time_is_up
from hetero_bench.base.processes import Ended, Workers, is_worker, portable
from hetero_bench.training.failures import describe_error, is_device_fault, is_the_machines

POLL_SECONDS = 1.0
FAILURES_TO_RETIRE = 2  # of different work, in a row: one bad piece of work says nothing of the GPU
AFTER_A_LOSS = (
    "The finished ones are kept. Run this again, on another machine or with fewer workers, "
    "or lower train.stack or model.hidden."
)


class Parent(Protocol):
    def tell(self, message: Any) -> None: ...

    def ask(self, message: Any) -> Any: ...


class Work(Protocol):
    def run(self, device: str, parent: Parent) -> Any: ...


W = TypeVar("W", bound=Work)


@dataclass(frozen=True)
class Ending(Generic[W]):
    """It has the work's `answer`, or its `error`. Work that lost its worker twice has a `MachineError`."""

    work: W
    answer: Any = None
    error: Exception | None = None


@dataclass(frozen=True)
class Workload(Generic[W]):
    take: Callable[[], W | None]  # work for an idle worker, if there is any now
    hear: Callable[[W, Any], Any] = lambda work, message: None
    expects_more: Callable[[], bool] = lambda: False  # though none runs here, as when other jobs hold the rest
    seconds_to_stop: float = SECONDS_TO_STOP  # that running work gets to save itself and record an interruption


def dispatch(workload: Workload[W], devices: Sequence[str], isolated: bool = False) -> Generator[Ending[W], None, None]:
    """Run the work with one worker for each of `devices`, and yield each piece as it ends.

    One worker on a CPU is this process, unless it is to be `isolated`. A worker of an outer loop is isolated already.
    """
    needs_own_process = isolated or list(devices) != ["cpu"]
    if len(devices) == 1 and (is_worker() or not needs_own_process):
        yield from _run_here(workload, devices[0])
    else:
        yield from _Pool(workload, devices).run()


def _run_here(workload: Workload[W], device: str) -> Iterator[Ending[W]]:
    while (work := workload.take()) or workload.expects_more():
        if work is None:
            time.sleep(POLL_SECONDS)
            continue
        try:
            ending = Ending(work, answer=work.run(device, _SameProcess(workload, work)))
        except Exception as error:
            if is_device_fault(error):  # for the outer loop, which replaces this process
                raise
            ending = Ending(work, error=error)
        yield ending


@dataclass(frozen=True)
class _SameProcess:
    workload: Workload[Any]
    work: Work

    def ask(self, message: Any) -> Any:
        return self.workload.hear(self.work, message)

    def tell(self, message: Any) -> None:
        self.ask(message)


@dataclass(frozen=True, eq=False)
class _Attempt(Generic[W]):
    work: W
    failed_on: str | None = None  # the device of the attempt before


@dataclass(eq=False)
class _Seat(Generic[W]):
    device: str
    pipe: Connection | None = None
    attempt: _Attempt[W] | None = None


class _Pool(Generic[W]):
    def __init__(self, workload: Workload[W], devices: Sequence[str]) -> None:
        self.workload = workload
        self.workers = Workers()
        self.seats = [_Seat[W](device) for device in devices]
        self.retries: list[_Attempt[W]] = []
        self.failures: dict[str, list[W]] = defaultdict(list)  # on each device, since its last success
        self.retired: set[str] = set()
        self.warned: set[str] = set()

    def run(self) -> Iterator[Ending[W]]:
        with self.workers, before_time_is_up(lambda: self._interrupt(SECONDS_TO_SAVE)):
            try:
                while self._hand_out() or self.workload.expects_more():
                    for pipe, message in self.workers.receive(POLL_SECONDS):
                        seat = next(seat for seat in self.seats if seat.pipe is pipe)
                        yield from self._handle(seat, message)
            except (KeyboardInterrupt, GeneratorExit):
                self._interrupt(self.workload.seconds_to_stop)
                raise

    def _interrupt(self, seconds: float) -> None:
        self.workers.interrupt([seat.pipe for seat in self.seats if seat.pipe and seat.attempt], seconds)

    def _hand_out(self) -> bool:
        """Give work to each idle worker, and say whether any is busy."""
        usable = [seat for seat in self.seats if seat.device not in self.retired]
        has_one_device = len({seat.device for seat in usable}) == 1
        for seat in sorted(usable, key=lambda seat: seat.pipe is None):  # those that have a process come first
            if seat.attempt:
                continue
            retries = [retry for retry in self.retries if has_one_device or retry.failed_on != seat.device]
            if retries:
                self.retries.remove(retries[0])
                self._begin(seat, retries[0])
            elif work := self.workload.take():
                self._begin(seat, _Attempt(work))
        return any(seat.attempt for seat in self.seats)

    def _begin(self, seat: _Seat[W], attempt: _Attempt[W]) -> None:
        if seat.pipe is None:
            seat.pipe = self.workers.start(_serve, seat.device)
        seat.attempt = attempt
        self.workers.send(seat.pipe, attempt.work)

    def _handle(self, seat: _Seat[W], message: Any) -> Iterator[Ending[W]]:
        assert seat.pipe is not None
        if isinstance(message, _Warning):
            self._warn(message.text)
        elif seat.attempt is None:  # all else that an idle worker can do is die
            seat.pipe = None
        elif isinstance(message, _Message):
            reply = self.workload.hear(seat.attempt.work, message.content)
            if message.wants_reply:
                self.workers.send(seat.pipe, reply)
        elif isinstance(message, _Answer):
            work = seat.attempt.work
            seat.attempt = None
            self.failures[seat.device].clear()
            yield Ending(work, answer=message.value, error=message.error)
        elif isinstance(message, Ended):
            was_killed = message.code == -signal.SIGKILL  # only the host does that, so it says nothing of the GPU
            yield from self._replace(seat, _cause_of_death(message.code), blames_device=not was_killed)
        else:  # a `_Fault`
            self.workers.end(seat.pipe)
            yield from self._replace(seat, message.cause, blames_device=True)

    def _replace(self, seat: _Seat[W], cause: str, blames_device: bool) -> Iterator[Ending[W]]:
        attempt = seat.attempt
        device = seat.device
        assert attempt is not None
        seat.pipe = seat.attempt = None
        if attempt.failed_on is None:
            self._warn(f"A worker on {device} failed: {cause}. Its work is tried again.")
            self.retries.append(_Attempt(attempt.work, failed_on=device))
        else:
            yield Ending(attempt.work, error=MachineError(f"A training failed twice: {cause}.", AFTER_A_LOSS))

        failures = self.failures[device]
        if blames_device and not any(work is attempt.work for work in failures):
            failures.append(attempt.work)
        if device != "cpu" and len(failures) >= FAILURES_TO_RETIRE:
            self.retired.add(device)
            if all(seat.device in self.retired for seat in self.seats):
                raise MachineError(
                    f"Every GPU keeps failing, {device} last: {cause}.",
                    "What is finished is kept. Run this again on another machine, or with train.device=cpu.",
                )
            self._warn(f"{device} keeps failing, and gets no more work.")

    def _warn(self, text: str) -> None:
        if text not in self.warned:
            self.warned.add(text)
            warnings.warn(text, stacklevel=1)


def _cause_of_death(code: int) -> str:
    if code == -signal.SIGKILL:
        remedy = ", which cluster.mem_gb raises" if "SLURM_JOB_ID" in os.environ else ""
        return f"its process was killed, most likely for lack of memory on the host{remedy}"
    if code < 0:
        return f"its process crashed ({signal.strsignal(-code)})"
    return f"its process crashed (exit status {code})"


# What follows runs in a worker, which sends one of these four.


@dataclass(frozen=True)
class _Message:
    content: Any
    wants_reply: bool


@dataclass(frozen=True)
class _Warning:
    text: str


@dataclass(frozen=True)
class _Answer:
    value: Any = None
    error: Exception | None = None


@dataclass(frozen=True)
class _Fault:
    cause: str


@dataclass(frozen=True)
class _ThroughPipe:
    pipe: Connection

    def tell(self, message: Any) -> None:
        self.pipe.send(_Message(message, wants_reply=False))

    def ask(self, message: Any) -> Any:
        self.pipe.send(_Message(message, wants_reply=True))
        return self.pipe.recv()


def _serve(pipe: Connection, device: str) -> None:
    os.environ["NVIDIA_TF32_OVERRIDE"] = "0"  # for a model that turns TF32 on again, as `cudnn.flags()` does by default
    warnings.showwarning = lambda message, *_, **__: pipe.send(_Warning(str(message)))
    while True:
        work = pipe.recv()
        try:
            pipe.send(_Answer(work.run(device, _ThroughPipe(pipe))))
        except Exception as error:
            if is_device_fault(error):
                first_line = str(error).strip().partition("\n")[0]
                pipe.send(_Fault(first_line.rstrip(".")))
            elif is_the_machines(error) != isinstance(error, MachineError | OSError):  # a pipe drops what tells
                kind = MachineError if is_the_machines(error) else SettingsError
                pipe.send(_Answer(error=kind(describe_error(error))))
            else:
                pipe.send(_Answer(error=portable(error)))
