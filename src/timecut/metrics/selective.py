"""How accuracy rises as a model answers only the cases that it is surest of (Geifman and El-Yaniv 2017)."""

from dataclasses import dataclass

import numpy as np

from timecut.arrays import Floats, Ints, Mask
from timecut.metrics.estimate import Z95, Estimate, normal_estimate, share_estimate, undefined


@dataclass(frozen=True)
class RiskCoverage:
    """For each distinct probability, from the highest: the answers at or above it, and the errors among them."""

    threshold: Floats
    cleared: Ints
    errors: Ints

    @property
    def cases(self) -> int:
        return int(self.cleared[-1]) if len(self.cleared) else 0

    @property
    def risk(self) -> Floats:
        return self.errors / self.cleared


def risk_coverage(probability: Floats, right: Mask) -> RiskCoverage:
    values, counts = np.unique(probability, return_counts=True)
    wrong = np.sort(probability[~right])
    errors = len(wrong) - np.searchsorted(wrong, values)
    return RiskCoverage(values[::-1], np.cumsum(counts[::-1]), errors[::-1])


def risk_coverage_area(curve: RiskCoverage) -> Estimate:
    """The mean, over cases, of the error rate among answers at least as sure; lower is better.

    The interval comes from each case's influence on that mean.
    """
    n = curve.cases
    if n < 2:
        return undefined("there are fewer than two cases", n)
    counts, wrong = np.diff(curve.cleared, prepend=0), np.diff(curve.errors, prepend=0)
    risk = curve.risk
    area = float(counts @ risk) / n
    if_error = np.cumsum((counts / curve.cleared)[::-1])[::-1]
    if_right = risk - area - np.cumsum((counts * risk / curve.cleared)[::-1])[::-1]
    error = float(np.sqrt(wrong @ (if_right + if_error) ** 2 + (counts - wrong) @ if_right**2)) / n
    if error == 0:  # All right, or all wrong: the area is then the error rate, and as uncertain.
        return share_estimate(area, n)
    # One error near the top moves the area far, so its spread is skewed: the interval is even on the log-odds scale.
    odds = normal_estimate(np.log(area / (1 - area)), error / (area * (1 - area)), n)
    low, high = 1 / (1 + np.exp(-np.array([odds.low, odds.high], float)))
    return Estimate(area, low, high, n)


def clearable_share(curve: RiskCoverage, accuracy: float) -> Estimate:
    """The largest share of cases that one threshold, picked with hindsight, clears at this accuracy.

    The interval holds the shares at which the error rate is within chance of the one allowed.
    """
    n = curve.cases
    if n == 0:
        return undefined("there are no cases")
    excess = curve.errors - (1 - accuracy) * curve.cleared - 1e-9
    chance = Z95 * np.sqrt(curve.cleared * accuracy * (1 - accuracy))
    low, value, high = (curve.cleared[excess <= slack].max(initial=0) / n for slack in (-chance, 0, chance))
    return Estimate(value, share_estimate(low, n).low, share_estimate(high, n).high, n)
