"""Do events get higher probabilities than non-events?"""

import math

import numpy as np
from numpy.typing import ArrayLike

from timecut.arrays import Floats
from timecut.metrics.estimate import FEW, Estimate, normal_estimate, pairs_estimate, undefined
from timecut.metrics.forecast import binary_forecast

ROC_POINTS = 60


def auc(y_true: ArrayLike, y_prob: ArrayLike) -> Estimate:
    """The chance that an event ranks above a non-event, ties counting half, with DeLong's (1988) interval.

    That is too narrow on under 30 events or non-events, and has no width at 0 or 1; there it is widened.

    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).value
    0.75
    """
    events, others = (np.sort(side) for side in _sides(y_true, y_prob))
    n, fewer = len(events) + len(others), min(len(events), len(others))
    if not fewer:
        return undefined(_one_class(len(events), n), n)
    outranks, outranked = _placements(events, others)
    value = float(outranks.mean())
    if fewer == 1:
        return Estimate(value, 0, 1, n)
    error = _error(outranks, outranked)
    if fewer < FEW or value in (0, 1):
        return pairs_estimate(value, error**2, n, fewer)
    return normal_estimate(value, error, n, within=(0, 1))


def auc_difference(y_true: ArrayLike, first: ArrayLike, second: ArrayLike) -> Estimate:
    """The first forecast's AUC minus the second's on the same cases, with DeLong's paired interval."""
    sides = [_sides(y_true, y_prob) for y_prob in (first, second)]
    n = sum(map(len, sides[0]))
    if min(map(len, sides[0])) < 2:
        return undefined("it takes two events and two non-events", n)
    placed = []
    for events, others in sides:
        orders = np.argsort(events), np.argsort(others)
        in_order = _placements(events[orders[0]], others[orders[1]])
        placed.append([np.bincount(order, places) for order, places in zip(orders, in_order, strict=True)])
    outranks, outranked = (mine - theirs for mine, theirs in zip(*placed, strict=True))
    return normal_estimate(outranks.mean(), _error(outranks, outranked), n, within=(-1, 1))


def roc_curve(y_true: ArrayLike, y_prob: ArrayLike) -> tuple[Floats, Floats]:
    """The shares of non-events and of events above each of some thresholds. It needs both."""
    events, others = (np.sort(side) for side in _sides(y_true, y_prob))
    picks = [side[np.linspace(0, len(side) - 1, ROC_POINTS // 2).astype(int)] for side in (events, others)]
    thresholds = np.append(np.unique(np.concatenate(picks))[::-1], -np.inf)
    false_alarms, caught = (1 - np.searchsorted(side, thresholds, "right") / len(side) for side in (others, events))
    return false_alarms, caught


def _sides(y_true: ArrayLike, y_prob: ArrayLike) -> tuple[Floats, Floats]:
    outcome, stated = binary_forecast(y_true, y_prob, any_scale=True)
    happened = outcome == 1
    return np.compress(happened, stated), np.compress(~happened, stated)


def _placements(events: Floats, others: Floats) -> tuple[Floats, Floats]:
    """For sorted sides: the share of non-events below each event, and of events above each non-event."""
    below = np.searchsorted(others, events, "left")
    tied = others[np.minimum(below, len(others) - 1)] == events
    through = below.copy()
    through[tied] = np.searchsorted(others, events[tied], "right")
    not_above = np.bincount(below, minlength=len(others) + 1) + np.bincount(through, minlength=len(others) + 1)
    return (below + through) / (2 * len(others)), 1 - np.cumsum(not_above[:-1]) / (2 * len(events))


def _error(outranks: Floats, outranked: Floats) -> float:
    return math.sqrt(outranks.var(ddof=1) / len(outranks) + outranked.var(ddof=1) / len(outranked))


def _one_class(events: int, n: int) -> str:
    return "there are no cases" if not n else "every case had the event" if events else "no case had the event"
