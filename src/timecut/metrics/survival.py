"""The Kaplan-Meier curve: the share of cases closed by each time, with open cases counted for as long as seen."""

from dataclasses import dataclass

import numpy as np

from timecut.arrays import Floats, Mask

ROUNDING = 1e-9
"""A running product that should be exactly one half may fall just short of it."""


@dataclass(frozen=True)
class Curve:
    """A rising step function. Where nothing is censored, it is the empirical distribution."""

    times: Floats
    closed: Floats

    def at(self, times: Floats) -> Floats:
        """The share closed on or before each time."""
        proportions: Floats = np.append(0.0, self.closed)[np.searchsorted(self.times, times, side="right")]
        return proportions

    def quantile(self, shares: Floats) -> Floats:
        """The first time by which each share had closed; inf if the curve ends below it."""
        quantiles: Floats = np.append(self.times, np.inf)[np.searchsorted(self.closed, shares - ROUNDING)]
        return quantiles


def risk_table(time: Floats, observed: Mask) -> tuple[Floats, Floats, Floats]:
    """Each distinct time, the cases still at risk just before it, and the cases that closed at it."""
    times, counts = np.unique(time, return_counts=True)
    closings = np.diff(np.searchsorted(np.sort(time[observed]), times, side="right"), prepend=0)
    return times, np.cumsum(counts[::-1], dtype=np.float64)[::-1], closings.astype(np.float64)


def kaplan_meier(time: Floats, observed: Mask) -> Curve:
    """Kaplan and Meier 1958. `time` is a closed case's duration, or how long an open one has been followed.

    SciPy's `ecdf` would cost every run the import of `scipy.stats`.

    >>> kaplan_meier(np.array([1.0, 2.0, 3.0, 4.0]), np.array([True, False, True, False])).closed
    array([0.25 , 0.625])
    """
    times, at_risk, closings = risk_table(time, observed)
    steps = closings > 0
    return Curve(times[steps], 1 - np.cumprod(1 - closings[steps] / at_risk[steps]))
