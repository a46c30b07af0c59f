"""Proper scores, which reward calibration and ranking together. Lower is better."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.optimize import isotonic_regression

from timecut.arrays import Floats
from timecut.metrics.calibration import Bins
from timecut.metrics.estimate import Z95, Estimate, mean_estimate, normal_estimate, share_estimate, undefined
from timecut.metrics.forecast import binary_forecast


def brier(y_true: ArrayLike, y_prob: ArrayLike) -> Estimate:
    """Mean squared gap between the stated probability and the outcome.

    >>> round(brier([0, 1], [0.2, 0.8]).value, 2)
    0.04
    """
    outcome, stated = binary_forecast(y_true, y_prob)
    return mean_estimate((stated - outcome) ** 2, within=(0, 1))


def log_loss(y_true: ArrayLike, y_prob: ArrayLike) -> Estimate:
    """Mean of minus the natural log of the probability given to what happened."""
    outcome, stated = binary_forecast(y_true, y_prob)
    given = np.where(outcome == 1, stated, 1 - stated)
    if ruled_out := int((given == 0).sum()):
        return undefined(f"it is infinite: {ruled_out:,} outcomes had been given a probability of 0", len(given))
    return mean_estimate(-np.log(given), within=(0, np.inf))


def skill(losses: Floats, baseline_losses: Floats) -> Estimate:
    """The share of the baseline's loss that is removed, case by case on the same cases (delta method)."""
    n = len(losses)
    if n < 2 or not baseline_losses.any():
        return undefined("there are too few cases" if n < 2 else "the baseline made no error", n)
    ratio = losses.sum() / baseline_losses.sum()
    error = (losses - ratio * baseline_losses).std(ddof=1) / baseline_losses.mean() / math.sqrt(n)
    return normal_estimate(1 - ratio, error, n, within=(-np.inf, 1))


@dataclass(frozen=True)
class BrierParts:
    """Brier = reliability - resolution + uncertainty, exactly."""

    reliability: Estimate
    resolution: Estimate
    uncertainty: Estimate


def brier_parts(y_true: ArrayLike, y_prob: ArrayLike) -> BrierParts:
    """The parts by isotonic regression, which needs no bins (Dimitriadis, Gneiting and Jordan 2021).

    The isotonic fit follows some noise, which adds to the first two parts; their lower ends allow for it.
    """
    outcome, stated = _in_order(*binary_forecast(y_true, y_prob))
    n = len(outcome)
    if not n:
        return BrierParts(*[undefined("there are no cases")] * 3)
    blocks = _isotonic(outcome, stated)
    best = (np.repeat(blocks.observed, blocks.cases) - outcome) ** 2
    noise = 2 * float(blocks.errors**2 @ blocks.cases) / n

    def gain_over(losses: Floats) -> Estimate:
        value, reach = max((losses - best).mean(), 0), Z95 * (losses - best).std() / math.sqrt(n)
        return Estimate(value, max(value - noise - reach, 0), min(value + reach + 1 / n, 1), n)

    rate = share_estimate(float(outcome.mean()), n)
    spreads = [share * (1 - share) for share in (rate.value, rate.low, rate.high) if share is not None]
    spans_half = rate.low is not None and rate.high is not None and rate.low <= 0.5 <= rate.high
    uncertainty = Estimate(spreads[0], min(spreads), 0.25 if spans_half else max(spreads), n)
    return BrierParts(gain_over((stated - outcome) ** 2), gain_over((outcome.mean() - outcome) ** 2), uncertainty)


def isotonic_bins(y_true: ArrayLike, y_prob: ArrayLike) -> Bins:
    """The bins that the data chooses: the fewest poolings that make observed frequency rise with the probability."""
    return _isotonic(*_in_order(*binary_forecast(y_true, y_prob)))


def _in_order(outcome: Floats, stated: Floats) -> tuple[Floats, Floats]:
    """By rising probability, and events first among ties, so that the isotonic fit pools every tie."""
    # Doubles from 0 to 1 sort as their bits do, which leaves room for the outcome; that beats an argsort fivefold.
    keys = np.sort((np.abs(stated).view(np.int64) << 1) | (outcome == 0))
    return 1.0 - (keys & 1), (keys >> 1).view(np.float64)


def _isotonic(outcome: Floats, stated: Floats) -> Bins:

    sizes = np.diff(isotonic_regression(outcome).blocks)
    return Bins.of(outcome, stated, np.repeat(np.arange(len(sizes)), sizes))
