"""Calendar months as whole numbers, counted from January 1970, so that they can index arrays."""

from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from timecut.arrays import Days, Ints
from timecut.periods import calendar_of

Months = NDArray[np.int32]
"""One for each case: half the memory of `Ints`."""


def month_numbers(days: Days) -> Months:
    if not len(days):
        return np.zeros(0, np.int32)
    calendar, position = calendar_of(days)
    return calendar.astype("datetime64[M]").astype(np.int32)[position]


def month_number(day: date) -> int:
    return (day.year - 1970) * 12 + day.month - 1


def last_whole_month(as_of: date) -> int:
    """A month is whole once the as-of date reaches its last day."""
    return month_number(as_of + timedelta(1)) - 1


def first_day(month: int) -> date:
    return date(1970 + month // 12, month % 12 + 1, 1)


def month_name(month: int) -> str:
    return str(np.datetime64(int(month), "M"))


def span_name(first: int, last: int) -> str:
    return f"in {month_name(last)}" if first == last else f"from {month_name(first)} to {month_name(last)}"


def slots_of(months: Months, first: int, last: int) -> Ints:
    """Each month's position from `first` to `last`. Any other month gets the slot after the last, to be dropped."""
    slots = np.subtract(months, first, dtype=np.int64)
    slots[(slots < 0) | (months > last)] = max(last - first + 1, 0)
    return slots
