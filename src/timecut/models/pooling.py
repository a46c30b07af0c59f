"""Partial pooling for events, durations and amounts: a thin group borrows from its parent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from timecut.arrays import Floats, Ints
from timecut.errors import CannotFit
from timecut.metrics.survival import ROUNDING, Curve, kaplan_meier
from timecut.models.group_curves import compact
from timecut.models.groups import Tier, default_groups, fit_tiers, memberships
from timecut.models.matrices import Linear, Terms, terms_of
from timecut.models.nested import Nested, fit_nested
from timecut.models.quantiles import Forecast, Sample, reach_of, require_closings, require_terms
from timecut.models.threads import threads_for

KNOTS = ndtr(np.linspace(-3, 3, 41))
"""The shares at which outcomes are divided into classes. Only their order is used, so zeros and long tails are safe."""


@dataclass(frozen=True)
class Pooled:
    """Each case's hidden score, from its features and its groups."""

    linear: Linear
    tiers: tuple[Tier, ...]
    nested: Nested

    @property
    def name(self) -> str:
        groups = " and ".join(tier.column for tier in self.tiers)
        return f"probit regression, partially pooled by {groups}" if groups else "probit regression"

    def scores(self, inputs: pd.DataFrame) -> tuple[Floats, Floats]:
        """The mean and the spread, which is wider where the group is thin or unseen."""
        effect, doubt = self.nested.effect_of(memberships(self.tiers, inputs))
        return self.linear(inputs) + effect, np.sqrt(1 + doubt)

    def probabilities(self, inputs: pd.DataFrame) -> Floats:
        """A column for each class."""
        mean, spread = self.scores(inputs)
        return np.diff(ndtr((self.nested.thresholds - mean[:, None]) / spread[:, None]), prepend=0, append=1)


@dataclass(frozen=True)
class PooledBands:
    pooled: Pooled
    curve: Curve
    knots: Floats
    """The share of all cases up to each threshold, in normal deviations."""
    reach: float

    @property
    def name(self) -> str:
        return self.pooled.name

    def forecast(self, inputs: pd.DataFrame) -> Forecast:
        (mean, spread), thresholds = self.pooled.scores(inputs), self.pooled.nested.thresholds
        slope = np.ptp(self.knots) / np.ptp(thresholds) if len(thresholds) > 1 else 1.0

        def quantile(level: float) -> Floats:
            score = mean + spread * ndtri(level)
            outside = score - score.clip(thresholds[0], thresholds[-1])
            return self.curve.quantile(ndtr(np.interp(score, thresholds, self.knots) + slope * outside))

        return Forecast(quantile, self.reach)


def fit_pooled_bands(sample: Sample) -> PooledBands:
    terms = _terms(sample.inputs, sample.features, sample.groups)
    sample = sample.take(terms.rows)
    require_closings(sample)
    curve, reach = compact(kaplan_meier(sample.time, sample.observed)), reach_of(sample.follow_up)
    cuts = np.unique(curve.quantile(KNOTS))
    cuts = cuts[np.isfinite(cuts) & (cuts <= reach)]
    below = _classes(sample, cuts)[1]
    # A threshold with no case on one side of it would run off, or into its neighbour.
    cuts = cuts[np.bincount(below, minlength=len(cuts) + 2)[1:-1] > 0]
    cuts = cuts[: _classes(sample, cuts)[0].max()]
    if not len(cuts):
        raise CannotFit("the outcomes before the cut are all alike")
    knots = ndtri(curve.at(cuts).clip(max=1 - ROUNDING))
    pooled = _fit(sample.inputs, sample.groups, terms, *_classes(sample, cuts), knots)
    return PooledBands(pooled, curve, knots, reach)


def fit_pooled_event(inputs: pd.DataFrame, codes: Ints, classes: int, groups: Sequence[str] = ()) -> Pooled:
    """A classifier of events, 0 or 1. Every column of `inputs` that is not in `groups` is a feature."""
    assert classes == 2
    groups = groups or default_groups(inputs, list(inputs.columns))
    if not groups:
        raise CannotFit("no categorical feature divides the cases into groups; name some in the key groups")
    terms = _terms(inputs, list(inputs.columns), groups)
    codes = codes[terms.rows]
    if codes.min() == codes.max():
        raise CannotFit("every training case had the same outcome")
    return _fit(inputs.iloc[terms.rows], groups, terms, codes, codes + 1, ndtri(np.array([1 - codes.mean()])))


def _terms(inputs: pd.DataFrame, features: Sequence[str], groups: Sequence[str]) -> Terms:
    terms = terms_of(inputs, [name for name in features if name not in groups])
    require_terms(terms.design.width + len(groups))
    return terms


def _fit(inputs: pd.DataFrame, groups: Sequence[str], terms: Terms, above: Ints, below: Ints, start: Floats) -> Pooled:
    tiers = fit_tiers(inputs, groups)
    leaf, parents = memberships(tiers, inputs)[-1], [tier.parents for tier in tiers]
    with threads_for(terms.x.size):
        nested = fit_nested(terms.x, above, below, start, leaf, parents)
    return Pooled(terms.weighted(nested.coefficients), tiers, nested)


def _classes(sample: Sample, cuts: Floats) -> tuple[Ints, Ints]:
    """The thresholds on either side of each case.

    A case is followed only to the last cut that its follow-up reaches, even if it closed after that: otherwise
    a class would count its closed cases and miss its open ones.
    """
    own = np.searchsorted(cuts, sample.outcome)
    seen = np.full(len(sample), len(cuts))
    if sample.follow_up is not None:
        seen = np.searchsorted(cuts, sample.follow_up, side="right")
    return np.minimum(own, seen), np.where(own < seen, own, len(cuts)) + 1
