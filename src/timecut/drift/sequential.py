"""The sequential test that every signal shares.

A *gauge* is one monthly figure: the share of a category, say. After each month it is pooled over several windows of
the latest months and compared with its baseline (a window-limited likelihood-ratio scan; Lai 1995). Short windows
catch a large change at once, and long ones add up the evidence for a small one. The test depends on the monthly
figures alone, so late outcomes and missed months need no special care.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from timecut.arrays import Floats, Ints, Mask
from timecut.drift.baseline import Baseline
from timecut.likelihood import TINY

WINDOWS = (1, 2, 3, 6, 12, 24)
LOOKS = 40
"""A year's overlapping windows cross a high threshold about as often as this many independent ones would."""
MIN_CASES = 30
"""A window with fewer is not tested: its months count once they are pooled with others."""

BUDGET = {
    "level": 0.026,
    "slope": 0.003,
    "discrimination": 0.003,
    "early": 0.008,
    "prediction": 0.002,
    "feature": 0.008,
}
"""The chance of a false alert in a year, for one target. The parts add up to 5%."""


def threshold(part: str, tests: int) -> float:
    """The z score that is beyond chance, when `tests` one-sided tests share a part of the budget."""
    return float(-ndtri(BUDGET[part] / (max(tests, 1) * LOOKS)))


@dataclass(frozen=True)
class Windows:
    """The windows that end at each of some months. Months without cases are not among them."""

    months: Ints
    starts: Ints
    """The position at which each window starts: [month, window]."""

    @classmethod
    def over(cls, months: Ints, lengths: tuple[int, ...] = WINDOWS) -> Windows:
        return cls(months, np.maximum(np.arange(1, len(months) + 1)[:, None] - np.array(lengths), 0))

    def total(self, monthly: Floats) -> Floats:
        """[month, gauge] summed to [month, window, gauge]."""
        running = np.concatenate([np.zeros((1, *monthly.shape[1:])), monthly.cumsum(axis=0)])
        totals: Floats = running[1:, None] - running[self.starts]
        return totals

    def mean(self, monthly: Floats, weights: Floats) -> Floats:
        means: Floats = self.total(monthly * weights) / np.maximum(self.total(weights), TINY)
        return means

    def variance(self, monthly: Floats, weights: Floats) -> Floats:
        """The variance of `mean`, from each month's."""
        variances: Floats = self.total(monthly * weights**2).clip(0) / self.total(weights).clip(TINY) ** 2
        return variances

    def season(self, baseline: Baseline, weights: Floats) -> tuple[Floats, Floats]:
        """What the seasons add to each window, and one over the weight behind that."""
        calendar = self.months % 12
        return self.mean(baseline.season[calendar], weights), self.variance(baseline.season_error[calendar], weights)

    def wander(self, baseline: Baseline, weights: Floats) -> Floats:
        """The variance that wandering months add to the gap between a window and the baseline's level."""
        return self.variance(baseline.wander, weights) + baseline.level_wander


@dataclass(frozen=True)
class Change:
    """The window and gauge that show a change best."""

    at: int
    window: int
    gauge: int
    first: int
    last: int
    """The first and last month of the window."""

    @property
    def cell(self) -> tuple[int, int, int]:
        return self.at, self.window, self.gauge


@dataclass(frozen=True)
class Evidence:
    """Gauges that share their months. The arrays are [month, window, gauge], signed by the direction of the change."""

    signal: str
    column: str | None
    key: str
    """Identifies the monitored quantity within its alert, in stored state: a claim's key, or a column's name."""
    windows: Windows
    tested: Mask
    strength: Floats
    """The z score over its threshold: from 1 on, the change is beyond chance."""
    size: Floats
    """The change over the least that is material."""
    noise: Floats
    """The standard error of `size`, were the baseline known exactly."""
    describe: Callable[[Change], str]
    """What changed, since when, and by how much."""
    next_step: str
    where: Callable[[Change], str] = lambda _: ""
    early: bool = False

    @property
    def topic(self) -> str:
        """The alert that it bears on."""
        return f"{'early' if self.early else self.signal}:{self.column or ''}"

    def change(self, month: int, since: int | None = None) -> Change | None:
        """The clearest change that is material and beyond chance at the end of `month`, in months from `since` on."""
        at = self._position(month)
        if at < 0:
            return None
        firsts = self.windows.months[self.windows.starts[at]]
        strength, size = self.strength[at], self.size[at]
        found = (
            self.tested[at]
            & (firsts >= (firsts[-1] if since is None else since))[:, None]
            & (np.abs(strength) >= 1)
            & (size * np.sign(strength) >= 1)
        )
        if not found.any():
            return None
        window, gauge = np.unravel_index(np.argmax(np.where(found, np.abs(strength), 0)), found.shape)
        return Change(at, int(window), int(gauge), int(firsts[window]), int(self.windows.months[at]))

    def calm_starts(self, month: int, gauge: int, rose: bool, after: int) -> list[int]:
        """The first months of the windows, later than `after`, that show the change to be no longer material.

        A lack of evidence is not enough, or an alert on few cases would clear and open again by chance.
        """
        at = self._position(month)
        if at < 0:
            return []
        firsts = self.windows.months[self.windows.starts[at]]
        size = self.size[at, :, gauge] * (1 if rose else -1)
        calm = self.tested[at, :, gauge] & (firsts > after) & (size < 0.7) & (size + 2 * self.noise[at, :, gauge] < 1)
        calm &= ~(self.tested[at] & (self.size[at] * np.sign(self.strength[at]) >= 1)).any(axis=-1)
        return sorted(int(first) for first in firsts[calm])

    def _position(self, month: int) -> int:
        return int(np.searchsorted(self.windows.months, month, side="right")) - 1
