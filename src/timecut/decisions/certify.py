"""The lowest threshold at which answers are shown to keep a floor on accuracy."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from timecut.arrays import Floats, Mask
from timecut.metrics.selective import risk_coverage

NEVER = 2.0
"""The threshold that no probability reaches."""
STEPS = 300
GROWTH = 4
"""The search gets one more fresh start each time that the cases grow by this factor."""


@dataclass(frozen=True)
class Certificate:
    """What `cases` answers showed: `cleared` of them were at or above `threshold`, and `errors` of those were wrong."""

    threshold: float
    cases: int
    cleared: int = 0
    errors: int = 0
    needed: int | None = None
    """If none was cleared: about how many such answers it would take. None if more would not help."""


def cases_needed(floor: float, delta: float, accuracy: float = 1.0) -> int | None:
    """How many answers of this accuracy it takes for the Clopper-Pearson bound to reach the floor; None if never.

    >>> cases_needed(0.95, 0.05)
    59
    """
    least = math.ceil(math.log(delta) / math.log(floor))
    counts = np.unique(np.geomspace(least, max(1e7, least), 2000).round().astype(np.int64))
    enough = bdtr(np.ceil(counts * (1 - accuracy) - 1e-9), counts, 1 - floor) <= delta
    return int(counts[enough.argmax()]) if enough.any() else None


def certify(probability: Floats, right: Mask, *, floor: float, delta: float) -> Certificate:
    """The threshold that clears the most answers while their one-sided Clopper-Pearson bound is at least `floor`.

    Thresholds are tested from the top down, as in Learn then Test (Angelopoulos et al. 2021). One that passes hands
    its `delta` on to the next, and one that fails loses it. So that a single early error does not end the search,
    `delta` is split between a few starts (the fallback procedure, Wiens 2003). Steps and starts are set without a
    look at `right`, so the chance of certifying any threshold whose accuracy is under the floor is at most `delta`.
    """
    cases = len(probability)
    least = math.ceil(math.log(delta) / math.log(floor))
    if cases < least:
        return Certificate(NEVER, cases, needed=least)
    parts = 1 + int(math.log(cases / least, GROWTH))
    first = min(math.ceil(math.log(delta / parts) / math.log(floor)), cases)
    curve = risk_coverage(probability, right)
    # Equal probabilities cannot be told apart, so each count moves up to the end of its tie.
    starts = np.searchsorted(curve.cleared, np.geomspace(first, cases, parts + 1)[:-1].round())
    steps = np.union1d(starts, np.searchsorted(curve.cleared, np.geomspace(first, cases, STEPS).round()))
    # The bound at level d reaches the floor just when so few errors have a chance of at most d at the floor.
    chances = bdtr(curve.errors[steps], curve.cleared[steps], 1 - floor)
    best, level = None, 0.0
    for at, chance in zip(steps, chances, strict=True):
        level += delta / parts * np.count_nonzero(starts == at)
        if level and chance <= level:
            best = Certificate(float(curve.threshold[at]), cases, int(curve.cleared[at]), int(curve.errors[at]))
        else:
            level = 0.0
    if best:
        return best
    # The surest few answers, too few to test, may still show that more like them would pass.
    hopes = np.where(curve.cleared >= first / 4, bdtr(curve.errors, curve.cleared, 1 - floor), 1)
    nearest = hopes.argmin()
    needed = cases_needed(floor, delta / parts, 1 - curve.risk[nearest])
    if needed is None:
        return Certificate(NEVER, cases)
    # The nearest threshold may look good enough already, having been picked with hindsight.
    return Certificate(NEVER, cases, needed=max(math.ceil(needed * cases / curve.cleared[nearest]), cases + 1))
