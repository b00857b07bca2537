"""The two rules that give up a trial early. Both see validation scores alone."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median

from optuna.trial import FrozenTrial, TrialState

FEWEST_FOR_A_MEDIAN = 5
# Successive halving trains each rung's points from the start, for these shares of their epochs. So a rung needs
# nothing but the journal from the one before, and any job can take it. docs/sweeps.md says how they were chosen.
RUNG_SHARES = (0.08, 0.3, 1.0)


def is_below_median(val: float, step: int, trials: Iterable[FrozenTrial]) -> bool:
    """Optuna's own pruner compares a trial's highest value so far, and a mean over more and more splits can fall."""
    complete = [trial.intermediate_values for trial in trials if trial.state == TrialState.COMPLETE]
    rivals = [values[step] for values in complete if step in values]
    return len(complete) >= FEWEST_FOR_A_MEDIAN and bool(rivals) and val < median(rivals)


def points_in_rung(points: int, rung: int) -> int:
    """27 points become 9 and then 3; 216 become 36 and then 6."""
    return round(points ** (1 - rung / len(RUNG_SHARES)))


def beaten(bracket: Sequence[int], trials: Mapping[int, FrozenTrial], rung: int) -> list[int]:
    """The slots that the rung before this one did not promote. Of equal scores, the lower slot goes on."""
    scores = {slot: trials[slot].intermediate_values.get(rung - 1) for slot in sorted(bracket) if slot in trials}
    scored = {slot: round(score, 12) for slot, score in scores.items() if score is not None}
    ranked = sorted(scored, key=lambda slot: -scored[slot])
    return ranked[points_in_rung(len(bracket), rung) :]
