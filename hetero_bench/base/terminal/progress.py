"""Show progress: a bar on a terminal or in a notebook, and a plain line now and then in a log."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from rich import progress as rich

from hetero_bench.base.terminal import console, duration, note

LINE_SECONDS, LONGEST_SILENCE = 5, 120
FRAME_SECONDS = 0.2


class Report(NamedTuple):
    title: str
    share: float
    detail: str
    seconds_left: float | None


_listeners: list[Callable[[Report], None]] = []


@contextmanager
def listening(listener: Callable[[Report], None]) -> Iterator[None]:
    """During the block, the innermost listener hears every update of any progress in this process."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()


def in_notebook() -> bool:
    ipython: Any = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Progress:
    def __init__(self, title: str, total: float, done: float = 0) -> None:
        self.title, self.total = title, total
        # The pace is measured from the first report, so that start-up time does not distort it.
        self.first: tuple[float, float] | None = None
        self.done_before = done
        self.share = done / total
        self.started = time.monotonic()
        self.next_line = self.started + LINE_SECONDS
        self.next_frame = self.started
        self.bar = rich.Progress(
            rich.TextColumn("{task.description}", markup=False),
            rich.BarColumn(),
            rich.TextColumn("{task.fields[status]}", markup=False),
            console=console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            disable=not sys.stderr.isatty() or in_notebook(),
        )
        self.notebook: Any = None  # the handle of its display
        self.task = self.bar.add_task(title, total=total, completed=int(done), status="starting")

    def __enter__(self) -> Self:
        self.bar.start()
        if in_notebook():
            from IPython.display import display

            self.notebook = display(self._as_html(0, "starting"), raw=True, display_id=True)
        return self

    def __exit__(self, error: type[BaseException] | None = None, *_: object) -> None:
        if self.notebook:
            ending = "stopped after" if error else "done in"
            status = f"{ending} {duration(time.monotonic() - self.started)}"
            self.notebook.update(self._as_html(self.share if error else 1, status), raw=True)
        if not self.bar.disable:  # stopping a disabled bar prints an empty line
            self.bar.stop()

    def update(self, done: float, detail: str = "", best: float | None = None, left: float | None = None) -> None:
        """`best` is the best validation score so far. `left` is in seconds, if the caller knows more than the pace."""
        now = time.monotonic()
        if self.first is None and done > self.done_before:
            self.first = now, done
        self.share = done / self.total
        status = [f"{self.share:.0%}", detail, "" if best is None else f"best {100 * best:.2f}"]
        if left is None and self.first and done > self.first[1]:
            left = (self.total - done) * (now - self.first[0]) / (done - self.first[1])
        if left is not None:
            status.append(f"{duration(left)} left")
        if _listeners:
            _listeners[-1](Report(self.title, self.share, detail, left))
        text = ", ".join(filter(None, status))
        self.bar.update(self.task, completed=done, status=text)
        if self.notebook:
            if now >= self.next_frame:
                self.notebook.update(self._as_html(self.share, text), raw=True)
                self.next_frame = now + FRAME_SECONDS
        elif self.bar.disable and now >= self.next_line:
            note(f"{self.title}: {text}")
            self.next_line = now + min(LONGEST_SILENCE, max(LINE_SECONDS, (now - self.started) / 4))

    def _as_html(self, share: float, status: str) -> dict[str, str]:
        """Every Jupyter front end renders HTML's own bar without a widget extension."""
        bar = f'{html.escape(self.title)} <progress value="{share:.3f}"></progress> {html.escape(status)}'
        return {"text/html": bar, "text/plain": f"{self.title}: {status}"}


@contextmanager
def download_progress(name: str) -> Iterator[Callable[[int, int], None]]:
    progress = Progress(f"Downloading {name}", total=1)
    if progress.bar.disable:
        note(progress.title)
    with progress:
        yield lambda done, total: progress.update(min(1, done / total) if total else 0, f"{done / 1e6:.1f} MB")
