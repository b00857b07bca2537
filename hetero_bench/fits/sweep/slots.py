"""One search: an Optuna study in which each slot is finished exactly once.

Optuna's GridSampler repeats points between workers and loses a killed one, so slots are handed out here. A running
trial without an owner is waiting: TPE has proposed it, or it is between two rungs of successive halving. Whatever
changes the study needs the journal's lock.
"""

from collections.abc import Callable
from dataclasses import replace
from statistics import fmean
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from hetero_bench.fits.sweep.journal import Journal
from hetero_bench.fits.sweep.pruning import RUNG_SHARES, beaten, is_below_median, points_in_rung
from hetero_bench.fits.sweep.space import Space
from hetero_bench.fits.sweep.tpe import propose
from hetero_bench.fits.sweep.turns import Point, Turn, TurnEnd
from hetero_bench.records.trials import DIVERGED, Trial

STATES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}


class Slots:
    """With a `split`, the search trains on that split alone, and hears no other's scores."""

    def __init__(self, journal: Journal, name: str, space: Space, split: int | None) -> None:
        self.journal = journal
        self.space = space
        self.split = split
        self.halves = space.config.sweep.pruner == "halving"
        self.study = journal.open_study(name, split)
        self.inherited = len(self._trials())

    def finished(self) -> list[Trial]:
        """The trials that need no further attempt, in the order of their slots."""
        latest = self._latest()
        return [_as_trial(latest[slot], self.split) for slot in sorted(latest) if self._is_settled(latest[slot])]

    def progress(self) -> tuple[float, float]:
        """The training that is done, and all of it, in whole trials."""
        trials = self._latest().values()
        if not self.halves:
            return sum(map(self._is_settled, trials)), len(self.space.slots)
        done = sum(sum(RUNG_SHARES[: len(trial.intermediate_values)]) for trial in trials)
        done += sum(trial.state == TrialState.COMPLETE for trial in trials)
        sizes = [len(bracket) for bracket in self.space.brackets]
        return done, sum(points_in_rung(size, rung) * share for size in sizes for rung, share in enumerate(RUNG_SHARES))

    def due(self, batch: int) -> list[Turn]:
        """The turns that no job has taken. If there are none, TPE proposes a `batch` of points."""
        slots, share = self._next_rung() if self.halves else (self.space.slots, 1.0)
        due, unproposed = self._due(slots, share)
        if unproposed and not due:
            for slot in unproposed if self.halves else unproposed[:batch]:
                tried = [trial.params for trial in self._latest().values()]
                self._add_trial(slot, propose(self.space, slot, self._trials(), tried), owner=None)
            due, _ = self._due(slots, share)
        return due

    def take(self, turn: Turn, owner: str) -> Turn:
        if turn.number is None:
            return replace(turn, number=self._add_trial(turn.slot, turn.point, owner))
        self._set(turn.number, "owner", owner)
        return turn

    def should_prune(self, turn: Turn, step: int, val: float) -> bool:
        """By the median rule. This also records the score."""
        assert turn.number is not None
        self.journal.storage.set_trial_intermediate_value(self._id(turn.number), step, val)
        return is_below_median(val, step, self._trials())

    def record(self, turn: Turn, end: TurnEnd) -> None:
        number = turn.number
        assert number is not None
        trial = self._trials()[number]
        if trial.state.is_finished():  # another job took this one for dead, as locks that are local to a node allow
            return
        self._set(number, "epochs", trial.user_attrs["epochs"] + end.epochs)
        if end.val_by_split and turn.share == 1:  # a point that diverges on one split may still win on another
            self._set(number, "val_by_split", {str(split): val for split, val in end.val_by_split.items()})
        if end.error:
            self._set(number, "error", end.error)
            self.study.tell(number, state=TrialState.FAIL)
        elif end.pruned:
            self.study.tell(number, state=TrialState.PRUNED)
        elif turn.share < 1:
            rung, val = RUNG_SHARES.index(turn.share), fmean(end.val_by_split.values())
            self.journal.storage.set_trial_intermediate_value(self._id(number), rung, val)
            self._set(number, "owner", None)
        else:
            self.study.tell(number, sum(end.val_by_split.values()) / len(end.val_by_split))

    def close_orphans(self, is_alive: Callable[[str], bool]) -> None:
        """A trial that was cut off keeps the rungs that it has passed. Without those, a new one takes its slot."""
        for trial in self._trials():
            if trial.state == TrialState.WAITING:  # a job died between enqueueing and asking
                self.study.ask()
            owner = trial.user_attrs.get("owner")
            if trial.state.is_finished() or owner is None or is_alive(owner):
                continue
            if self.halves:
                self._set(trial.number, "owner", None)
            else:
                self.study.tell(trial.number, state=TrialState.FAIL)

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
                due.append(Turn(slot, self.space.point(slot), share, self.split))
            elif trial is None:
                unproposed.append(slot)
            elif trial.state == TrialState.RUNNING:
                if trial.user_attrs.get("owner") is None:
                    due.append(Turn(slot, trial.params, share, self.split, trial.number))
            elif not self._is_settled(trial):
                due.append(Turn(slot, trial.params, share, self.split))
        return due, unproposed

    def _add_trial(self, slot: int, point: Point, owner: str | None) -> int:
        number = len(self._trials())
        earlier = self._latest().get(slot)  # an attempt that was cut off, whose training goes on from where it was
        trial = optuna.trial.create_trial(
            state=TrialState.RUNNING,
            params=point,
            distributions=dict(self.space.distributions),
            intermediate_values=earlier.intermediate_values if earlier and not self.halves else None,
            user_attrs={"slot": slot, "owner": owner, "number": self.journal.next_number(), "epochs": 0},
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

    def _id(self, number: int) -> int:
        return self.journal.trial_id(self.study, number)

    def _set(self, number: int, name: str, value: Any) -> None:
        self.journal.storage.set_trial_user_attr(self._id(number), name, value)


def _as_trial(trial: FrozenTrial, split: int | None) -> Trial:
    assert trial.datetime_start
    assert trial.duration is not None
    return Trial(
        number=trial.number,
        state=STATES[trial.state],
        val=trial.value,
        point=dict(sorted(trial.params.items())),
        val_by_split={int(index): val for index, val in trial.user_attrs.get("val_by_split", {}).items()},
        started=trial.datetime_start.timestamp(),
        seconds=trial.duration.total_seconds(),
        error=trial.user_attrs.get("error", ""),
        epochs=trial.user_attrs.get("epochs"),
        split=split,
    )
