"""What the data says about one target's cases, on one as-of date."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Days, Ints, Mask
from timecut.cases import Cohort
from timecut.drift.bins import Bins, count_by_slot, fit_bins, sampled, steady_form
from timecut.drift.months import Months, first_day, last_whole_month, month_numbers, slots_of
from timecut.kinds.base import Kind, plain_rows
from timecut.timerules import Timeline


@dataclass(frozen=True)
class Profile:
    """A column up to the validation: its cases in each bin, for each month that had any."""

    column: str
    bins: Bins
    months: tuple[int, ...]
    held: tuple[bool, ...]
    """Whether each month's cases are of the holdout."""
    counts: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Counted:
    """Columns that are counted by the month of opening, each once, however many targets share them."""

    frame: pd.DataFrame
    names: tuple[str, ...]
    opened: Days
    kept: Mask
    _counts: dict[tuple[str, Bins, int], Ints] = field(default_factory=dict)
    _profiles: dict[date, tuple[Profile, ...]] = field(default_factory=dict)

    @cached_property
    def months(self) -> Months:
        return month_numbers(self.opened)

    @cached_property
    def calendar(self) -> Ints:
        """Every month from the first opening to the last."""
        months = self.months if self.kept.all() else self.months[self.kept]
        return np.arange(int(months.min()), int(months.max()) + 1) if len(months) else np.zeros(0, np.int64)

    @cached_property
    def _slots(self) -> Months:
        """Each case's position in `calendar`; past its end for a case that is not kept."""
        first = int(self.calendar[0]) if len(self.calendar) else 0
        return np.where(self.kept, self.months - first, len(self.calendar))

    def column(self, name: str, rows: Ints | slice = slice(None)) -> pd.Series[Any]:
        return steady_form(self.frame[name].iloc[rows], self.opened[rows])

    def title(self, name: str) -> str:
        return f"{name} (in days before opening)" if self.frame[name].dtype.kind == "M" else name

    def opened_in(self, first: int, last: int) -> Mask:
        return self.kept & (self.months >= first) & (self.months <= last)

    def counts(self, name: str, bins: Bins, since: int) -> Ints:
        """[month of `calendar`, bin]. Those of the months before `since` are not complete."""
        if (name, bins, since) not in self._counts:
            # In a file sorted by date, this skips the cases from before the watch.
            rows = slice(int((self.months >= since).argmax()) if len(self.months) else 0, None)
            counts = count_by_slot(bins, self.column(name, rows), self._slots[rows], len(self.calendar))
            self._counts[name, bins, since] = counts
        return self._counts[name, bins, since]

    def profiles(self, cut: date) -> tuple[Profile, ...]:
        if cut not in self._profiles:
            self._profiles[cut] = self._profile(cut)
        return self._profiles[cut]

    def _profile(self, cut: date) -> tuple[Profile, ...]:
        held = self.kept & (self.opened >= np.datetime64(cut))
        if not held.any():
            return ()
        # Each month has two slots, for the cases before and after the cut.
        slots, count, sample = 2 * self._slots + held, 2 * len(self.calendar), sampled(np.flatnonzero(held))
        filled = np.flatnonzero(np.bincount(slots)[:count])
        months, sides = tuple(self.calendar[filled // 2].tolist()), tuple((filled % 2 == 1).tolist())
        profiles = []
        for name in self.names:
            column = self.column(name)
            bins = fit_bins(column, self.kept, sample)
            counts = count_by_slot(bins.in_hindsight(), column, slots, count)[filled]
            profiles.append(Profile(name, bins, months, sides, tuple(map(tuple, counts.tolist()))))
        return tuple(profiles)


def counted_features(cohorts: Iterable[Cohort]) -> dict[str, Counted]:
    """Each target's features. Targets with the same cases get the same object, and so share its counts."""
    shared: dict[bytes, Counted] = {}
    return {
        cohort.name: shared.setdefault(
            np.packbits(cohort.included).tobytes(),
            Counted(cohort.cases.inputs, cohort.features, cohort.timeline.opened, cohort.included),
        )
        for cohort in cohorts
    }


@dataclass(frozen=True)
class Observed:
    """One target's cases with their predictions, and the views of them that the signals share."""

    cohort: Cohort
    features: Counted
    holdout: pd.DataFrame
    """The holdout frame of the cohort's holdout cases."""
    matured_from: int | None = None
    """Leaves the cases that matured before this month out of `scored`."""
    _matured_by_status: dict[str, Months] = field(default_factory=dict)

    @property
    def kind(self) -> Kind:
        return self.cohort.kind

    @property
    def timeline(self) -> Timeline:
        return self.cohort.timeline

    @property
    def held(self) -> Ints:
        """Which of all the cases the rows of `holdout` are."""
        return np.flatnonzero(self.cohort.holdout)

    @cached_property
    def event_days(self) -> Days | None:
        return self.kind.event_days(self.cohort.cases.targets[self.cohort.name].outcome, self.timeline)

    @property
    def last_month(self) -> int:
        return last_whole_month(self.timeline.as_of)

    @cached_property
    def scored_rows(self) -> Ints:
        scored = (self.holdout["status"] == "scored").to_numpy()
        if self.matured_from is not None:
            scored = (
                scored & (self.timeline.matures >= np.datetime64(first_day(self.matured_from)))[self.cohort.holdout]
            )
        return np.flatnonzero(scored)

    @cached_property
    def scored(self) -> pd.DataFrame:
        plain = plain_rows(self.holdout)
        return plain if len(self.scored_rows) == len(plain) else plain.take(self.scored_rows).reset_index(drop=True)

    @cached_property
    def matured_in(self) -> Months:
        """The month in which each scored case matured."""
        return month_numbers(self.timeline.matures[self.held[self.scored_rows]])

    def matured_as(self, status: str, first: int, last: int) -> int:
        """How many of the holdout's cases with this status matured in these months."""
        if status not in self._matured_by_status:
            rows = self.held[(self.holdout["status"] == status).to_numpy()]
            self._matured_by_status[status] = month_numbers(self.timeline.matures[rows])
        months = self._matured_by_status[status]
        return int(np.count_nonzero((months >= first) & (months <= last)))

    def scored_by_month(self, first: int, last: int) -> dict[int, Ints]:
        """The rows of `scored` that matured in each month that has any."""
        slots = slots_of(self.matured_in, first, last)
        order = np.argsort(slots.astype(np.uint16), kind="stable")
        parts = np.split(order, np.bincount(slots, minlength=max(last - first + 1, 0)).cumsum())
        return {month: rows for month, rows in zip(range(first, last + 1), parts, strict=False) if len(rows)}
