"""What a monthly figure does when nothing changes: its level, its seasons, and how much it wanders."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc

from timecut.arrays import Floats, Ints, Mask
from timecut.likelihood import TINY

HISTORY_MONTHS = 60
WANDER_MONTHS = 24
UNEVEN_P = 0.02
SEASONAL_P = 0.01


@dataclass(frozen=True)
class Baseline:
    """The last axis of each array runs over gauges. A weight is a number of cases, or one over a variance."""

    level: Floats
    """The holdout's mean, without its seasons."""
    weight: Floats
    """The weight behind `level`."""
    season: Floats
    """What each calendar month adds to the level; zeros where the history shows no seasons."""
    season_error: Floats
    """One over the weight behind each of `season`."""
    wander: Floats
    """The variance from month to month that neither sampling nor the seasons explain."""
    level_wander: Floats
    """How much of that variance is left in `level`."""


def fit_baseline(months: Ints, values: Floats, weights: Floats, held: Mask, unit: Floats | float = 1.0) -> Baseline:
    """From a row for each month up to the validation. A value's sampling variance is `unit / weight`.

    The level comes from the `held` months alone. Earlier months only show seasons and wander, and have a level of
    their own, so that a shift between training and holdout is taken for neither.
    """
    gauges = values.shape[1]
    precision = weights / np.maximum(unit, TINY)
    season, season_error, wander = np.zeros((12, gauges)), np.zeros((12, gauges)), np.zeros(gauges)
    recent = slice(-HISTORY_MONTHS, None)
    misfit, freedom = _misfit(values[recent], precision[recent], held[recent])
    for gauge in np.flatnonzero((freedom > 0) & (chdtrc(np.maximum(freedom, 1), misfit) < UNEVEN_P)):
        rows = np.flatnonzero(weights[:, gauge] > 0)[recent]
        calendar, value, sure = months[rows] % 12, values[rows, gauge], precision[rows, gauge]
        offsets = _seasons(calendar, value, sure, held[rows])
        spent = 0.0
        if offsets is not None:
            behind = np.bincount(calendar, weights[rows, gauge], 12)
            season[:, gauge] = offsets
            season_error[:, gauge] = np.divide(1, behind, out=np.zeros(12), where=behind > 0)
            spent = (np.count_nonzero(behind) - 1) / len(rows)
        wander[gauge] = _wander(value - season[calendar, gauge], sure, held[rows], spent)
    weight = weights[held].sum(axis=0)
    shares = weights[held] / np.maximum(weight, TINY)
    level = (shares * (values[held] - season[months[held] % 12])).sum(axis=0)
    return Baseline(level, weight, season, season_error, wander, wander * (shares**2).sum(axis=0))


def _misfit(values: Floats, precision: Floats, held: Mask) -> tuple[Floats, Floats]:
    """Cochran's Q about the training and holdout means, and its degrees of freedom."""
    misfit, freedom = np.zeros(values.shape[1:]), np.zeros(values.shape[1:])
    for period in (held, ~held):
        value, sure = values[period], precision[period]
        mean = (sure * value).sum(axis=0) / np.maximum(sure.sum(axis=0), TINY)
        misfit += (sure * (value - mean) ** 2).sum(axis=0)
        freedom += np.maximum(np.count_nonzero(sure, axis=0) - 1, 0)
    return misfit, freedom


def _seasons(calendar: Ints, values: Floats, precision: Floats, held: Mask) -> Floats | None:
    """The effect of each calendar month, if the same pattern repeats from year to year (an F test)."""
    seen = np.unique(calendar)
    design = np.column_stack([calendar[:, None] == seen, held - held.mean()])
    root = np.sqrt(precision)
    effects, _, rank, _ = np.linalg.lstsq(design * root[:, None], values * root)
    plain_misfit, plain_freedom = _misfit(values, precision, held)
    misfit, freedom = precision @ (values - design @ effects) ** 2, len(values) - int(rank)
    gained = float(plain_freedom) - freedom
    if freedom < 4 or gained < 1:
        return None
    ratio = max(float(plain_misfit - misfit), 0) / gained / max(misfit / freedom, 1)
    # Where the seasons leave only sampling noise, its size is known and need not be estimated.
    chance = chdtrc(gained, ratio * gained) if misfit <= freedom else fdtrc(gained, freedom, ratio)
    if chance >= SEASONAL_P:
        return None
    offsets = np.zeros(12)
    offsets[seen] = effects[:-1] - np.average(effects[:-1], weights=np.bincount(calendar, precision)[seen])
    return offsets


def _wander(values: Floats, precision: Floats, held: Mask, spent: float) -> float:
    """The moment estimate of the variance between months. `spent` is the share of freedom that the seasons took."""
    values, precision, held = values[-WANDER_MONTHS:], precision[-WANDER_MONTHS:], held[-WANDER_MONTHS:]
    misfit, freedom = _misfit(values, precision, held)
    return max(float(misfit) / max(float(freedom) * (1 - spent), 1) - 1, 0) / float(precision.mean())
