"""The one kind of error that is the user's to fix."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """A mistake in the input. The message names the cause and the remedy, and is shown without a traceback."""


def suggest(wrong: str, options: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest option if one is near, else all of them."""
    options = sorted(options)
    nearest = difflib.get_close_matches(wrong, options, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(options)}."
