"""A sweep's Optuna study, which any number of jobs share, and in which each slot is finished exactly once.

Optuna's GridSampler repeats points between workers and loses a killed one, so slots are handed out here, under the
journal's lock. A job holds a lock file while it lives. A running trial whose job's lock is free has been cut off, and
one without an owner is waiting: TPE has proposed it, or it is between two rungs of successive halving.
"""

import secrets
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any, Self

import optuna
from optuna.trial import FrozenTrial, TrialState

from hetero_bench.base.files import file_lock, is_locked
from hetero_bench.records.trials import DIVERGED, Trial
from hetero_bench.search.journal import Journal
from hetero_bench.search.pruning import RUNG_SHARES, beaten, is_below_median, points_in_rung
from hetero_bench.search.space import Space
from hetero_bench.search.tpe import propose
from hetero_bench.search.turns import Point, Turn, TurnEnd

STATES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}


class Ledger:
    def __init__(self, folder: Path, space: Space) -> None:
        self.folder = folder
        self.space = space
        self.halves = space.config.sweep.pruner == "halving"
        self.journal = Journal(folder)
        self.study = self.journal.open_study(name=folder.parent.name)
        self.inherited = len(self._trials())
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
        """The trials that need no further attempt, in the order of their slots."""
        latest = self._latest()
        return [_as_trial(latest[slot]) for slot in sorted(latest) if self._is_settled(latest[slot])]

    def progress(self) -> tuple[float, float]:
        """The training that is done, and all of it, in whole trials."""
        if not self.halves:
            return len(self.finished()), len(self.space.slots)
        trials = self._latest().values()
        done = sum(sum(RUNG_SHARES[: len(trial.intermediate_values)]) for trial in trials)
        done += sum(trial.state == TrialState.COMPLETE for trial in trials)
        sizes = [len(bracket) for bracket in self.space.brackets]
        return done, sum(points_in_rung(size, rung) * share for size in sizes for rung, share in enumerate(RUNG_SHARES))

    def claim(self, choose: Callable[[list[Turn]], list[Turn]], batch: int = 1) -> list[Turn]:
        """Take the turns that `choose` picks from those that are due. If none is, TPE proposes a `batch` of points."""
        with self.journal.exclusive():
            self._close_orphans()
            slots, share = self._next_rung() if self.halves else (self.space.slots, 1.0)
            due, unproposed = self._due(slots, share)
            if unproposed and not due:
                for slot in unproposed if self.halves else unproposed[:batch]:
                    tried = [trial.params for trial in self._latest().values()]
                    self._add_trial(slot, propose(self.space, slot, self._trials(), tried), owner=None)
                due, _ = self._due(slots, share)
            return [self._take(turn) for turn in choose(due)] if due else []

    def should_prune(self, turn: Turn, step: int, val: float) -> bool:
        """By the median rule. This also records the score."""
        self.journal.storage.set_trial_intermediate_value(self._id(turn), step, val)
        return is_below_median(val, step, self._trials())

    def record(self, turn: Turn, end: TurnEnd) -> None:
        assert turn.number is not None
        with self.journal.exclusive():
            trial = self._trials()[turn.number]
            if trial.state.is_finished():  # another job took this one for dead, as locks that are local to a node allow
                return
            self._set(turn, "epochs", trial.user_attrs["epochs"] + end.epochs)
            if end.error:
                self._set(turn, "error", end.error)
                self.study.tell(turn.number, state=TrialState.FAIL)
            elif end.pruned:
                self.study.tell(turn.number, state=TrialState.PRUNED)
            elif turn.share < 1:
                rung, val = RUNG_SHARES.index(turn.share), fmean(end.val_by_split.values())
                self.journal.storage.set_trial_intermediate_value(self._id(turn), rung, val)
                self._set(turn, "owner", None)
            else:
                self._set(turn, "val_by_split", {str(split): val for split, val in end.val_by_split.items()})
                self.study.tell(turn.number, sum(end.val_by_split.values()) / len(end.val_by_split))

    def _next_rung(self) -> tuple[list[int], float]:
        """The slots of the lowest rung that is not over, and its share of the epochs. Beaten trials are pruned."""
        for bracket in self.space.brackets:
            while rungs := self._rungs(bracket):
                rung, latest = min(rungs.values()), self._latest()
                slots = [slot for slot in rungs if rungs[slot] == rung]
                losers = [latest[slot] for slot in beaten(bracket, latest, rung) if slot in slots]
                if not losers:
                    return slots, RUNG_SHARES[rung] if len(bracket) > 1 else 1.0
                for trial in losers:
                    self.study.tell(trial.number, state=TrialState.PRUNED)
        return [], 1.0

    def _rungs(self, bracket: list[int]) -> dict[int, int]:
        """For each slot that is not settled, the rung that it has reached."""
        latest = self._latest()
        running = {slot: trial for slot, trial in latest.items() if trial.state == TrialState.RUNNING}
        unsettled = (slot for slot in bracket if slot not in latest or not self._is_settled(latest[slot]))
        return {slot: len(running[slot].intermediate_values) if slot in running else 0 for slot in unsettled}

    def _due(self, slots: list[int], share: float) -> tuple[list[Turn], list[int]]:
        """The turns that no job has taken, and the slots for which TPE has yet to propose a point."""
        latest = self._latest()
        due: list[Turn] = []
        unproposed: list[int] = []
        for slot in slots:
            trial = latest.get(slot)
            if trial is None and self.space.is_grid:
                due.append(Turn(slot, self.space.point(slot), share))
            elif trial is None:
                unproposed.append(slot)
            elif trial.state == TrialState.RUNNING:
                if trial.user_attrs.get("owner") is None:
                    due.append(Turn(slot, trial.params, share, trial.number))
            elif not self._is_settled(trial):
                due.append(Turn(slot, trial.params, share))
        return due, unproposed

    def _take(self, turn: Turn) -> Turn:
        if turn.number is None:
            return replace(turn, number=self._add_trial(turn.slot, turn.point, self.owner))
        self._set(turn, "owner", self.owner)
        return turn

    def _add_trial(self, slot: int, point: Point, owner: str | None) -> int:
        number = len(self._trials())
        trial = optuna.trial.create_trial(
            state=TrialState.RUNNING,
            params=point,
            distributions=dict(self.space.distributions),
            user_attrs={"slot": slot, "owner": owner, "number": number, "epochs": 0},
        )
        self.study.add_trial(trial)
        return number

    def _trials(self) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False)

    def _latest(self) -> dict[int, FrozenTrial]:
        """Of each of this job's slots."""
        whole = (t for t in self._trials() if "slot" in t.user_attrs and len(t.params) == len(self.space.distributions))
        latest = {self.space.slot_of(trial.params, trial.user_attrs["slot"]): trial for trial in whole}
        return {slot: latest[slot] for slot in self.space.slots if slot in latest}

    def _is_settled(self, trial: FrozenTrial) -> bool:
        """Divergence would happen again. Another error may not, so a later job tries its slot once more."""
        if trial.state == TrialState.FAIL:
            error = trial.user_attrs.get("error")
            return error == DIVERGED or (error is not None and trial.number >= self.inherited)
        if trial.state == TrialState.COMPLETE:
            return "val_by_split" in trial.user_attrs  # a damaged journal may have lost that line
        return trial.state == TrialState.PRUNED

    def _close_orphans(self) -> None:
        """A trial that was cut off keeps the rungs that it has passed. Without those, it starts again."""
        unfinished = [trial for trial in self._trials() if not trial.state.is_finished()]
        owners = {trial.user_attrs.get("owner") for trial in unfinished} - {None}
        dead = {owner for owner in owners if not is_locked(self._lock_path(str(owner)))}
        for trial in unfinished:
            if trial.state == TrialState.WAITING:  # a job of release d734159 died between enqueueing and asking
                self.study.ask()
            if trial.user_attrs.get("owner") in dead and self.halves:
                self.journal.storage.set_trial_user_attr(self.journal.trial_id(trial.number), "owner", None)
            elif trial.user_attrs.get("owner") in dead:
                self.study.tell(trial.number, state=TrialState.FAIL)

    def _id(self, turn: Turn) -> int:
        assert turn.number is not None
        return self.journal.trial_id(turn.number)

    def _set(self, turn: Turn, name: str, value: Any) -> None:
        self.journal.storage.set_trial_user_attr(self._id(turn), name, value)

    def _lock_path(self, owner: str) -> Path:
        return self.folder / "jobs" / f"{owner}.lock"


def _as_trial(trial: FrozenTrial) -> Trial:
    assert trial.datetime_start
    assert trial.duration is not None
    return Trial(
        number=trial.number,
        state=STATES[trial.state],
        val=trial.value,
        point=dict(sorted(trial.params.items())),
        val_by_split={int(split): val for split, val in trial.user_attrs.get("val_by_split", {}).items()},
        started=trial.datetime_start.timestamp(),
        seconds=trial.duration.total_seconds(),
        error=trial.user_attrs.get("error", ""),
        epochs=trial.user_attrs.get("epochs"),
    )
