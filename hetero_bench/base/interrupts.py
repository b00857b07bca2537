"""Ctrl-C and `kill`: stop the work at once, but let the records be finished."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Workers ignore the signals of terminals and schedulers. This one, from their parent, is their Ctrl-C.
STOP = signal.SIGUSR1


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
    with handling(signal.default_int_handler, *(n for n in numbers if signal.getsignal(n) == signal.SIG_DFL)):
        yield


@contextmanager
def deferring_interrupts() -> Iterator[None]:
    """An interrupt during the block takes effect when it ends."""
    received: list[int] = []
    live = [n for n in (signal.SIGINT, signal.SIGTERM, STOP) if signal.getsignal(n) is signal.default_int_handler]
    with handling(lambda number, _: received.append(number), *live):
        yield
    if received:
        raise KeyboardInterrupt
