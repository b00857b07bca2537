"""Every choice among runs, trials or models. It sees validation scores alone, and of equal ones the first wins."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from hetero_bench.records.trials import Trial

T = TypeVar("T")


def best_on_validation(candidates: Iterable[T], val: Callable[[T], float]) -> T:
    return max(candidates, key=lambda candidate: round(val(candidate), 12))  # equal but for rounding is equal


def best_trial(trials: list[Trial]) -> Trial | None:
    """The complete trial with the highest mean over its splits."""
    complete = [trial for trial in trials if trial.state == "complete"]
    return best_on_validation(complete, lambda trial: trial.val or 0.0) if complete else None


def best_for_split(trials: list[Trial], split: int) -> Trial | None:
    """The trial that is best on one split. No other split has a say, neither in a tie nor by diverging."""
    scored = [trial for trial in trials if split in trial.val_by_split]
    return best_on_validation(scored, lambda trial: trial.val_by_split[split]) if scored else None
