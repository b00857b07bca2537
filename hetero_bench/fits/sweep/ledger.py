"""A sweep's searches, which any number of jobs share.

A job holds a lease while it lives, so a running trial whose owner has lost its lease is there to be taken.
"""

import secrets
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path

from hetero_bench.base.leases import Lease, may_be_alive
from hetero_bench.fits.sweep.journal import Journal
from hetero_bench.fits.sweep.slots import Slots, Turn, TurnEnd
from hetero_bench.fits.sweep.space import Space
from hetero_bench.records.trials import Trial

# From all turns of a round and those of them that are due, it picks the ones to train now.
Choose = Callable[[list[Turn], list[Turn]], list[Turn]]


class Ledger(AbstractContextManager["Ledger"]):
    """It has a search for each of `splits`, or without any, one that trains each point on all splits."""

    def __init__(self, folder: Path, space: Space, splits: list[int]) -> None:
        self.folder = folder
        self.space = space
        self.journal = Journal(folder)
        searched: list[int | None] = list(splits) if splits else [None]
        with self.journal.transaction():
            self.searches = {split: Slots(self.journal, folder.parent.name, space, split) for split in searched}
            for path in folder.glob("jobs/*.lease"):
                if not may_be_alive(path):  # asking this early also starts the watch on other machines' jobs
                    path.unlink(missing_ok=True)
        self.planned = len(self.searches) * len(space.slots)
        self.owner = secrets.token_hex(8)
        self.lease = Lease(self._lease_path(self.owner))

    def __exit__(self, *_: object) -> None:
        self.lease.release()

    def finished(self) -> list[Trial]:
        return [trial for search in self.searches.values() for trial in search.finished()]

    def progress(self) -> tuple[float, float]:
        done, total = zip(*(search.progress() for search in self.searches.values()), strict=True)
        return sum(done), sum(total)

    def claim(self, choose: Choose, batch: int, in_step: bool) -> list[Turn]:
        """Take some turns that are due. With `in_step`, no search begins a round while another is in an earlier one."""
        is_alive = cache(lambda owner: may_be_alive(self._lease_path(owner)))
        with self.journal.transaction():
            if not self.lease.is_held:
                self.lease.release()
                self.lease.wait()
            rounds = {search: search.open_round(batch) for search in self.searches.values()}
            open_rounds = {search: number for search, number in rounds.items() if number is not None}
            if in_step and open_rounds:
                open_rounds = dict.fromkeys(rounds, min(open_rounds.values()))
            turns: list[Turn] = []
            due: list[Turn] = []
            for search, number in open_rounds.items():
                own = search.turns_in(number, batch)
                turns += own
                due += search.due_among(own, is_alive)
            chosen = choose(turns, due) if due else []
            return [self.searches[turn.split].take(turn, self.owner) for turn in chosen]

    def to_prune(self, scores: dict[Turn, tuple[int, float]], batch: int) -> list[Turn]:
        """Record each turn's score at its step, and return the turns that the median rule gives up."""
        with self.journal.transaction():
            return [turn for turn in scores if self.searches[turn.split].should_prune(turn, *scores[turn], batch)]

    def record(self, ended: Iterable[tuple[Turn, TurnEnd]]) -> None:
        with self.journal.transaction():
            for turn, end in ended:
                self.searches[turn.split].record(turn, end)

    def _lease_path(self, owner: str) -> Path:
        return self.folder / "jobs" / f"{owner}.lease"
