"""Figures for a choice among options. `truth` holds each true option's position; any other number is none of them."""

import numpy as np

from timecut.arrays import Floats, Ints, Mask
from timecut.metrics.estimate import Estimate, share_estimate, undefined

SLACK = 1e-9
"""Floating point puts 1 - 0.05 a hair off 0.95; a probability this near an edge is on it."""
ROUNDING = 1e-6
"""How far over 1 a sum in single precision may put a probability."""


def share_of(held: Mask, if_none: str = "there are no cases") -> Estimate:
    return share_estimate(float(held.mean()), len(held)) if len(held) else undefined(if_none)


def given_to_truth(probabilities: Floats, truth: Ints) -> Floats:
    """The probability that each case gave to what happened."""
    listed = (truth >= 0) & (truth < probabilities.shape[1])
    return np.where(listed, probabilities[np.arange(len(truth)), np.where(listed, truth, 0)], 0)


def brier_losses(probabilities: Floats, truth: Ints) -> Floats:
    """Each case's squared gaps between stated and happened, summed over the options (Brier 1950): 0 to 2.

    >>> brier_losses(np.array([[0.5, 0.25, 0.25]]), np.array([0]))
    array([0.375])
    """
    losses: Floats = np.einsum("ij,ij->i", probabilities, probabilities) + 1 - 2 * given_to_truth(probabilities, truth)
    return losses.clip(0)


def ranked_losses(probabilities: Floats, truth: Ints) -> Floats:
    """The ranked probability score (Epstein 1969): the mean Brier score of "at most this level", over K - 1 levels.

    A near miss costs less than a far one. Every truth must be a level.

    >>> ranked_losses(np.array([[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]), np.array([0, 0]))
    array([0.5, 1. ])
    """
    stated = probabilities.cumsum(axis=1)[:, :-1]
    losses: Floats = ((stated - (truth[:, None] <= np.arange(stated.shape[1]))) ** 2).mean(axis=1)
    return losses


def two_compete(probabilities: Floats) -> Mask:
    """Whether two options stand out: they hold two thirds or more, and the second has at least twice the third."""
    padded = np.pad(probabilities, ((0, 0), (1, 0)))
    third, second, first = np.sort(padded, axis=1)[:, -3:].T
    compete: Mask = (first + second >= 2 / 3 - SLACK) & (second >= 2 * third - SLACK)
    return compete


def two_peaks(probabilities: Floats) -> Mask:
    """Whether two levels hold 0.2 or more each, with one between them that holds at most half of the lesser."""
    below = np.maximum.accumulate(probabilities, axis=1)[:, :-2]
    above = np.maximum.accumulate(probabilities[:, ::-1], axis=1)[:, ::-1][:, 2:]
    lesser = np.minimum(below, above)
    return np.asarray(((lesser >= 0.2 - SLACK) & (probabilities[:, 1:-1] <= lesser / 2 + SLACK)).any(axis=1))


def no_distribution(probabilities: Floats) -> Mask:
    """Rows with a value outside 0 to 1, or a sum further from 1 than rounding to two places explains."""
    slack = min(0.005 * probabilities.shape[1], 0.05) + ROUNDING
    outside = ((probabilities < 0) | (probabilities > 1 + ROUNDING)).any(axis=1)
    wrong: Mask = outside | (np.abs(probabilities.sum(axis=1) - 1) > slack)
    return wrong
