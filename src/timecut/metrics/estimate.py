"""The one shape that every figure has, and the intervals that many share."""

import math
from dataclasses import dataclass

import numpy as np
lazy from scipy.special import stdtrit

from timecut.arrays import Floats

Z95 = 1.959963984540054
FEW = 30
"""A variance that rests on fewer cases is itself unsure."""


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval and its number of cases. What cannot be computed is None, with a reason."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    reason: str | None = None

    def __post_init__(self) -> None:
        # Plain finite floats or None, so that no NaN can reach a comparison, JSON or MLflow.
        for name in ("value", "low", "high"):
            number = getattr(self, name)
            object.__setattr__(self, name, float(number) if number is not None and math.isfinite(number) else None)
        object.__setattr__(self, "n", int(self.n))
        if self.value is None and self.reason is None:
            object.__setattr__(self, "reason", "it is not a finite number on these cases")

    @property
    def error(self) -> float | None:
        """The standard error that the interval's width implies."""
        return None if self.low is None or self.high is None else (self.high - self.low) / (2 * Z95)


def undefined(reason: str, n: int = 0) -> Estimate:
    return Estimate(None, None, None, n, reason)


def normal_estimate(value: float, error: float, n: int, *, within: tuple[float, float] = (-np.inf, np.inf)) -> Estimate:
    """A value with a symmetric interval, cut off at the figure's own range."""
    return Estimate(value, max(value - Z95 * error, within[0]), min(value + Z95 * error, within[1]), n)


def mean_estimate(values: Floats, *, within: tuple[float, float] = (-np.inf, np.inf)) -> Estimate:
    """The mean, with a Student interval that allows for skew (Hall 1992), since most losses have a long tail."""

    n = len(values)
    if n == 0:
        return undefined("there are no cases")
    mean = float(values.mean())
    if n == 1:
        return Estimate(mean, None, None, 1, "one case gives no interval")
    centred = values - mean
    squared = centred * centred
    spread = math.sqrt(squared.sum() / (n - 1))
    if spread <= 1e-12 * abs(mean):
        # Alike so far is not alike for ever: up to 3 cases in n could lie anywhere in the figure's range.
        low, high = (mean + min(3 / n, 1) * (end - mean) if math.isfinite(end) else mean for end in within)
        return Estimate(mean, low, high, n)
    skew = float(squared @ centred) / spread / spread**2 / n**1.5
    reach = float(stdtrit(n - 1, 0.975))
    quantiles = np.array([reach, -reach])
    if abs(skew) > 1e-6:
        quantiles = 3 / skew * (np.cbrt(1 + skew * (quantiles - skew / 6)) - 1)
    low, high = mean - spread / math.sqrt(n) * np.array([max(quantiles[0], reach), min(quantiles[1], -reach)])
    return Estimate(mean, max(low, within[0]), min(high, within[1]), n)


def share_estimate(share: float, n: int, *, effective: float | None = None) -> Estimate:
    """A share with Wilson's interval. For weighted cases, `effective` is the number of equal cases they are worth."""
    if n == 0:
        return undefined("there are no cases")
    pull = Z95**2 / (n if effective is None else effective)
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(max(pull * share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return Estimate(share, max(min(centre - reach, share), 0), min(max(centre + reach, share), 1), n)


def pairs_estimate(share: float, variance: float, n: int, fewest: int) -> Estimate:
    """A share of pairs in the right order, with Wilson's interval for the number of cases that it is worth.

    Every pair holds one of `fewest` cases: the events, say. If they are few, Student's quantile widens the interval.
    """
    if variance <= 1e-20 or not 0 < share < 1:
        return share_estimate(share, n, effective=fewest)
    effective = share * (1 - share) / variance
    if fewest < FEW:
        effective *= (Z95 / float(stdtrit(max(fewest - 1, 1), 0.975))) ** 2
    return share_estimate(share, n, effective=effective)
