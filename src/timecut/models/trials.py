"""Choosing among candidates by their losses on trial cases before the cut."""

import math
from collections.abc import Callable, Mapping
from datetime import date

import numpy as np

from timecut.arrays import Days, Floats, Mask
from timecut.errors import CannotFit
from timecut.models.base import Training
from timecut.models.splits import Split
from timecut.periods import DAYS_IN, Period

LEAST_IN_WINDOW = 300


def simplest_good(losses: Mapping[str, Floats], *, errors: float = 1) -> str:
    """Candidates come simplest first. A later one takes over only if it is better by `errors` standard errors."""
    best = next(iter(losses))
    for name, loss in losses.items():
        gain = losses[best] - loss
        if gain.mean() > max(errors * gain.std() / math.sqrt(len(gain)), 1e-12):
            best = name
    return best


def in_window(opened: Days, cut: date, window: Period) -> Mask:
    return opened >= np.datetime64((-window).after_day(cut))


def windowed(split: Split, training: Training, window: Period | None) -> Split:
    if window is None:
        return split
    return Split(split.cut, split.fit[in_window(training.opened[split.fit], split.cut, window)], split.trial)


def choose_window(training: Training, splits: list[Split], losses: Callable[[Split], Floats]) -> Period | None:
    """The period before the cut to fit on; None for all of it. `losses` fits a quick model and scores the trial.

    The candidates halve the training period up to four times. Old cases are dropped only on clear evidence.
    """
    if not splits:
        return None
    waiting = float((training.matures[-1] - training.opened[-1]) / np.timedelta64(1, "D"))
    span = float((training.opened[-1] - training.opened[0]) / np.timedelta64(1, "D"))
    # Under a year of cases would mistake a season for a change.
    spans = [span / 2**halvings for halvings in range(1, 5) if span / 2**halvings >= DAYS_IN["years"]]
    windows: dict[str, Period | None] = {"all": None}
    for days in spans:
        window = Period(months=round((waiting + days) / DAYS_IN["months"]))
        if min(len(windowed(split, training, window).fit) for split in splits) >= LEAST_IN_WINDOW:
            windows[str(window)] = window
    tried = {}
    for name, candidate in windows.items() if len(windows) > 1 else ():
        try:
            tried[name] = np.concatenate([losses(windowed(split, training, candidate)) for split in splits])
        except CannotFit:
            break
    return windows[simplest_good(tried, errors=2)] if tried else None
