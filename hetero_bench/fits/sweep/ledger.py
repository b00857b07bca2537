"""A sweep's searches, which any number of jobs share.

A job holds a lock file while it lives, so a running trial whose job's lock is free has been cut off.
"""

import secrets
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Self

from hetero_bench.base.files import file_lock, is_locked
from hetero_bench.fits.sweep.journal import Journal
from hetero_bench.fits.sweep.slots import Slots
from hetero_bench.fits.sweep.space import Space
from hetero_bench.fits.sweep.turns import Turn, TurnEnd
from hetero_bench.records.trials import Trial


class Ledger:
    """It has a search for each of `splits`, or without any, one that trains each point on all splits."""

    def __init__(self, folder: Path, space: Space, splits: list[int]) -> None:
        self.folder = folder
        self.space = space
        self.journal = Journal(folder)
        searched: list[int | None] = list(splits) if splits else [None]
        self.searches = {split: Slots(self.journal, folder.parent.name, space, split) for split in searched}
        self.planned = len(self.searches) * len(space.slots)
        self.owner = secrets.token_hex(8)
        self.alive = file_lock(self._lock_path(self.owner))

    def __enter__(self) -> Self:
        self.alive.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        self.alive.release()
        with self.journal.exclusive():
            self._close_orphans()
        self._lock_path(self.owner).unlink(missing_ok=True)

    def finished(self) -> list[Trial]:
        """The trials that need no further attempt, search by search."""
        return [trial for search in self.searches.values() for trial in search.finished()]

    @property
    def is_finished(self) -> bool:
        return len(self.finished()) == self.planned

    def progress(self) -> tuple[float, float]:
        """The training that is done, and all of it, in whole trials."""
        done, total = zip(*(search.progress() for search in self.searches.values()), strict=True)
        return sum(done), sum(total)

    def claim(self, choose: Callable[[list[Turn]], list[Turn]], batch: int) -> list[Turn]:
        """Take the turns that `choose` picks from those that are due. TPE proposes a `batch` of points at a time."""
        with self.journal.exclusive():
            self._close_orphans()
            due = [turn for search in self.searches.values() for turn in search.due(batch)]
            return [self.searches[turn.split].take(turn, self.owner) for turn in choose(due)] if due else []

    def should_prune(self, turn: Turn, step: int, val: float) -> bool:
        return self.searches[turn.split].should_prune(turn, step, val)

    def record(self, ended: Iterable[tuple[Turn, TurnEnd]]) -> None:
        with self.journal.exclusive():
            for turn, end in ended:
                self.searches[turn.split].record(turn, end)

    def _close_orphans(self) -> None:
        is_alive = cache(lambda owner: is_locked(self._lock_path(owner)))
        for search in self.searches.values():
            search.close_orphans(is_alive)

    def _lock_path(self, owner: str) -> Path:
        return self.folder / "jobs" / f"{owner}.lock"
