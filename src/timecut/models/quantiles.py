"""What the band models share: the cases that they are fitted on, and the answer that they give."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd
from scipy.special import ndtri

from timecut.arrays import Floats, Ints, Mask
from timecut.errors import CannotFit
from timecut.metrics.bands import CHECKABLE_SHARE
from timecut.models.splits import thinned

LEAST_CLOSED = 20
LEAST_FOLLOWED = 10
"""An edge is stated only at a time to which this many cases, or a tenth of the cases, were followed."""


@dataclass(frozen=True)
class Sample:
    """Training cases, in order of opening."""

    inputs: pd.DataFrame
    features: tuple[str, ...]
    groups: tuple[str, ...]
    """The hierarchy, parent first."""
    outcome: Floats
    """NaN while a case is open."""
    follow_up: Floats | None = None
    """None where every outcome is known."""

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def observed(self) -> Mask:
        return ~np.isnan(self.outcome)

    @property
    def time(self) -> Floats:
        """The outcome, or for an open case its follow-up."""
        return self.outcome if self.follow_up is None else np.fmin(self.outcome, self.follow_up)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.features, *self.groups)))

    def thinned(self, most: int) -> Sample:
        return self if len(self) <= most else self.take(thinned(np.arange(len(self)), most))

    def take(self, rows: Mask | Ints) -> Sample:
        return replace(
            self,
            inputs=self.inputs.iloc[rows].reset_index(drop=True),
            outcome=self.outcome[rows],
            follow_up=None if self.follow_up is None else self.follow_up[rows],
        )


def reach_of(follow_up: Floats | None) -> float:
    """The longest time about which these cases can speak."""
    if follow_up is None:
        return np.inf
    at = len(follow_up) - min(LEAST_FOLLOWED, math.ceil(CHECKABLE_SHARE * len(follow_up)))
    return float(np.partition(follow_up, at)[at])


@dataclass(frozen=True)
class Forecast:
    """A distribution for each of some cases. The costly work is done, so that any level can be read cheaply."""

    quantile: Callable[[float], Floats]
    """Never falls as the level rises, so edges cannot cross."""
    reach: Floats | float = np.inf

    def at(self, level: float) -> Floats:
        """Each case's quantile; inf where it is beyond the data."""
        values = self.quantile(level)
        return np.where(values > self.reach, np.inf, values)


class QuantileModel(Protocol):
    """Stored like any `Model`."""

    @property
    def name(self) -> str: ...

    def forecast(self, inputs: pd.DataFrame) -> Forecast: ...


Fit = Callable[[Sample], QuantileModel]
"""May raise CannotFit."""


def require_closings(sample: Sample) -> None:
    if (closed := int(sample.observed.sum())) < LEAST_CLOSED:
        raise CannotFit(f"this model needs {LEAST_CLOSED} known outcomes before the cut, and there are {closed}")


def require_terms(count: int) -> None:
    if not count:
        raise CannotFit("no feature varies before the cut")


def middle_level(band: tuple[float, float]) -> float:
    """The median, unless the band leaves it out."""
    return 0.5 if band[0] < 0.5 < band[1] else (band[0] + band[1]) / 2


def through(levels: Sequence[float], quantiles: Floats, least: float) -> Callable[[Floats | float], Floats]:
    """Any quantile from three, a row for each: put in order, then joined as two halves of normal distributions.

    A half's spread is at least `least`, so that a change of level can always move an edge.
    """
    low, middle, high = np.sort(quantiles, axis=0)
    first, centre, last = ndtri(np.array(levels))
    down, up = (
        np.maximum((middle - low) / (centre - first), least),
        np.maximum((high - middle) / (last - centre), least),
    )

    def quantile(level: Floats | float) -> Floats:
        away = ndtri(np.asarray(level)) - centre
        values: Floats = middle + away * np.where(away < 0, down, up)
        return values

    return quantile
