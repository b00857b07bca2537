"""Every choice among runs, trials or models. It sees validation scores alone, and of equal ones the first wins."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

from hetero_bench.records.trials import Trial

if TYPE_CHECKING:  # it imports pandas and SciPy, which a sweep does without
    from hetero_bench.analysis.runs import Run

T = TypeVar("T")


def best_on_validation(candidates: Iterable[T], val: Callable[[T], float]) -> T:
    return max(candidates, key=lambda candidate: round(val(candidate), 12))  # equal but for rounding is equal


def best_run(runs: Iterable["Run"]) -> "Run":
    """Of one model's runs on the same splits. A mean over all splits comes before one over some."""
    in_order = sorted(runs, key=lambda run: run.result.environment.started)
    splits = {run: len({replicate.split for replicate in run.scores}) for run in in_order}
    most = max(splits.values())
    return best_on_validation((run for run in in_order if splits[run] == most), lambda run: run.val)


def best_trial(trials: list[Trial]) -> Trial | None:
    """The complete trial with the highest mean over the splits."""
    return _best_complete(trials, lambda trial: trial.val or 0.0)


def best_for_split(trials: list[Trial], split: int) -> Trial | None:
    """The complete trial that is best on one split. No other split, not even in a tie, has a say."""
    return _best_complete(trials, lambda trial: trial.val_by_split[split])


def _best_complete(trials: list[Trial], val: Callable[[Trial], float]) -> Trial | None:
    complete = [trial for trial in trials if trial.state == "complete"]
    return best_on_validation(complete, val) if complete else None
