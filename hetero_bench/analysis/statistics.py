"""Comparing models that were scored on the same splits."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

ALPHA = 0.05

BySplit = Mapping[int, float]  # a model's test score on each split, its seeds averaged


@dataclass(frozen=True)
class Sizes:
    """The mean numbers of nodes in a split."""

    train: float
    test: float


@dataclass(frozen=True)
class Difference:
    """The mean of paired differences. With one split, nothing is known of its error."""

    mean: float
    error: float
    splits: int

    @classmethod
    def between(cls, first: BySplit, second: BySplit, sizes: Sizes) -> "Difference":
        """Nadeau and Bengio's corrected resampled t-test, on the splits that both have.

        Splits of one graph overlap, so their scores are correlated and more of them help less than 1/k.
        """
        gaps = np.array([first[split] - second[split] for split in first if split in second])
        if len(gaps) < 2:
            return cls(float(gaps[0]) if len(gaps) else math.nan, math.nan, len(gaps))
        # Scores move in steps of one test node, so a few gaps can be equal by chance. Rounding alone gives this much.
        variance = max(gaps.var(ddof=1), 1 / (6 * sizes.test**2))
        return cls(float(gaps.mean()), math.sqrt((1 / len(gaps) + sizes.test / sizes.train) * variance), len(gaps))

    @property
    def p(self) -> float:
        """Two-sided."""
        return 1.0 if self.splits < 2 else float(2 * special.stdtr(self.splits - 1, -abs(self.mean) / self.error))

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        reach = math.inf if self.splits < 2 else float(special.stdtrit(self.splits - 1, 1 - alpha / 2)) * self.error
        return self.mean - reach, self.mean + reach


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Adjusted so that the chance of any false rejection is at most the level that they are compared with."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def p_against_best(scores: Mapping[str, BySplit], sizes: Sizes) -> dict[str, float]:
    """Each model's adjusted p-value against the one with the highest mean; empty where no test is possible.

    The best is known only afterwards, so any pair could have been tested, and Holm's family is all pairs.
    """
    scores = {model: by_split for model, by_split in scores.items() if len(by_split) > 1}
    if len(scores) < 2:
        return {}
    best = max(scores, key=lambda model: np.mean(list(scores[model].values())))
    pairs = list(itertools.combinations(scores, 2))
    adjusted = holm([Difference.between(scores[a], scores[b], sizes).p for a, b in pairs])
    against = {a if b == best else b: float(p) for (a, b), p in zip(pairs, adjusted, strict=True) if best in (a, b)}
    return against | {best: 1.0}


def pearson(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Along the last axis; NaN where either is constant or has fewer than three values."""
    x, y = x - x.mean(axis=-1, keepdims=True), y - y.mean(axis=-1, keepdims=True)
    scale = np.sqrt((x**2).sum(axis=-1) * (y**2).sum(axis=-1))
    return (x * y).sum(axis=-1) / np.where((scale > 1e-12) & (x.shape[-1] > 2), scale, np.nan)


def spearman(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    from scipy.stats import rankdata

    return pearson(rankdata(x, axis=-1), rankdata(y, axis=-1))
