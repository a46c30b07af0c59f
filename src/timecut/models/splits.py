"""Earlier cuts inside the training period, on which every choice about a model is tried."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from timecut.arrays import Ints
from timecut.models.base import Training
from timecut.periods import as_date


@dataclass(frozen=True)
class Split:
    """Positions in the training cases: those matured before `cut`, and some that opened on or after it."""

    cut: date
    fit: Ints
    trial: Ints


def time_splits(training: Training, starts: tuple[float, ...] = (0.6, 0.8), *, least: int = 50) -> list[Split]:
    """A split at each of the shares `starts` of the cases, whose trial runs to the next. It respects the horizon.

    A split with fewer than `least` cases on either side is left out, so the list may be empty.
    """
    if not len(training):
        return []
    cuts = np.unique(training.opened[[int(share * len(training)) for share in starts]])
    edges = [*np.searchsorted(training.opened, cuts), len(training)]
    splits = [
        Split(as_date(cut), np.flatnonzero(training.matures < cut), np.arange(edges[at], edges[at + 1]))
        for at, cut in enumerate(cuts)
    ]
    return [split for split in splits if min(len(split.fit), len(split.trial)) >= least]


def thinned(rows: Ints, most: int) -> Ints:
    """At most `most` of the rows, evenly spread over time."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(np.int64)]
