"""The `stale` signals: the data has stopped moving on, or it moves on without its outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from timecut.arrays import Days
from timecut.drift.months import month_number, span_name
from timecut.drift.observed import Observed
from timecut.drift.sequential import MIN_CASES
from timecut.drift.watch import Watch
from timecut.records import Counts
from timecut.timerules import MAX_MISSING_SHARE, longest_gap

STALE_DAYS = 45
POOLED_MONTHS = (3, 6, 12, 24)
"""Missing outcomes are counted in the first of these windows that has enough cases."""
STANDARD_ERRORS = 3
CLOSINGS_LOST = 0.5
"""The material fall in cases that close by their horizon, for a target that is read only in those."""


def with_freshness(watch: Watch, as_of: date, today: date, days: Sequence[Days]) -> Watch:
    """It counts real days between runs, so replaying an old file is not stale. `days` are the data's dates."""
    if as_of > watch.as_of:
        watch = replace(watch, as_of=as_of, as_of_since=today)
    still, message = (today - watch.as_of_since).days, None
    if still > STALE_DAYS and still > (gap := longest_gap(days, as_of)):
        message = (
            f"The data has not moved past {watch.as_of} since the run of {watch.as_of_since}, {still} days ago; "
            f"its longest gap before was {gap} days. Nothing is being watched meanwhile. "
            "Check the export, and that the spec does not fix data.as_of."
        )
    return watch.with_condition("stale", None, month_number(today), message)


def with_missing_outcomes(watch: Watch, observed: Observed, validated: Counts, month: int) -> Watch:
    """At the end of `month`, which is itself left time for its outcomes to arrive."""
    if (column := observed.kind.target.outcome) is None:
        return watch
    # The alert opens once a rise is material beyond chance, and stays open while it is material.
    errors = 0 if watch.open_episode(f"stale:{column}") else STANDARD_ERRORS
    missing, unclosed = (_unscored(status, observed, validated, month - 1) for status in ("missing", "not_closed"))
    message = None
    if missing and missing.rose_by(MAX_MISSING_SHARE, errors):
        message = missing.told(f"lack their {column} or their prediction")
    elif unclosed and validated.scored and unclosed.rose_by(CLOSINGS_LOST * (1 - unclosed.usual), errors):
        message = unclosed.told("had not closed by their horizon")
    return watch.with_condition("stale", column, month, message)


@dataclass(frozen=True)
class _Unscored:
    """The share of some months' cases that could not be scored for one reason, and the same at validation."""

    months: str
    cases: int
    share: float
    validated_cases: int
    usual: float

    def rose_by(self, material: float, errors: float) -> bool:
        variance = self.usual * (1 - self.usual)
        error = np.sqrt(max(variance, MAX_MISSING_SHARE) / self.cases + variance / self.validated_cases)
        return bool(self.share - self.usual > material + errors * error)

    def told(self, reason: str) -> str:
        return (
            f"{self.share:.0%} of the {self.cases:,} cases that matured {self.months} {reason}, against "
            f"{self.usual:.0%} at validation. The figures leave them out. Check how outcomes reach the data; if they "
            "are only slow, set data.lag."
        )


def _unscored(status: str, observed: Observed, validated: Counts, last: int) -> _Unscored | None:
    """None if no recent case has that status, or too few have matured."""
    before: int = getattr(validated, status)
    validated_cases = max(before + validated.scored, 1)
    for first in (last - months + 1 for months in POOLED_MONTHS):
        if not (unscored := observed.matured_as(status, first, last)):
            break
        if (cases := unscored + observed.matured_as("scored", first, last)) >= MIN_CASES:
            return _Unscored(span_name(first, last), cases, unscored / cases, validated_cases, before / validated_cases)
    return None
