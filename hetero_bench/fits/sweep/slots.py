"""A search is an Optuna study in which each slot is finished exactly once.

Optuna's GridSampler repeats points between workers and loses a killed one, so slots are handed out here. A running
trial without a living owner is waiting: TPE has proposed it, it is between two rungs of successive halving, or its job
was cut off. Whatever changes the study needs a transaction of the journal.

A search goes in rounds, and TPE and the pruners hear only the rounds that are over. So it makes no difference which
worker is faster, or which job dies.
"""

import itertools
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from hetero_bench.fits.sweep.journal import Journal
from hetero_bench.fits.sweep.pruning import RUNG_SHARES, beaten, is_below_median, points_in_rung
from hetero_bench.fits.sweep.space import Point, Space
from hetero_bench.records.trials import DIVERGED, Trial

STATES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}
REPEATS = 8  # after TPE has named this many tried points, the next is drawn at random


@dataclass(frozen=True)
class Turn:
    """A point that is due to be trained, for a `share` of its epochs."""

    slot: int
    point: Point = field(compare=False)
    share: float = 1.0
    split: int | None = None  # the only one to train on, where each split has a search of its own
    number: int | None = field(default=None, compare=False)  # of its Optuna trial, once it has one


@dataclass(frozen=True)
class TurnEnd:
    """With a validation score for each split that has one. A pruned turn has none."""

    val_by_split: dict[int, float] = field(default_factory=dict)
    pruned: bool = False
    error: str = ""
    epochs: int = 0  # trained, over all splits
    seconds: float = 0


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
        """Return the trials that need no further attempt, in the order of their slots."""
        latest = self._latest()
        return [_as_trial(latest[slot], self.split) for slot in sorted(latest) if self._is_settled(latest[slot])]

    def progress(self) -> tuple[float, float]:
        """Return the training that is done, and all of it, in whole trials."""
        trials = self._latest().values()
        if not self.halves:
            return sum(map(self._is_settled, trials)), len(self.space.slots)
        done = sum(sum(RUNG_SHARES[: len(trial.intermediate_values)]) for trial in trials)
        done += sum(trial.state == TrialState.COMPLETE for trial in trials)
        sizes = [len(bracket) for bracket in self.space.brackets]
        return done, sum(points_in_rung(size, rung) * share for size in sizes for rung, share in enumerate(RUNG_SHARES))

    def open_round(self, batch: int) -> int | None:
        """Return the number of the first round that is not over. Without halving, a round has a `batch` of slots."""
        if self.halves:
            return self._open_rung()
        latest = self._latest()
        for place, slot in enumerate(self.space.slots):
            if slot not in latest or not self._is_settled(latest[slot]):
                return place // batch
        return None

    def turns_in(self, number: int, batch: int) -> list[Turn]:
        """Return all turns of a round, the ended ones too. TPE proposes its points if it has not done so."""
        start = number * batch
        slots, share = self._rung(number) if self.halves else (self.space.slots[start : start + batch], 1.0)
        latest = self._latest()
        if self.space.is_grid:
            return [Turn(slot, self.space.point(slot), share, self.split) for slot in slots]
        for slot in slots:
            if slot not in latest:
                tried = [trial.params for trial in latest.values()]
                self._add_trial(slot, _propose(self.space, slot, self._trials(), tried), owner=None)
                latest = self._latest()
        return [Turn(slot, latest[slot].params, share, self.split) for slot in slots]

    def due_among(self, turns: list[Turn], is_alive: Callable[[str], bool]) -> list[Turn]:
        latest = self._latest()
        due = []
        for turn in turns:
            trial = latest.get(turn.slot)
            if trial is None or (trial.state.is_finished() and not self._is_settled(trial)):
                due.append(turn)
            elif not _has_ended(turn, trial):
                owner = trial.user_attrs.get("owner")
                if owner is None or not is_alive(owner):
                    due.append(replace(turn, number=trial.number))
        return due

    def take(self, turn: Turn, owner: str) -> Turn:
        if turn.number is None:
            return replace(turn, number=self._add_trial(turn.slot, turn.point, owner))
        self._set(turn.number, "owner", owner)
        return turn

    def should_prune(self, turn: Turn, step: int, val: float, batch: int) -> bool:
        assert turn.number is not None
        if self._trials()[turn.number].state.is_finished():  # by a job that took this one for dead
            return True
        self.journal.storage.set_trial_intermediate_value(self._id(turn.number), step, val)
        latest, round_number = self._latest(), self.space.slots.index(turn.slot) // batch
        return is_below_median(val, step, [latest[slot] for slot in self.space.slots[: round_number * batch]])

    def record(self, turn: Turn, end: TurnEnd) -> None:
        """If a job was taken for dead and its turn was given to another, the first of their two ends counts."""
        number = turn.number
        assert number is not None
        trial = self._trials()[number]
        if _has_ended(turn, trial):
            return
        self._set(number, "epochs", trial.user_attrs.get("epochs", 0) + end.epochs)
        self._set(number, "seconds", trial.user_attrs.get("seconds", 0) + end.seconds)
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

    def _open_rung(self) -> int | None:
        """Count the rungs through all brackets, and prune the trials that are beaten."""
        for place, bracket in enumerate(self.space.brackets):
            while rungs := self._rungs(bracket):
                rung, latest = min(rungs.values()), self._latest()
                losers = [latest[slot] for slot in beaten(bracket, latest, rung) if rungs.get(slot) == rung]
                if not losers:
                    return place * len(RUNG_SHARES) + rung
                for trial in losers:
                    self.study.tell(trial.number, state=TrialState.PRUNED)
        return None

    def _rungs(self, bracket: list[int]) -> dict[int, int]:
        latest = self._latest()
        running = {slot: trial for slot, trial in latest.items() if trial.state == TrialState.RUNNING}
        unsettled = (slot for slot in bracket if slot not in latest or not self._is_settled(latest[slot]))
        return {slot: len(running[slot].intermediate_values) if slot in running else 0 for slot in unsettled}

    def _rung(self, number: int) -> tuple[list[int], float]:
        """Return the slots that take part in a round of halving, and its share of the epochs."""
        place, rung = divmod(number, len(RUNG_SHARES))
        bracket, latest = self.space.brackets[place], self._latest()
        if rung == 0:
            return bracket, RUNG_SHARES[0] if len(bracket) > 1 else 1.0
        losers = beaten(bracket, latest, rung)
        passed = [slot for slot in bracket if rung - 1 in latest[slot].intermediate_values and slot not in losers]
        return passed, RUNG_SHARES[rung]

    def _add_trial(self, slot: int, point: Point, owner: str | None) -> int:
        number = len(self._trials())
        earlier = self._latest().get(slot)  # a failed attempt, whose training goes on from where it was
        trial = optuna.trial.create_trial(
            state=TrialState.RUNNING,
            params=point,
            distributions=dict(self.space.distributions),
            intermediate_values=earlier.intermediate_values if earlier and not self.halves else None,
            user_attrs={"slot": slot, "owner": owner, "number": self.journal.trials, "epochs": 0},
        )
        self.study.add_trial(trial)
        return number

    def _trials(self) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False)

    def _latest(self) -> dict[int, FrozenTrial]:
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
        study_id = self.journal.storage.get_study_id_from_name(self.study.study_name)
        return self.journal.storage.get_trial_id_from_study_id_trial_number(study_id, number)

    def _set(self, number: int, name: str, value: Any) -> None:
        self.journal.storage.set_trial_user_attr(self._id(number), name, value)


