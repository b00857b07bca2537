"""A difference between two scores with its error, and correlations."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy import special

ALPHA = 0.05
RESAMPLES = 2000
FEWEST_POINTS = 5  # for a bootstrap


@dataclass(frozen=True)
class Difference:
    """Its error follows Student's t with `freedom` degrees, and is NaN where no test is possible."""

    mean: float
    error: float = math.nan
    freedom: float = math.nan

    @classmethod
    def of(cls, mean: float, variances: Sequence[tuple[float, float]]) -> "Difference":
        """From independent variances, each with its degrees of freedom, which Satterthwaite's formula combines."""
        total = sum(variance for variance, _ in variances)
        if total == 0:
            return cls(mean, 0.0, 1.0)
        freedom = 1 / sum((variance / total) ** 2 / degrees for variance, degrees in variances)
        return cls(mean, math.sqrt(total), freedom)

    @classmethod
    def average(cls, differences: Sequence["Difference"]) -> "Difference":
        """Over some graphs. Its error is that of the mean over these very graphs, and says nothing of others."""
        variances = [((each.error / len(differences)) ** 2, each.freedom) for each in differences]
        return cls.of(fmean(each.mean for each in differences), variances)

    @property
    def is_tested(self) -> bool:
        return not math.isnan(self.error)

    @property
    def p(self) -> float:
        """One-sided: the chance of a mean this high if the true one were 0."""
        if self.error == 0:
            return 0.0 if self.mean > 0 else 1.0
        return float(special.stdtr(self.freedom, -self.mean / self.error))

    @property
    def verdict(self) -> str:
        """Two-sided."""
        low, high = self.interval()
        if low > 0:
            return "better"
        if high < 0:
            return "worse"
        return "no clear difference" if self.is_tested else "not tested"

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        reach = float(special.stdtrit(self.freedom, 1 - alpha / 2)) * self.error if self.is_tested else math.inf
        return self.mean - reach, self.mean + reach


def bootstrap_interval(statistic: Callable[[np.ndarray], np.ndarray], points: int) -> tuple[float, float]:
    """`statistic` takes samples of the points' indices, one a row. With too few points, nothing is known."""
    if points < FEWEST_POINTS:
        return -math.inf, math.inf
    values = statistic(np.random.default_rng(0).integers(points, size=(RESAMPLES, points)))
    if np.isnan(values).all():
        return -math.inf, math.inf
    low, high = np.nanquantile(values, [ALPHA / 2, 1 - ALPHA / 2])
    return float(low), float(high)


def kendall(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """τ-b along the last axis. It is Pearson's r between the signs of all pairs' differences."""
    signs = (np.sign(v[..., None] - v[..., None, :]).reshape(*v.shape[:-1], -1) for v in (x, y))
    return pearson(*signs)


def pearson(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Along the last axis; NaN where either is constant or has fewer than three values."""
    x = x - x.mean(axis=-1, keepdims=True)
    y = y - y.mean(axis=-1, keepdims=True)
    scale = np.sqrt((x**2).sum(axis=-1) * (y**2).sum(axis=-1))
    return (x * y).sum(axis=-1) / np.where((scale > 1e-12) & (x.shape[-1] > 2), scale, np.nan)


def spearman(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    from scipy.stats import rankdata

    return pearson(rankdata(x, axis=-1), rankdata(y, axis=-1))
