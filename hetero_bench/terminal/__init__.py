"""What the user reads. Results go to standard output; progress and warnings to standard error."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO

from rich.console import Console
from rich.text import Text

_collectors: list[list[str]] = []


def console(stderr: bool = False) -> Console:
    """Labels are the user's text, never markup; and a path or link is never broken over lines."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True, force_jupyter=False)


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    if _collectors:
        _collectors[-1].append(message)
    else:
        note(f"warning: {message}")


@contextmanager
def collecting_warnings(heard: list[str]) -> Iterator[None]:
    """Show nothing during the block, and add its warnings to `heard`."""
    _collectors.append(heard)
    try:
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(str(message))
            yield
    finally:
        _collectors.pop()


def show_rows(title: str, rows: Iterable[tuple[str, str]]) -> None:
    """A heading, then labels and values in two columns."""
    rows, out = list(rows), console()
    width = max(len(label) for label, _ in rows)
    out.print(Text(title, style="bold"))
    for label, value in rows:
        out.print(
            Text.assemble("  ", (label.ljust(width), "cyan"), "  ", value.replace("\n", "\n" + " " * (width + 4)))
        )


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
