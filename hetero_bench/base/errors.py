"""There are three kinds of failure. The command shows each as one message, without a traceback."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager


class Failure(Exception):
    """`cause` and `remedy` are whole sentences, and `key` is the config key that settles it, if there is one."""

    def __init__(self, cause: str, remedy: str = "", key: str | None = None) -> None:
        super().__init__(cause, remedy, key)
        self.cause = cause
        self.remedy = remedy
        self.key = key

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


class UserError(Failure, ValueError):
    """The input has a mistake, such as a wrong key, file or signature. It is refused before training."""


class SettingsError(Failure):
    """These settings cannot be trained on any machine. Only this kind may be recorded as a trial's or member's end."""


class MachineError(Failure):
    """The machine stopped the work. The job is unfinished, and goes on when it is repeated."""


@contextmanager
def mistakes_in(place: str) -> Iterator[None]:
    """Begin the message of any mistake in the block with where it was made."""
    try:
        yield
    except UserError as error:
        raise UserError(f"In {place}: {error.cause}", error.remedy, error.key) from error


def suggest(wrong: str, options: Iterable[str], prefix: str = "") -> str:
    """Return the remedy for an unknown name: the nearest option if one is near, else all of them."""
    options = sorted(options)
    if nearest := difflib.get_close_matches(wrong.lower(), options, n=1):
        return f"Did you mean {prefix}{nearest[0]}?"
    return f"Choose from: {', '.join(options)}."


def listing(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(name if len(name) <= 40 else f"{name[:39]}…" for name in names[:most])
    shown = " ".join(shown.split())
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown
