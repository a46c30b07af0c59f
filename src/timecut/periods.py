"""Lengths of time as people write them: "30 days", "12 months"."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from timecut.arrays import Days, Ints

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
"""Mean lengths, for stating a duration in a unit. Date arithmetic uses the calendar."""

_PERIOD = re.compile(r"\s*(\d{1,5})\s*(day|week|month|year)s?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Period:
    """A number of calendar months or of days."""

    months: int = 0
    days: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _PERIOD.fullmatch(text)
        if not match:
            raise ValueError(f'{text!r} is not a period; write a whole number and a unit, such as "12 months"')
        count, unit = int(match[1]), match[2].lower()
        period = cls(
            months=count * {"month": 1, "year": 12}.get(unit, 0), days=count * {"day": 1, "week": 7}.get(unit, 0)
        )
        if period.mean_days > 200 * DAYS_IN["years"]:
            raise ValueError(f"{text!r} is longer than the limit of 200 years")
        return period

    def __str__(self) -> str:
        count, unit = (self.months, "month") if self.months else (self.days, "day")
        return f"{count} {unit}{'' if count == 1 else 's'}"

    def __neg__(self) -> Period:
        return Period(-self.months, -self.days)

    @property
    def mean_days(self) -> float:
        return self.months * DAYS_IN["months"] + self.days

    def after(self, days: Days) -> Days:
        """Each day plus this period. 31 January plus a month is the end of February. No day may be NaT."""
        if not self.months or not len(days):
            return days + np.timedelta64(self.days, "D") if self.days else days
        calendar, position = calendar_of(days)
        month = calendar.astype("datetime64[M]")
        target = month + np.timedelta64(self.months, "M")
        same_day = target.astype("datetime64[D]") + (calendar - month.astype("datetime64[D]"))
        shifted: Days = np.minimum(same_day, last_day(target)) + np.timedelta64(self.days, "D")
        return shifted[position]

    def after_day(self, day: date) -> date:
        return as_date(self.after(np.array([day], "datetime64[D]"))[0])


def calendar_of(days: Days) -> tuple[Days, Ints]:
    """Every day from the first to the last, and each day's position: calendar work is then done once a day."""
    numbers = days.view(np.int64)
    first = numbers.min()
    return np.arange(first, numbers.max() + 1).view("datetime64[D]"), numbers - first


def month_of(days: Days) -> Days:
    """The calendar month of each day, as ``datetime64[M]``. No day may be NaT."""
    if not len(days):
        return days.astype("datetime64[M]")
    calendar, position = calendar_of(days)
    months: Days = calendar.astype("datetime64[M]")[position]
    return months


def last_day(months: Days) -> Days:
    following: Days = (months + np.timedelta64(1, "M")).astype("datetime64[D]")
    return following - np.timedelta64(1, "D")


def as_date(day: np.datetime64) -> date:
    return date.fromisoformat(str(day.astype("datetime64[D]")))
