"""Choosing a sweep's winners on validation."""

from dataclasses import dataclass

from hetero_bench.base.errors import SettingsError
from hetero_bench.fits.sweep.findings import most_typical
from hetero_bench.fits.sweep.space import Space
from hetero_bench.fits.sweep.turns import Point
from hetero_bench.records.trials import TRIALS, Trial
from hetero_bench.reports.selection import best_for_split, best_trial


@dataclass(frozen=True)
class Winners:
    best: Point  # the one to use from here on
    by_split: dict[int, Point]  # empty if all splits take `best`

    @classmethod
    def among(cls, trials: list[Trial], space: Space, splits: list[int]) -> "Winners":
        """`splits` are those that choose for themselves."""
        if not splits:
            return cls(_required(best_trial(trials), trials, "").point, {})
        by_split = {}
        for split in splits:
            own = [trial for trial in trials if trial.split in (None, split)]
            by_split[split] = _required(best_for_split(own, split), own, f" on split {split}").point
        best = best_trial([trial for trial in trials if trial.split is None])
        return cls(best.point if best else most_typical(space, list(by_split.values())), by_split)


def _required(best: Trial | None, trials: list[Trial], where: str) -> Trial:
    if best is None:
        error = next(trial.error for trial in trials if trial.error)
        raise SettingsError(f"No trial finished{where}; the first failed with: {error}.", f"See {TRIALS}.")
    return best
