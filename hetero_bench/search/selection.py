"""Choosing among trials, by validation scores alone. Of equal trials the earliest slot wins."""

from collections.abc import Callable

from hetero_bench.records.trials import Trial


def best_trial(trials: list[Trial]) -> Trial | None:
    """The complete trial with the highest mean over the splits."""
    return _best(trials, lambda trial: trial.val or 0.0)


def best_for_split(trials: list[Trial], split: int) -> Trial | None:
    """The complete trial that is best on one split. No other split, not even in a tie, has a say."""
    return _best(trials, lambda trial: trial.val_by_split[split])


def _best(trials: list[Trial], score: Callable[[Trial], float]) -> Trial | None:
    complete = (trial for trial in trials if trial.state == "complete")
    return max(complete, key=lambda trial: round(score(trial), 12), default=None)  # equal but for rounding is equal
