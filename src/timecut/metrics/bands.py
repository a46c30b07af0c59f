"""How often outcomes fall outside their bands, with open cases counted (rule 5), and how good the bands are."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from timecut.arrays import Floats, Mask
from timecut.errors import InputError
from timecut.metrics.estimate import Estimate, mean_estimate, share_estimate, undefined
from timecut.metrics.forecast import same_length

CHECKABLE_SHARE = 0.10
"""An edge is checkable if at least this share of the cases have follow-up that reaches it."""

Side = Literal["lower", "upper"]


def coverage(y: ArrayLike, low: ArrayLike, high: ArrayLike) -> Estimate:
    """The share of outcomes inside their band, edges included, with Wilson's interval.

    A case with no outcome is not counted. That is wrong for durations, whose open cases are the slow ones:
    use `duration_coverage`.

    >>> coverage([1, 5, 9, 10], [1, 1, 1, 1], [9, 9, 9, 9]).value
    0.75
    """
    outcome, lower, upper = same_length(y=y, low=low, high=high)
    known = ~np.isnan(outcome)
    outcome, lower, upper = outcome[known], lower[known], upper[known]
    _refuse_broken_bands(lower, upper)
    inside = np.count_nonzero((lower <= outcome) & (outcome <= upper))
    return share_estimate(inside / max(len(outcome), 1), len(outcome))


def duration_coverage(duration: ArrayLike, follow_up: ArrayLike, low: ArrayLike, high: ArrayLike) -> Estimate:
    """One minus the two tails of rule 5. `duration` is NaN while a case is open; every case has a `follow_up`.

    >>> duration_coverage([3, 4, 5, float("nan")], [9, 9, 9, 9], [2, 2, 2, 2], [6, 6, 6, 6]).value
    0.75
    """
    outcome, seen_for, lower, upper = same_length(duration=duration, follow_up=follow_up, low=low, high=high)
    _refuse_broken_bands(lower, upper)
    if np.isnan(seen_for).any() or (outcome > seen_for).any():
        raise InputError("follow_up must be given for every case, closed or not, and be no shorter than its duration.")
    return inside(tail("lower", outcome, lower, seen_for), tail("upper", outcome, upper, seen_for))


def _refuse_broken_bands(low: Floats, high: Floats) -> None:
    if len(broken := np.flatnonzero(~(low <= high))):
        at = broken[0]
        raise InputError(
            f"{len(broken):,} bands have a missing edge or low above high; the first is {low[at]:g} to {high[at]:g}. "
            "Give low, then high, with inf for an open-ended edge."
        )


@dataclass(frozen=True)
class Tail:
    """The evidence on one edge, with a value for each case."""

    side: Side
    checkable: Mask
    weight: Floats
    """0 for a case that says nothing about its edge."""
    beyond: Floats
    """1 or 0. In `as_gated`, an outcome on the edge counts in part."""
    on_edge: Mask

    @property
    def n(self) -> int:
        return int(np.count_nonzero(self.weight))

    def estimate(self) -> Estimate:
        """The weighted share beyond the edge, with Wilson's interval for the number of cases it is worth."""
        if not self.n:
            why = f"every {self.side} edge is open-ended, or beyond the follow-up of nearly all cases"
            return undefined(why if len(self.weight) else "there are no cases")
        return _weighted_share(self.beyond, self.weight)

    def with_edge(self, part: float = 1.0) -> Tail:
        """The tail in which an outcome on the edge counts as `part` of one beyond it."""
        return replace(self, beyond=self.beyond + part * self.on_edge)

    def as_gated(self, share: float) -> Tail:
        """The tail nearest its stated share between "beyond the edge" and "on or beyond it"."""
        tied = self.weight @ self.on_edge
        short = share * self.weight.sum() - self.weight @ self.beyond
        return self.with_edge(float(np.clip(short / tied, 0, 1))) if tied else self


def reached_by(follow_up: Floats, edge: Floats) -> Floats:
    """For each edge, the share of cases whose follow-up reaches it."""
    distinct, which = np.unique(edge, return_inverse=True)  # Sorted keys are found four times as fast.
    return ((len(follow_up) - np.searchsorted(np.sort(follow_up), distinct)) / max(len(follow_up), 1))[which]


