"""Ask TPE for a point that has not been tried."""

import itertools
import warnings

import optuna
from optuna.trial import FrozenTrial

from hetero_bench.fits.sweep.space import Space
from hetero_bench.fits.sweep.turns import Point

REPEATS = 8  # after TPE has named this many tried points, the next is drawn at random


def propose(space: Space, slot: int, trials: list[FrozenTrial], tried: list[Point]) -> Point:
    """TPE takes running trials for bad ones, which spreads out the points of a batch."""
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
