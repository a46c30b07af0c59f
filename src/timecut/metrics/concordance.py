"""How often the case predicted to close sooner did, in O(n log n)."""

import numpy as np
from numpy.typing import ArrayLike

from timecut.arrays import Floats, Ints, Mask
from timecut.errors import InputError
from timecut.metrics.estimate import Estimate, pairs_estimate, undefined
from timecut.metrics.forecast import same_length
from timecut.metrics.survival import risk_table


def concordance(time: ArrayLike, observed: ArrayLike, predicted_time: ArrayLike) -> Estimate:
    """Harrell's C: of the pairs whose order is known, the share predicted in that order. Tied predictions count half.

    A closing and a censoring at one time are comparable; two closings are not. The interval is the jackknife's.

    >>> concordance([7, 7, 20], [1, 1, 1], [9, 5, 30]).value
    1.0
    """
    times, closed, predicted = _checked(time, observed, predicted_time)
    return _concordance(times, closed, predicted, closed.astype(np.float64))


def uno_concordance(
    time: ArrayLike, observed: ArrayLike, predicted_time: ArrayLike, *, least_followed: float = 0.0
) -> Estimate:
    """Uno's C (Uno et al. 2011), which unlike Harrell's does not depend on how long the cases were followed.

    A pair weighs one over the squared censoring curve at its first closing; closings leave the curve before
    censorings. Pairs are left out from the time at which that curve falls under `least_followed`.
    """
    times, closed, predicted = _checked(time, observed, predicted_time)
    distinct, at_risk, closings = risk_table(times, closed)
    staying = np.append(at_risk[1:], 0)[: len(at_risk)]
    kept = np.divide(staying, at_risk - closings, out=np.ones(len(distinct)), where=at_risk > closings)
    followed = np.cumprod(kept)[np.searchsorted(distinct, times)]
    counted = closed & (followed > 0) & (followed >= least_followed)
    return _concordance(times, closed, predicted, np.divide(1, followed**2, out=np.zeros(len(times)), where=counted))


def _checked(time: ArrayLike, observed: ArrayLike, predicted_time: ArrayLike) -> tuple[Floats, Mask, Floats]:
    times, flags, predicted = same_length(time=time, observed=observed, predicted_time=predicted_time)
    if not np.isfinite(times).all():
        raise InputError("time must be a finite number for every case; for an open one, give how long it was followed.")
    if not ((flags == 0) | (flags == 1)).all():
        raise InputError("observed must be 1 for a closed case and 0 for an open one.")
    if np.isnan(predicted).any():
        raise InputError("predicted_time is missing for some cases. Leave those cases out, or give inf for never.")
    return times, flags == 1, predicted


def _concordance(time: Floats, closed: Mask, predicted: Floats, weight: Floats) -> Estimate:
    """`weight` is that of the pairs in which a case closes first; it depends only on when the case closed."""
    n = len(time)
    rank = np.unique(predicted, return_inverse=True)[1]
    moment = 2 * np.unique(time, return_inverse=True)[1] + ~closed
    weight_at = np.zeros(2 * n)
    weight_at[moment] = weight
    # From here on, one entry stands for all the cases of one moment and one rank, in order of both.
    key, cases = np.unique(moment * n + rank, return_counts=True)
    moment, rank = np.divmod(key, max(n, 1))
    weight, (first, end) = weight_at[moment], _runs(moment)
    cases_before, weight_before = np.append(0, np.cumsum(cases)), np.append(0, np.cumsum(cases * weight))
    pairs = weight * (n - cases_before[end]) + weight_before[first]
    if not pairs.any():
        return undefined("no pair of cases has a known order", n)
    if rank.max() == 0:
        return Estimate(0.5, 0.5, 0.5, n)
    # Right pairs minus wrong ones, as the earlier case and as the later, less those with a case of the same moment.
    as_earlier = -_lead_over_earlier(rank[::-1], cases[::-1].astype(np.float64))[::-1] - (
        cases_before[end] - cases_before[1:]
    )
    as_later = _lead_over_earlier(rank, cases * weight) - (weight_before[:-1] - weight_before[first])
    lead, total = weight * as_earlier + as_later, cases @ pairs
    somers = cases @ lead / total
    value = float(np.clip((1 + somers) / 2, 0, 1))
    others = total / 2 - pairs
    shifts = np.divide(lead - somers * pairs, 2 * others, out=np.full(len(key), 0.5), where=others > 1e-9 * pairs.max())
    return pairs_estimate(value, float(cases @ shifts**2), n, int(cases @ (weight > 0)))


def _runs(values: Ints) -> tuple[Ints, Ints]:
    """Where each value's run of equal neighbours starts, and the position just past its end."""
    edges = np.flatnonzero(np.diff(values, prepend=-1, append=-1))
    lengths = np.diff(edges)
    return np.repeat(edges[:-1], lengths), np.repeat(edges[1:], lengths)


def _lead_over_earlier(rank: Ints, weight: Floats) -> Floats:
    """For each case, the weight of those before it with a lower rank, minus that of those with a higher one.

    Two ranks are ordered by the first bit in which they differ. A stable split on each bit in turn keeps together,
    and in order, the cases that agree on all higher bits, so a running sum settles every such pair at once.
    """
    lead, position = np.zeros(len(rank)), np.arange(len(rank))
    for bit in reversed(range(int(rank.max()).bit_length())):
        start = _runs(rank >> (bit + 1))[0]
        high = (rank >> bit & 1).astype(bool)
        highs, lows = np.append(0, np.cumsum(weight * high)), np.append(0, np.cumsum(weight * ~high))
        lead += np.where(high, lows[:-1] - lows[start], highs[start] - highs[:-1])
        split = np.argsort(high, kind="stable")
        rank, weight, lead, position = rank[split], weight[split], lead[split], position[split]
    restored = np.empty(len(rank))
    restored[position] = lead
    return restored