def tail(side: Side, outcome: Floats, edge: Floats, follow_up: Floats | None = None) -> Tail:
    """Rule 5. Without `follow_up`, every outcome is known, and so every finite edge is checkable.

    A case counts if its own follow-up reaches its edge, whether or not it closed sooner, with a weight of one over
    the share of cases that reach so far. This is unbiased if the day on which a case opened says nothing of its
    duration or its edge.
    """
    checkable = np.isfinite(edge)
    weight = checkable.astype(np.float64)
    if follow_up is not None:
        reached = reached_by(follow_up, edge)
        checkable &= reached >= CHECKABLE_SHARE
        weight = (checkable & (follow_up >= edge)) / np.maximum(reached, CHECKABLE_SHARE)
    # An open case that counts has outlived its edge.
    beyond = outcome < edge if side == "lower" else ~(outcome <= edge)
    return Tail(side, checkable, weight, (beyond & (weight > 0)).astype(np.float64), (outcome == edge) & (weight > 0))


def inside(lower: Tail, upper: Tail) -> Estimate:
    """One minus the two tails. If they rest on different cases, their intervals are joined (Zou and Donner 2008)."""
    n = int(np.count_nonzero(lower.weight + upper.weight))
    if n and np.array_equal(lower.weight, upper.weight):
        return _weighted_share(1 - lower.beyond - upper.beyond, lower.weight)
    one, other = lower.estimate(), upper.estimate()
    if one.value is None or other.value is None:
        return one if one.value is None else other
    first, second = lower.weight * (lower.beyond - one.value), upper.weight * (upper.beyond - other.value)
    scale = math.sqrt((first @ first) * (second @ second))
    correlation = first @ second / scale if scale else 0.0
    reach = np.array([[one.high, one.low], [other.high, other.low]], np.float64).T - [one.value, other.value]
    down, up = np.sqrt(np.maximum((reach**2).sum(axis=1) + 2 * correlation * reach.prod(axis=1), 0))
    value = 1 - one.value - other.value
    value, low, high = np.clip([value, value - down, value + up], 0, 1)
    return Estimate(value, low, high, n)


def gated_tail(edge: Tail, share: float) -> Estimate:
    """A tail as the gate reads it. It has no error if the stated share lies well among the outcomes on the edge."""
    strict, loose = edge.estimate(), edge.with_edge().estimate()
    if strict.value is None:
        return strict
    least, most = (np.array([end.value, end.low, end.high], np.float64) for end in (strict, loose))
    value, low, high = np.clip(share, least, most)
    return Estimate(value, low, high, strict.n)


def gated_coverage(lower: Tail, upper: Tail, shares: tuple[float, float]) -> Estimate:
    """One minus the two tails as the gate reads them."""
    one, other = gated_tail(lower, shares[0]), gated_tail(upper, shares[1])
    both = inside(lower.as_gated(shares[0]), upper.as_gated(shares[1]))
    for fixed, free in ((one, other), (other, one)):
        if fixed.error == 0 and fixed.value is not None and free.low is not None and free.high is not None:
            return replace(both, low=max(1 - fixed.value - free.high, 0), high=max(1 - fixed.value - free.low, 0))
    return both


def _weighted_share(happened: Floats, weight: Floats) -> Estimate:
    """Kish's effective number of cases, or fewer where the heavy cases are the ones that vary."""
    part = weight / weight.sum()
    share = float(np.clip(weight @ happened / weight.sum(), 0, 1))
    variance = float(np.sum((part * (happened - share)) ** 2))
    effective = 1 / float(part @ part)
    if variance > 0 and 0 < share < 1:
        effective = min(effective, share * (1 - share) / variance)
    return share_estimate(share, int(np.count_nonzero(weight)), effective=effective)


def interval_scores(
    outcome: Floats, low: Floats, high: Floats, band: tuple[float, float], follow_up: Floats | None = None
) -> Floats:
    """Each case's width, plus its distance outside the band over that tail's share; lower is better.

    Gneiting and Raftery 2007. With `follow_up`, the outcome and both edges are cut off there, which keeps the
    score proper and gives one to open cases and open-ended edges.

    >>> interval_scores(np.array([5.0, 12.0]), np.array([2.0, 2.0]), np.array([10.0, 10.0]), (0.25, 0.75))
    array([ 8., 16.])
    """
    if follow_up is not None:
        outcome, low, high = np.fmin(outcome, follow_up), np.minimum(low, follow_up), np.minimum(high, follow_up)
    with np.errstate(invalid="ignore"):
        return high - low + np.maximum(low - outcome, 0) / band[0] + np.maximum(outcome - high, 0) / (1 - band[1])


def mean_score(scores: Floats) -> Estimate:
    """The mean interval score. A few far misses make most of it, so its upper end allows for one more of the worst."""
    found = mean_estimate(scores, within=(0, np.inf))
    return found if found.high is None else replace(found, high=mean_estimate(np.append(scores, scores.max())).high)
