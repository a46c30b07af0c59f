"""The time rules: what was known when, and so which cases may train a model and which may judge it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Days, Floats, Ints, Mask
from timecut.periods import DAYS_IN, Period, as_date

STRAY_GAP_DAYS = 30
STRAY_SHARE = 0.001
STRAY_OPEN_SHARE = 0.01
LEAST_CLOSINGS_MISSED = 30
ROLLING_SHARE = 0.10
MAX_MISSING_SHARE = 0.05
MAX_REJECTED_SHARE = 0.01
NO_DAY = np.datetime64("NaT", "D")


@dataclass(frozen=True)
class Timeline:
    """The dates of some cases, for one target, as the data speaks of them on the day `as_of`."""

    opened: Days
    closed: Days | None
    """NaT while a case is open. None if the data has no closing dates."""
    horizon: Days | None
    """The day on which each outcome is read. None for a duration, which is followed for as long as the data goes."""
    lag: Period
    as_of: date

    def before(self, cut: date) -> Timeline:
        """The same cases as a model frozen at `cut` knows them: through the day before."""
        return Timeline(self.opened, self.closed, self.horizon, self.lag, min(cut - timedelta(1), self.as_of))

    def take(self, rows: Mask | Ints | slice) -> Timeline:
        closed, horizon = (None if days is None else days[rows] for days in (self.closed, self.horizon))
        return Timeline(self.opened[rows], closed, horizon, self.lag, self.as_of)

    @cached_property
    def matures(self) -> Days:
        return self.opened if self.horizon is None else self.lag.after(self.horizon)

    @property
    def matured(self) -> Mask:
        """Rule 4. Before a cut it is rule 3: opened + horizon + lag < cut."""
        return self.matures <= np.datetime64(self.as_of)

    @property
    def closed_in_time(self) -> Mask:
        """Rule 1: closed on or before the horizon. Without closing dates, every outcome is the horizon's (rule 2)."""
        if self.closed is None or self.horizon is None:
            return np.ones(len(self.opened), bool)
        return self.closed <= self.horizon


def event_outcomes(saved: pd.Series[Any] | None, timeline: Timeline) -> Floats:
    """Rules 1 and 2: 1 if the event happened by the horizon, else 0; NaN while pending, or if missing."""
    happened = np.ones(len(timeline.opened)) if saved is None else saved.to_numpy(np.float64)
    if timeline.closed is not None:
        happened = (timeline.closed_in_time & (happened == 1)).astype(np.float64)
    return np.where(timeline.matured, happened, np.nan)


def closing_outcomes(saved: pd.Series[Any], timeline: Timeline) -> pd.Series[Any]:
    """Rules 1 and 2 for an amount, choice or score: empty unless the case matured, and closed within the horizon."""
    return saved.where(timeline.matured & timeline.closed_in_time).reset_index(drop=True)


def duration_outcomes(timeline: Timeline, unit: str) -> pd.DataFrame:
    """Rules 3 and 5: `outcome` is the duration, NaN while open; `follow_up` is as_of - lag - opened, for every case."""
    assert timeline.closed is not None
    seen_through = np.datetime64((-timeline.lag).after_day(timeline.as_of))
    one_day = np.timedelta64(1, "D")
    days = np.where(timeline.closed <= seen_through, (timeline.closed - timeline.opened) / one_day, np.nan)
    follow_up = np.maximum((seen_through - timeline.opened) / one_day, 0)
    return pd.DataFrame({"outcome": days / DAYS_IN[unit], "follow_up": follow_up / DAYS_IN[unit]})


def latest_day(days: Days, today: date) -> date | None:
    """The latest day, not after today, and not one of a few strays that follow a long gap."""
    numbers = days[days <= np.datetime64(today)].view(np.int64)
    if not len(numbers):
        return None
    first = numbers.min()
    counts = np.bincount(numbers - first)
    present = np.flatnonzero(counts)
    later = len(numbers) - np.cumsum(counts[present])[:-1]
    strays_follow = np.flatnonzero((np.diff(present) > STRAY_GAP_DAYS) & (later < STRAY_SHARE * len(numbers)))
    return as_date(np.datetime64(int(first + present[strays_follow[0] if len(strays_follow) else -1]), "D"))


def data_ends(opened: Days, closed: Days | None, today: date) -> date | None:
    """Rule 7: the default as-of date."""
    return latest_day(opened if closed is None else np.concatenate([opened, closed]), today)


def closings_end(closed: Days, lag: Period, as_of: date, today: date) -> date | None:
    """Rule 7: the last day that the closings speak for, if they stop before `as_of` as no pause in them explains."""
    if (last := latest_day(closed, today)) is None:
        return None
    end = lag.after_day(last)
    if (quiet := (as_of - end).days) <= STRAY_GAP_DAYS:
        return None
    as_long_before = (closed > np.datetime64(last) - np.timedelta64(quiet, "D")) & (closed <= np.datetime64(last))
    return end if as_long_before.sum() >= LEAST_CLOSINGS_MISSED and quiet > 1.5 * longest_gap([closed], last) else None


def longest_gap(days: Sequence[Days], as_of: date) -> int:
    """The most days from one date to the next. A few mistyped years at the start make no gap."""
    every = np.concatenate(days)
    numbers = np.sort(every[every <= np.datetime64(as_of)].view(np.int64))
    return int(np.diff(numbers[len(numbers) // 1000 :]).max(initial=0))


def past_closings(closed: Days, today: date) -> Days:
    """A closing after today has not happened. Many systems give an open case a date such as 9999-12-31."""
    ahead = closed > np.datetime64(today)
    return np.where(ahead, NO_DAY, closed) if ahead.any() else closed


def lacking_slow_cases(opened: Days, closed: Days, today: date) -> Mask:
    """Rule 8: in a file of closed cases, those opened so late that their slower fellows cannot be in it.

    In a whole file, each of those would be open with a chance of 5% or more. A few empty dates do not make it whole.
    """
    last, still_open = latest_day(closed, today), np.isnat(closed)
    if last is None or still_open.mean() >= STRAY_OPEN_SHARE:
        return np.zeros(len(opened), bool)
    slow = np.quantile((closed - opened)[~still_open].view(np.int64), 0.95)
    recent: Mask = (np.datetime64(last) - opened).view(np.int64) < slow
    return recent if still_open[recent].sum() < STRAY_OPEN_SHARE * recent.sum() else np.zeros_like(recent)


def lacking_fast_cases(opened: Days, closed: Days) -> Mask:
    """Rule 8: in a rolling export, those opened before its first closing, whose faster fellows have dropped out."""
    closings = closed[~np.isnat(closed)]
    early: Mask = opened < closings.min() if len(closings) else np.zeros(len(opened), bool)
    return early if early.sum() > ROLLING_SHARE * len(opened) else np.zeros_like(early)


@dataclass(frozen=True)
class Moments:
    """A column of dates, some of which may carry a time."""

    days: Days
    """The day as written, in the value's own time zone."""
    instants: Days | None = None
    """`datetime64[us]`, in UTC where a zone was written; NaT for a value without a time. None if none has one."""

    def take(self, rows: Any) -> Moments:
        return Moments(self.days[rows], None if self.instants is None else self.instants[rows])


def recorded_late(recorded: Moments, opened: Moments) -> Mask:
    """Rules 6 and 9: after `opened`, by the instant where both carry a time, else by the day."""
    late = recorded.days > opened.days
    if recorded.instants is None or opened.instants is None:
        return late
    timed = ~np.isnat(recorded.instants) & ~np.isnat(opened.instants)
    return np.where(timed, recorded.instants > opened.instants, late)
