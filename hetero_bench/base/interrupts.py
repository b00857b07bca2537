"""Ctrl-C, `kill` and Slurm's signal stop the work, but let the records be finished."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from hetero_bench.base.errors import MachineError

# Workers ignore the signals of terminals and schedulers. This one, from their parent, is their Ctrl-C.
STOP = signal.SIGUSR1
TIME_IS_UP = signal.SIGUSR2  # submitit has Slurm send it two minutes before the limit, and then requeues the job
# The seconds that running work gets to save itself: when it is interrupted, and when its time is up.
SECONDS_TO_STOP, SECONDS_TO_SAVE = 10, 60


@contextmanager
def handling(handler: Any, *numbers: signal.Signals) -> Iterator[None]:
    """Only the main thread gets signals, and only it may say what they do."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handler) for number in numbers if in_main_thread}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


@contextmanager
def termination_as_interrupt(hang_up: bool = False) -> Iterator[None]:
    """Treat SIGTERM, and a closed terminal if asked, as Ctrl-C, unless a launcher has its own plans for them."""
    numbers = [signal.SIGTERM, signal.SIGHUP] if hang_up else [signal.SIGTERM]
    unclaimed = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    with handling(signal.default_int_handler, *unclaimed), _time_limit_as_failure():
        yield


class _TimeIsUp(KeyboardInterrupt):
    """It passes every `except Exception`, so that no trial, member or model is blamed for it."""


class _TimeLimit:
    """It handles Slurm's signal. A launcher's own handler either requeues the job and exits, or raises an error."""

    def __init__(self, launchers: Any) -> None:
        self.launchers = launchers

    def __call__(self, number: int, frame: Any) -> None:
        if self.launchers == signal.SIG_DFL:
            raise _TimeIsUp
        try:
            self.launchers(number, frame)
        except Exception as error:
            raise _TimeIsUp from error


@contextmanager
def _time_limit_as_failure() -> Iterator[None]:
    previous = signal.getsignal(TIME_IS_UP)
    if previous in (None, signal.SIG_IGN) or isinstance(previous, _TimeLimit):
        yield
        return
    try:
        with handling(_TimeLimit(previous), TIME_IS_UP):
            yield
    except _TimeIsUp as signalled:
        raise MachineError(
            "The job's time is up, and it is not requeued.",
            "Repeat the command to go on, or raise cluster.timeout_min or cluster.requeues.",
            "cluster.requeues",
        ) from signalled.__cause__


@contextmanager
def deferring_interrupts() -> Iterator[None]:
    """An interrupt during the block takes effect when it ends."""
    received: list[int] = []
    live = [n for n in (signal.SIGINT, signal.SIGTERM, STOP) if signal.getsignal(n) is signal.default_int_handler]
    if callable(signal.getsignal(TIME_IS_UP)):
        live.append(TIME_IS_UP)
    try:
        with handling(lambda number, _: received.append(number), *live):
            yield
    finally:
        for number in received:
            signal.raise_signal(number)


@contextmanager
def before_time_is_up(prepare: Callable[[], None]) -> Iterator[None]:
    """Call `prepare` at Slurm's signal, and then do what the signal would have done."""
    previous = signal.getsignal(TIME_IS_UP)

    def hear(number: int, _: object) -> None:
        prepare()
        _pass_on(TIME_IS_UP, previous)

    with handling(hear, *([] if previous in (None, signal.SIG_IGN) else [TIME_IS_UP])):
        yield


class LastWords:
    """It calls `save` before a signal takes effect. After `hold`, a signal waits some time for `rest`.

    A signal that is repeated takes effect at once.
    """

    def __init__(self, save: Callable[[], None]) -> None:
        self.save = save
        self.is_busy = False
        self.waiting: dict[signal.Signals, threading.Timer] = {}
        numbers = signal.SIGINT, signal.SIGTERM, STOP, TIME_IS_UP
        self.previous = {number: handler for number in numbers if (handler := signal.getsignal(number)) is not None}
        self.handling = handling(self._hear, *self.previous)

    def __enter__(self) -> Self:
        self.handling.__enter__()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        waiting = self._stop_waiting()
        self.handling.__exit__(None, None, None)
        if kind is None or issubclass(kind, Exception):  # an error must not swallow a signal
            for number in waiting:
                signal.raise_signal(number)

    def hold(self) -> None:
        """From now until `rest`, the state is not one that could be saved."""
        self.is_busy = True

    def rest(self) -> None:
        self.is_busy = False
        if self.waiting:
            self._settle()

    def _hear(self, code: int, _: object) -> None:
        number = signal.Signals(code)
        if number in self.waiting:
            self.waiting.pop(number).cancel()
            _pass_on(number, self.previous[number])
            return
        seconds = SECONDS_TO_SAVE if number in (STOP, TIME_IS_UP) else SECONDS_TO_STOP
        self.waiting[number] = threading.Timer(seconds, os.kill, (os.getpid(), number))
        if not self.is_busy:
            self._settle()
        elif self.previous[number] != signal.SIG_IGN:
            self.waiting[number].start()

    def _settle(self) -> None:
        self.is_busy = True
        self.save()
        self.is_busy = False
        for number in self._stop_waiting():
            _pass_on(number, self.previous[number])

    def _stop_waiting(self) -> list[signal.Signals]:
        waiting, self.waiting = self.waiting, {}
        for timer in waiting.values():
            timer.cancel()
        return list(waiting)


def _pass_on(number: signal.Signals, handler: Any) -> None:
    with handling(handler, number):
        signal.raise_signal(number)
