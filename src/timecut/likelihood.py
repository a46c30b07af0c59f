"""Likelihood ratios for shares of cases: the G test, on whole arrays. SciPy's takes one table at a time."""

import numpy as np
from scipy.special import rel_entr

from timecut.arrays import Floats

TINY = 1e-12


def divergence(share: Floats | float, expected: Floats | float) -> Floats:
    """Half the binomial deviance of one case. Its root stays near normal far into the tails of small counts."""
    share, expected = np.clip(share, 0, 1), np.clip(expected, TINY, 1 - TINY)
    halved: Floats = np.maximum(rel_entr(share, expected) + rel_entr(1 - share, 1 - expected), 0)
    return halved


def surprise(
    hits: Floats | float, cases: Floats | float, other_hits: Floats | float, other_cases: Floats | float
) -> Floats:
    """Half the G statistic for two groups having different rates. Chance exceeds `s` about once in `exp(s)`."""
    pooled = (hits + other_hits) / np.maximum(cases + other_cases, TINY)
    share, other_share = hits / np.maximum(cases, TINY), other_hits / np.maximum(other_cases, TINY)
    return cases * divergence(share, pooled) + other_cases * divergence(other_share, pooled)