def _has_ended(turn: Turn, trial: FrozenTrial) -> bool:
    return trial.state.is_finished() or (turn.share < 1 and RUNG_SHARES.index(turn.share) in trial.intermediate_values)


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
        seconds=trial.user_attrs.get("seconds", trial.duration.total_seconds()),
        error=trial.user_attrs.get("error", "") if trial.state == TrialState.FAIL else "",
        epochs=trial.user_attrs.get("epochs"),
        split=split,
    )


def _propose(space: Space, slot: int, trials: list[FrozenTrial], tried: list[Point]) -> Point:
    """Ask TPE for an untried point. It takes running trials for bad ones, which spreads out the points of a batch."""
    if slot == 0 and space.start not in tried:
        return space.start
    scratch = optuna.create_study(direction="maximize")
    scratch.add_trials(trials)
    # Seeded by slot: with one seed, every job and every restart would repeat the same draws.
    seed = (space.config.seed * 1_000_003 + slot) % 2**32
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        scratch.sampler = optuna.samplers.TPESampler(seed=seed, constant_liar=True)
    attempts = itertools.count(1)
    while (point := scratch.ask(dict(space.distributions)).params) in tried:
        if next(attempts) == REPEATS:
            scratch.sampler = optuna.samplers.RandomSampler(seed=seed)
    return point
