"""An Optuna study that any number of jobs share, in which each slot is finished exactly once.

Optuna's GridSampler repeats points between workers and loses a killed one, so slots are handed out here,
under the journal's lock. A job holds a lock file while it lives; a running trial whose job's lock is free
has been cut off, and its slot is open again.
"""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

import optuna
from filelock import FileLock, Timeout
from optuna.trial import FrozenTrial, TrialState

from hetero_bench.records.formats import read_json
from hetero_bench.records.trials import DIVERGED, Trial
from hetero_bench.search.journal import DESCRIPTION, Journal
from hetero_bench.search.space import Space

STATES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}


class Study:
    def __init__(self, folder: Path, name: str, space: Space) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.folder, self.space, self.journal = folder, space, Journal(folder)
        self.id: str = read_json(folder / DESCRIPTION)["id"]
        pruner = optuna.pruners.MedianPruner() if space.config.sweep.prunes else optuna.pruners.NopPruner()
        with self.journal.exclusive():
            stored = self.journal.storage.get_all_studies()
            if stored:
                self.study = optuna.load_study(study_name=None, storage=self.journal.storage, pruner=pruner)
            else:
                self.study = optuna.create_study(
                    storage=self.journal.storage, study_name=name, direction="maximize", pruner=pruner
                )
            self.inherited = len(self._trials())
        self.owner = secrets.token_hex(8)
        self.alive = FileLock(self._lock_path(self.owner))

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
        settled = (slot for slot in sorted(self.space.slots) if slot in latest and self._settled(latest[slot]))
        return [_as_trial(latest[slot]) for slot in settled]

    def claim(self) -> optuna.Trial | None:
        """Start a trial for an open slot; None if all are finished or running."""
        with self.journal.exclusive():
            self._close_orphans()
            latest = self._latest()
            taken = {slot for slot, t in latest.items() if t.state == TrialState.RUNNING or self._settled(t)}
            slot = next((slot for slot in self.space.slots if slot not in taken), None)
            if slot is None:
                return None
            point = self.space.point(slot) or (latest[slot].params if slot in latest else {})
            self.study.enqueue_trial(point, user_attrs={"slot": slot, "owner": self.owner})
            if self.space.config.sweep.sampler == "tpe":
                # Seeded by slot: with one seed, every job and every restart would repeat the same draws.
                seed = (self.space.config.seed * 1_000_003 + slot) % 2**32
                self.study.sampler = optuna.samplers.TPESampler(seed=seed)
            return self.study.ask(dict(self.space.distributions))

    def complete(self, trial: optuna.Trial, val_by_split: Mapping[int, float]) -> None:
        trial.set_user_attr("val_by_split", {str(split): val for split, val in val_by_split.items()})
        self.study.tell(trial, sum(val_by_split.values()) / len(val_by_split))

    def prune(self, trial: optuna.Trial) -> None:
        self.study.tell(trial, state=TrialState.PRUNED)

    def fail(self, trial: optuna.Trial, error: str | None) -> None:
        """Without an `error` the trial counts as cut off, and its slot is open again."""
        if error:
            trial.set_user_attr("error", error)
        self.study.tell(trial, state=TrialState.FAIL)

    def _trials(self) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False)

    def _latest(self) -> dict[int, FrozenTrial]:
        return {trial.user_attrs["slot"]: trial for trial in self._trials() if "slot" in trial.user_attrs}

    def _settled(self, trial: FrozenTrial) -> bool:
        """Divergence would happen again. Another error may not, so a later job tries its slot once more."""
        if trial.state != TrialState.FAIL:
            return trial.state.is_finished()
        error = trial.user_attrs.get("error")
        return error == DIVERGED or (error is not None and trial.number >= self.inherited)

    def _close_orphans(self) -> None:
        for trial in self._trials():
            if trial.state == TrialState.WAITING:  # its job died between enqueueing and asking
                self.study.ask()
            if not trial.state.is_finished() and not self._lives(trial.user_attrs.get("owner")):
                self.study.tell(trial.number, state=TrialState.FAIL)

    def _lives(self, owner: str | None) -> bool:
        if owner == self.owner:
            return self.alive.is_locked
        with suppress(Timeout), FileLock(self._lock_path(str(owner)), blocking=False):
            return False
        return True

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
    )
