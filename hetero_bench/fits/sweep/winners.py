"""Choosing a sweep's winners on validation. Of equal trials, the first wins."""

from statistics import fmean

from hetero_bench.base.errors import SettingsError
from hetero_bench.config.sweep import PointsBySplit
from hetero_bench.fits.sweep.findings import most_typical
from hetero_bench.fits.sweep.space import Point, Space
from hetero_bench.records.trials import TRIALS, Trial
from hetero_bench.training.scoring.scores import best_on_validation


def choose_winners(trials: list[Trial], space: Space, splits: list[int]) -> tuple[Point, PointsBySplit]:
    """Return the point to use from here on, and that of each of `splits`, with the keys that follow the swept ones."""
    if not splits:
        return _required(best_trial(trials), trials, "").point, {}
    points = {}
    for split in splits:
        own = [trial for trial in trials if trial.split in (None, split)]
        points[split] = _required(best_for_split(own, split), own, f" on split {split}").point
    best = best_trial([trial for trial in trials if trial.split is None])
    by_split = {split: space.config.with_followers(point) for split, point in points.items()}
    return best.point if best else most_typical(space, list(points.values())), by_split


def best_trial(trials: list[Trial]) -> Trial | None:
    complete = [trial for trial in trials if trial.state == "complete"]
    return best_on_validation(complete, lambda trial: trial.val or 0.0) if complete else None


def best_for_split(trials: list[Trial], split: int) -> Trial | None:
    """Return the trial that is best on one split. No other split has a say, neither in a tie nor by diverging."""
    scored = [trial for trial in trials if split in trial.val_by_split]
    return best_on_validation(scored, lambda trial: trial.val_by_split[split]) if scored else None


def best_so_far(trials: list[Trial], splits: list[int]) -> float | None:
    """Return the validation score that the winners would have if the sweep ended now."""
    if not splits:
        best = best_trial(trials)
        return best.val if best else None
    winners = {split: best_for_split(trials, split) for split in splits}
    scores = [winner.val_by_split[split] for split, winner in winners.items() if winner]
    return fmean(scores) if len(scores) == len(splits) else None


def _required(best: Trial | None, trials: list[Trial], where: str) -> Trial:
    if best is None:
        error = next(trial.error for trial in trials if trial.error)
        raise SettingsError(f"No trial finished{where}; the first failed with: {error}.", f"See {TRIALS}.")
    return best
