"""Results go to standard output, and progress and warnings to standard error."""

import re
import sys
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment
from rich.text import Text

# Control characters but for tab and newline, which can drive a terminal, and those that reverse the text after them.
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_collectors: list[list[str]] = []


def printable(text: str) -> str:
    """Spell out each control character, as in \\x1b."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0]).strip("'"), text)


class _TextOnlyConsole(Console):
    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterator[Segment]:
        for segment in super().render(renderable, options):
            yield segment if segment.control else Segment(printable(segment.text), segment.style)


def console(stderr: bool = False) -> Console:
    """Labels are the user's text, never markup or an escape sequence; and a path is never broken over lines."""
    return _TextOnlyConsole(
        stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True, force_jupyter=False
    )


def say(message: str) -> None:
    print(printable(message), flush=True)


def note(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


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


def show_rows(title: str, rows: Collection[tuple[str, str]]) -> None:
    out = console()
    width = max(len(label) for label, _ in rows)
    out.print(Text(title, style="bold"))
    for label, value in rows:
        indented = value.replace("\n", "\n" + " " * (width + 4))
        out.print(Text.assemble("  ", (label.ljust(width), "cyan"), "  ", indented))


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def count(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}es" if noun.endswith("s") else f"{number:,} {noun}s"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
