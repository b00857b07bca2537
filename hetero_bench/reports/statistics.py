import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy import special

ALPHA = 0.05
RESAMPLES = 2000
ROUNDING = 1e-12  # values that differ by less are constant
FEWEST_POINTS = 5  # for a bootstrap


@dataclass(frozen=True)
class Difference:
    """Its error follows Student's t with `freedom` degrees, and is NaN where no test is possible."""

    mean: float
    error: float = math.nan
    freedom: float = math.nan

    @classmethod
    def of(cls, mean: float, variances: Sequence[tuple[float, float]]) -> "Difference":
        """Combine independent variances, each with its degrees of freedom, by Satterthwaite's formula."""
        total = sum(variance for variance, _ in variances)
        if total == 0:
            return cls(mean, 0.0, 1.0)
        freedom = 1 / sum((variance / total) ** 2 / degrees for variance, degrees in variances)
        return cls(mean, math.sqrt(total), freedom)

    @classmethod
    def average(cls, differences: Sequence["Difference"]) -> "Difference":
        """The error is that of the mean over these very graphs, and says nothing of others."""
        variances = [((each.error / len(differences)) ** 2, each.freedom) for each in differences]
        return cls.of(fmean(each.mean for each in differences), variances)

    @property
    def is_tested(self) -> bool:
        return not math.isnan(self.error)

    @property
    def p(self) -> float:
        """Return the one-sided chance of a mean this high if the true one were 0."""
        if self.error == 0:
            return 0.0 if self.mean > 0 else 1.0
        return float(special.stdtr(self.freedom, -self.mean / self.error))

    @property
    def verdict(self) -> str:
        """It is two-sided."""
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
    """Return τ-b along the last axis. SciPy's would loop over the samples, so take r between all pairs' signs."""
    signs = (np.sign(v[..., None] - v[..., None, :]).reshape(*v.shape[:-1], -1) for v in (x, y))
    return pearson(*signs)


def pearson(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return r along the last axis, or NaN where either is constant or has fewer than three values."""
    from scipy.stats import pearsonr  # which is slow to import

    if x.shape[-1] < 3:
        return np.full(x.shape[:-1], np.nan)
    varies = (np.ptp(x, axis=-1) > ROUNDING) & (np.ptp(y, axis=-1) > ROUNDING)
    with warnings.catch_warnings(action="ignore"):  # of the constant ones
        return np.where(varies, pearsonr(x, y, axis=-1).statistic, np.nan)


def spearman(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    from scipy.stats import rankdata

    return pearson(rankdata(x, axis=-1), rankdata(y, axis=-1))
