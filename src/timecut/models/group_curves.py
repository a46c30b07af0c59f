"""A Kaplan-Meier curve for each group; for amounts, that is each group's own quantiles."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from timecut.arrays import Floats, Ints
from timecut.metrics.survival import ROUNDING, Curve, kaplan_meier
from timecut.models.groups import Tier, fit_tiers, memberships
from timecut.models.quantiles import Forecast, Sample, reach_of

LEAST_CASES = 10
"""A smaller group has no tenth to speak of, and takes its parent's curve."""
STEPS_PER_DEVIATION = 1000


@dataclass(frozen=True)
class GroupCurves:
    name: str
    tiers: tuple[Tier, ...]
    curve_of: tuple[Ints, ...]
    """For each depth, each group's position in `curves`; -1 if it has none."""
    curves: tuple[Curve, ...]
    reaches: Floats

    def forecast(self, inputs: pd.DataFrame) -> Forecast:
        chosen = np.zeros(len(inputs), np.int64)
        for curve_of, group in zip(self.curve_of, memberships(self.tiers, inputs), strict=True):
            own = np.append(curve_of, -1)[group]
            chosen = np.where(own < 0, chosen, own)
        # Laid end to end, two apart, all the curves are read with one search.
        closed = np.concatenate([np.append(curve.closed, 1.5) + 2 * at for at, curve in enumerate(self.curves)])
        times = np.concatenate([np.append(curve.times, np.inf) for curve in self.curves])
        starts = 2.0 * np.arange(len(self.curves))
        return Forecast(
            lambda level: times[np.searchsorted(closed, starts + level - ROUNDING)][chosen], self.reaches[chosen]
        )


def fit_group_curves(sample: Sample) -> GroupCurves:
    tiers = fit_tiers(sample.inputs, sample.groups)
    time, observed = sample.time, sample.observed
    curve_of, reaches = [], []
    curves: list[Curve] = []
    for depth, group in enumerate(memberships(tiers, sample.inputs)):
        sizes = np.bincount(group)
        order, ends = np.argsort(group, kind="stable"), np.cumsum(sizes)
        curve_of.append(np.full(len(sizes), -1))
        for at in np.flatnonzero(sizes >= (LEAST_CASES if depth else 1)):
            rows = order[ends[at] - sizes[at] : ends[at]]
            curve_of[-1][at] = len(curves)
            curves.append(compact(kaplan_meier(time[rows], observed[rows])))
            reaches.append(reach_of(None if sample.follow_up is None else sample.follow_up[rows]))
    method = "quantiles" if sample.follow_up is None else "Kaplan-Meier"
    name = f"{method} by {' and '.join(sample.groups)}" if sample.groups else f"{method} of all cases"
    return GroupCurves(name, tiers, tuple(curve_of), tuple(curves), np.array(reaches))


def fit_one_curve(sample: Sample) -> GroupCurves:
    return fit_group_curves(replace(sample, groups=()))


def compact(curve: Curve) -> Curve:
    """At most a few thousand steps, finest in the tails. No share moves by more than 0.0004."""
    cells = np.floor(ndtri(curve.closed.clip(ROUNDING, 1 - ROUNDING)) * STEPS_PER_DEVIATION)
    first, last = np.diff(cells, prepend=-np.inf) > 0, np.diff(cells, append=np.inf) > 0
    return Curve(curve.times[first], curve.closed[last])
