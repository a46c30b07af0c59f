"""The screen for a running total, such as a count of docket entries.

An honest sign of a slow case goes with the case's length too. But only a running total is also higher, by as much, in
periods whose cases have simply had longer to run, and no higher in an open case than in a closed one as long. Where
too few cases are open for that to show, its shape must give it away: it rises in step with the days.
"""

from dataclasses import dataclass

import numpy as np

from timecut.arrays import Floats, Mask
from timecut.leakage.leak import Leak, middle_row
from timecut.leakage.sample import MIN_CASES, Feature, Sample
from timecut.leakage.statistics import correlation

LEAST_STRENGTH = 0.4


@dataclass(frozen=True)
class _Shape:
    """How a feature's mean rises from the shortest quarter of cases to the longest."""

    low: float
    high: float
    short_days: float
    long_days: float
    is_count: bool
    is_steady: bool
    """It lies on a straight line in the days, with no more scatter than arrivals at one rate would have."""

    @property
    def elasticity(self) -> float:
        """1 for a feature that is in proportion to the days."""
        return float(
            np.log((self.high + 1e-9) / (self.low + 1e-9)) / np.log((self.long_days + 1) / (self.short_days + 0.5))
        )

    def gives_away(self, strength: float) -> bool:
        """The weaker the feature's rank correlation with the run, the more exactly it must have the shape."""
        if not self.is_count:
            return strength >= 0.75 and 0.85 <= self.elasticity <= 1.1
        in_step = strength >= 0.6 and 0.92 <= self.elasticity <= 1.08
        return self.is_steady or in_step or (strength >= 0.75 and 0.6 <= self.elasticity <= 1.3)


def run_strength(feature: Feature, sample: Sample) -> float:
    """Rank correlation with the time run, between cases opened one after the other: a trend counts for nothing."""
    filled = feature.codes > 0
    if sample.closed is None or feature.levels is not None or feature.is_date or filled.sum() < 2 * MIN_CASES:
        return 0.0
    return correlation(np.diff(feature.ranks[filled]), np.diff(sample.run_ranks[filled]))


def grows_with_time(feature: Feature, sample: Sample) -> Leak | None:
    if (strength := run_strength(feature, sample)) < LEAST_STRENGTH:
        return None
    filled = feature.codes > 0
    values, rank, run_rank = feature.values[filled], feature.ranks[filled], sample.run_ranks[filled]
    step, run_step = np.diff(rank), np.diff(run_rank)
    run = sample.run[filled]
    short, long = run <= np.quantile(run, 0.25), run >= np.quantile(run, 0.75)
    if not 0 <= values[short].mean() < values[long].mean():
        return None
    shape, slope = _shape(values, run, short, long), step @ run_step / (run_step @ run_step)
    across, error = _slope_across_periods(rank, run_rank, run, sample.age[filled])
    confirmed = shape.elasticity >= 0.55 and across >= 4 * error and 0.6 <= across / slope <= 1.7
    refuted = (
        across + 2 * error < 0.6 * slope
        or _open_excess(rank - slope * run_rank, sample.is_open[filled]) >= 0.08 * slope
    )
    too_strong = shape.is_count and strength >= 0.88 and 0.4 <= shape.elasticity <= 1.3
    if not too_strong and (refuted or not (confirmed or shape.gives_away(strength))):
        return None
    evidence = (
        f"{feature.name} grows with the time a case has run (rank correlation {strength:.2f}): it averages "
        f"{shape.low:,.1f} after {shape.short_days:,.0f} days and {shape.high:,.1f} after {shape.long_days:,.0f}."
    )
    examples = (middle_row(sample.rows[filled][short]), middle_row(sample.rows[filled][long]))
    return Leak("grows_with_time", (feature.name,), len(values), evidence, examples)


def _shape(values: Floats, run: Floats, short: Mask, long: Mask) -> _Shape:
    low, high, short_days, long_days = (float(each[rows].mean()) for each in (values, run) for rows in (short, long))
    off_line = values - low - (high - low) * (run - short_days) / (long_days - short_days)
    between = ~short & ~long
    straight = between.any() and abs(off_line[between].mean()) <= 0.04 * (high - low)
    is_steady = straight and long_days >= 5 * short_days and off_line.var() <= 1.2 * values.mean()
    return _Shape(low, high, short_days, long_days, bool(np.all(values == np.floor(values))), bool(is_steady))


def _slope_across_periods(rank: Floats, run_rank: Floats, run: Floats, age: Floats) -> tuple[float, float]:
    """The slope with a case's age as the instrument, and its standard error."""
    reach = np.searchsorted(np.sort(run), age) / len(run)
    # The run's expected rank, were it cut short at that age.
    instrument = reach - reach**2 / 2
    instrument -= instrument.mean()
    if (bearing := instrument @ run_rank) <= 1e-9:
        return 0.0, np.inf
    return float(instrument @ rank / bearing), float(rank.std() * np.linalg.norm(instrument) / bearing)


def _open_excess(residual: Floats, is_open: Mask) -> float:
    """How much higher open cases are than closed ones, at the least."""
    fewer = min(is_open.sum(), (~is_open).sum())
    if not fewer:
        return 0.0
    return float(residual[is_open].mean() - residual[~is_open].mean() - 2 * residual.std() / np.sqrt(fewer))
