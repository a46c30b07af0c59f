"""The few measures that the screens share."""

import numpy as np

from timecut.arrays import Floats, Ints, Mask


def ranks(values: Floats | Ints) -> Floats:
    """Mid-ranks, between 0 and 1. `scipy.stats.rankdata` would cost its import at every start."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    mid_ranks: Floats = bin_ranks(counts)[position]
    return mid_ranks


def bin_ranks(counts: Ints) -> Floats:
    middle: Floats = (np.cumsum(counts) - counts / 2) / max(int(counts.sum()), 1)
    return middle


def table_auc(score: Floats, hits: Floats, misses: Floats) -> float:
    """AUC of a score that is given to whole groups of cases. Ties count as half."""
    _, group = np.unique(score, return_inverse=True)
    tied = np.bincount(group, misses)
    pairs = hits.sum() * misses.sum()
    return float(hits @ (np.cumsum(tied) - tied / 2)[group] / pairs) if pairs else 0.5


def auc_error(auc: float, hits: float, misses: float) -> float:
    """Standard error of a measured AUC whose true value is `auc` (Hanley and McNeil 1982, the wider way round)."""
    few, many = sorted((hits, misses))
    narrow, wide = auc / (2 - auc) - auc**2, 2 * auc**2 / (1 + auc) - auc**2
    return float(np.sqrt((auc * (1 - auc) + (few - 1) * narrow + (many - 1) * wide) / (few * many)))


def correlation(x: Floats, y: Floats) -> float:
    """Pearson's, but 0 for a constant, where NumPy's warns and gives NaN."""
    x, y = x - x.mean(), y - y.mean()
    spread = np.sqrt((x @ x) * (y @ y))
    return float(x @ y / spread) if spread else 0.0


def neighbour_agreement(score: Floats, outcome: Floats | Mask) -> float:
    """Concordance between cases that opened one after the other, given in that order.

    Whatever merely follows the calendar, such as a serial number, scores a half however the outcome drifts.
    """
    step = np.sign(np.diff(outcome.astype(np.float64)))
    differ = np.count_nonzero(step)
    return float(0.5 + step @ np.sign(np.diff(score)) / (2 * differ)) if differ else 0.5
