import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import optuna

from hetero_bench.base.grouping import grouped
from hetero_bench.fits.sweep.axes import Axis
from hetero_bench.fits.sweep.space import Point, Space
from hetero_bench.records.trials import Trial

RISE = 0.002  # of the mean score from the values before an end to those at it, which counts as still rising
TREES, DEPTH = 16, 6  # of fANOVA's forest; Optuna's 64 and 64 take a minute for 500 points


@dataclass(frozen=True)
class Sample:
    point: Point
    val: float
    is_pruned: bool  # on every split, so that its score is from a part of the training


@dataclass(frozen=True)
class SweepFindings:
    space: Space
    trials: list[Trial]
    best: Point

    @cached_property
    def axes(self) -> list[Axis]:
        return sorted(axes_of(self.space), key=lambda axis: -self.importance.get(axis.key, 0))

    @cached_property
    def samples(self) -> list[Sample]:
        """Return one for each point. Splits differ in difficulty, so their scores are shifted to a common mean."""
        scored = [(trial, trial.val) for trial in self.trials if trial.val is not None]
        overall = fmean(val for _, val in scored)
        splits = {trial.split for trial, _ in scored}
        shifts = {split: overall - fmean(val for trial, val in scored if trial.split == split) for split in splits}
        samples = [Sample(trial.point, val + shifts[trial.split], trial.state == "pruned") for trial, val in scored]
        return [
            Sample(same[0].point, fmean(each.val for each in same), all(each.is_pruned for each in same))
            for same in grouped(samples, lambda sample: repr(sample.point)).values()
        ]

    @cached_property
    def importance(self) -> dict[str, float]:
        """Return each key's share, by Optuna's fANOVA. There is none if the scores do not vary."""
        axes = axes_of(self.space)
        # A tree can split listed numbers by their order, which Optuna's categories do not have.
        ranked = [axis for axis in axes if axis.listed and axis.is_ordered]
        distributions = {axis.key: self.space.distributions[axis.key] for axis in axes}
        distributions |= {axis.key: optuna.distributions.IntDistribution(0, axis.groups - 1) for axis in ranked}
        if len({round(sample.val, 12) for sample in self.samples}) < 2:
            return {}
        if len(distributions) == 1:
            return dict.fromkeys(distributions, 1.0)
        study = optuna.create_study(direction="maximize")
        for sample in self.samples:
            params = {key: sample.point[key] for key in distributions}
            params |= {axis.key: axis.group(params[axis.key]) for axis in ranked}
            trial = optuna.trial.create_trial(params=params, distributions=dict(distributions), value=sample.val)
            study.add_trial(trial)
        with warnings.catch_warnings(action="ignore"):  # of a tree whose sample happens to have one score
            evaluator = optuna.importance.FanovaImportanceEvaluator(n_trees=TREES, max_depth=DEPTH, seed=0)
            try:
                shares = optuna.importance.get_param_importances(study, evaluator=evaluator)
            except RuntimeError:  # that happened to every tree
                return {}
        return shares if all(map(math.isfinite, shares.values())) else {}

    def means(self, axis: Axis) -> dict[int, float]:
        groups = grouped(self.samples, lambda sample: axis.group(sample.point[axis.key]))
        return {group: fmean(sample.val for sample in groups[group]) for group in sorted(groups)}

    @property
    def at_edge(self) -> list[Axis]:
        return [axis for axis in self.axes if axis.end_of(self.best[axis.key])]

    @property
    def widen(self) -> list[str]:
        """Return an override for each range that can go on, and ends at its best value while the score rises."""
        overrides = []
        for axis in self.at_edge:
            value, means = self.best[axis.key], self.means(axis)
            last, end = axis.group(value), axis.end_of(value)
            is_rising = last - end in means and means[last] - means[last - end] >= RISE
            if is_rising and (override := self.space.override_for(axis.key, axis.widened(end))):
                overrides.append(override)
        return overrides

    def summary(self) -> dict[str, Any]:
        return {"importance": self.importance, "at_edge": [axis.key for axis in self.at_edge], "widen": self.widen}


def axes_of(space: Space) -> list[Axis]:
    return [Axis(key, entry) for key, entry in space.entries.items() if entry.size > 1]


def most_typical(space: Space, points: list[Point]) -> Point:
    axes = axes_of(space)

    def distance(one: Point) -> float:
        return sum(axis.distance(one[axis.key], other[axis.key]) for other in points for axis in axes)

    return min(points, key=lambda point: round(distance(point), 9))
