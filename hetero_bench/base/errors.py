"""The errors that are the user's to fix."""

import difflib
from collections.abc import Iterable, Sequence


class UserError(ValueError):
    """A mistake in the input. The message names the cause and the remedy, and is shown without a traceback."""


class ScratchError(UserError):
    """This machine has no room for temporary files, which says nothing of the work that needed them."""


def suggest(wrong: str, options: Iterable[str], prefix: str = "") -> str:
    """The remedy for an unknown name: the nearest option if one is near, else all of them."""
    options = sorted(options)
    if nearest := difflib.get_close_matches(wrong.lower(), options, n=1):
        return f"Did you mean {prefix}{nearest[0]}?"
    return f"Choose from: {', '.join(options)}."


def listing(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(name if len(name) <= 40 else f"{name[:39]}…" for name in names[:most])
    shown = " ".join(shown.split())
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown
