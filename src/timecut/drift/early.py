"""The early reading: the events seen so far in pending cases, against what the model and their usual timing imply.

A case with probability p is expected to add p * F(t) events once a share t of its horizon has passed, where F is the
timing of events in matured cases. There are two gauges, each a ratio of events seen to events expected: over the
latest calendar months, for a change that reaches every open case; and over the latest cohorts, for one that reaches
only new cases.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import kl_div

from timecut.arrays import Floats, Ints
from timecut.drift.baseline import HISTORY_MONTHS, fit_baseline
from timecut.drift.claims import validated_level
from timecut.drift.locate import locate
from timecut.drift.months import month_number, span_name
from timecut.drift.observed import Observed, Profile
from timecut.drift.sequential import Change, Evidence, Windows, threshold
from timecut.likelihood import TINY
from timecut.periods import last_day

CALENDAR, COHORT = 0, 1
WINDOWS = (1, 2, 3, 4, 6, 9, 12, 18, 24)
MATERIAL = float(np.log(1.2))
LEAST_HORIZON_DAYS = 89
LEAST_TIMED_EVENTS = 50
LEAST_EXPECTED = 5
TIMING_DAYS = 3 * 365
"""The timing comes from the cases that matured in the last three years."""
LENGTH_BITS = 20
GRID = np.linspace(0, 1, 121)


@dataclass(frozen=True)
class Timing:
    events: int
    passed: tuple[float, ...]
    """The share of events that have happened, at each share of the horizon in GRID."""
    months: tuple[int, ...] = ()
    held: tuple[bool, ...] = ()
    seen: tuple[float, ...] = ()
    expected: tuple[float, ...] = ()
    """The events in each whole month up to the validation: the holdout's, and before the cut every case's."""


@dataclass(frozen=True)
class Events:
    """The tables are [month of opening, month in which the event became known]."""

    seen: Floats
    expected: Floats
    in_all: Floats
    """The events that each month's cases are expected to have had by their horizon."""


@dataclass(frozen=True)
class Arrivals:
    """Some cases' events, by cohort and by the month in which they became known."""

    observed: Observed
    timing: Timing
    rows: Ints
    chance: Floats
    """0 for a case that has no prediction."""
    months: Ints

    @classmethod
    def of_holdout(cls, observed: Observed, timing: Timing) -> Arrivals:
        months = np.arange(month_number(observed.cohort.cut), observed.last_month + 1)
        return cls(observed, timing, observed.held, np.nan_to_num(observed.holdout["probability"].to_numpy()), months)

    @cached_property
    def known_through(self) -> Ints:
        """The last day whose closings have reached the data, at the end of each month."""
        return (-self.observed.timeline.lag).after(last_day(self.months.view("datetime64[M]"))).view(np.int64)

    @cached_property
    def opened(self) -> Ints:
        return self.observed.timeline.opened[self.rows].view(np.int64)

    @cached_property
    def length(self) -> Ints:
        """The days in each case's horizon, the first and the last included."""
        horizon = self.observed.timeline.horizon
        assert horizon is not None
        days: Ints = (horizon[self.rows].view(np.int64) - self.opened).clip(0, 2**LENGTH_BITS - 2) + 1
        return days

    @cached_property
    def arrived(self) -> Ints:
        """The position in `months` at which each case's event became known; past the end if it has none."""
        assert self.observed.event_days is not None
        days = self.observed.event_days[self.rows]
        arrived = np.searchsorted(self.known_through, days.view(np.int64))
        arrived[np.isnat(days) | (self.chance == 0)] = len(self.months)
        return arrived

    def passed(self, cases: Ints | slice, at: int) -> Floats:
        """The share of these cases' events that is usually known by the end of the month at position `at`."""
        opened, length = self.opened[cases], self.length[cases]
        if at < 0:
            return np.zeros(len(opened))
        passed: Floats = np.interp((self.known_through[at] + 1 - opened) / length, GRID, self.timing.passed)
        return passed

    @cached_property
    def events(self) -> Events:
        # One more row and column take the cases that open, and the events that come, after the last month.
        size, first = len(self.months) + 1, self.months[0] if len(self.months) else 0
        cohort = (self.observed.features.months[self.rows].astype(np.int64) - first).clip(0, size - 1)
        seen = np.bincount(cohort * size + self.arrived, minlength=size**2).reshape(size, size)[:-1, :-1]
        # Cases that opened on one day with one horizon share their timing, so one stands for each such group.
        group, keys = pd.factorize(self.opened << LENGTH_BITS | self.length)
        one, chances = np.empty(len(keys), np.int64), np.bincount(group, self.chance)
        one[group] = np.arange(len(group))
        due = np.zeros((size, size))
        for at in range(size - 1):
            due[:, at + 1] = np.bincount(cohort[one], chances * self.passed(one, at), size)
        in_all = np.bincount(cohort[one], chances, size)[:-1].astype(np.float64)
        return Events(seen.astype(np.float64), np.diff(due[:-1]), in_all)


def fit_timing(observed: Observed) -> Timing | None:
    """None where there is no early reading: for other kinds, short horizons, or too few events to time."""
    timeline, days, included = observed.timeline, observed.event_days, observed.cohort.included
    if days is None or timeline.horizon is None:
        return None
    matured, happened = included & timeline.matured, ~np.isnat(days)
    latest = matured & (timeline.matures > np.datetime64(timeline.as_of) - np.timedelta64(TIMING_DAYS, "D"))
    matured = latest if (latest & happened).sum() >= 10 * LEAST_TIMED_EVENTS else matured
    timed = matured & happened
    age, length = ((day[timed] - timeline.opened[timed]).view(np.int64) for day in (days, timeline.horizon))
    if len(age) < LEAST_TIMED_EVENTS or np.median(length) < LEAST_HORIZON_DAYS:
        return None
    timing = Timing(len(age), (0.0, *(np.histogram((age + 0.5) / (length + 1), GRID)[0].cumsum() / len(age)).tolist()))
    # Before the cut every case is given the same chance: those months serve only to show the seasons of events.
    cut, rows = month_number(observed.cohort.cut), np.flatnonzero(included & ~observed.cohort.holdout)
    rate = np.full(len(rows), len(age) / matured.sum())
    before = Arrivals(observed, timing, rows, rate, np.arange(min(observed.last_month - HISTORY_MONTHS, cut - 1), cut))
    after = Arrivals.of_holdout(observed, timing)
    # The first month has gathered all earlier events.
    months = np.concatenate([before.months[1:], after.months])
    seen = np.append(before.events.seen.sum(axis=0)[1:], after.events.seen.sum(axis=0))
    expected = np.append(before.events.expected.sum(axis=0)[1:], after.events.expected.sum(axis=0))
    kept = expected >= LEAST_EXPECTED
    return Timing(
        len(age), timing.passed, *(tuple(part[kept].tolist()) for part in (months, months >= cut, seen, expected))
    )


def early_evidence(arrivals: Arrivals, tolerance: float, *, first: int, features: Sequence[Profile]) -> Evidence:
    timing, events = arrivals.timing, arrivals.events
    behind = np.array(timing.expected).reshape(-1, 1)
    ratios = np.array(timing.seen).reshape(-1, 1) / behind - 1
    baseline = fit_baseline(np.array(timing.months, np.int64), ratios, behind, np.array(timing.held, bool))
    level, doubt = validated_level(baseline, np.array([tolerance / max(arrivals.chance.mean(), TINY)]))

    watched = arrivals.months >= first
    windows, calendar = Windows.over(arrivals.months[watched], WINDOWS), arrivals.months[watched] % 12
    seen, implied = events.seen[:, watched], events.expected[:, watched]
    expected = implied * np.maximum(1 + level + baseline.season[calendar, 0], 0.05)

    def totals(table: Floats) -> Floats:
        """[month, window, gauge]: the events in the window's months, and those so far of its cohorts."""
        so_far = windows.total(table[watched].cumsum(axis=1))
        return np.stack([windows.total(table.sum(axis=0)), np.einsum("twt->tw", so_far)], axis=-1)

    count, due = totals(seen), np.maximum(totals(expected), TINY)
    # The timing is least sure where only the first part of the horizon has been seen.
    oldest = np.array(
        [arrivals.passed(arrivals.opened.argmin(0, keepdims=True), int(at)) for at in np.flatnonzero(watched)]
    )
    young = totals(implied)[..., COHORT] / np.maximum(windows.total(events.in_all[watched]), TINY)
    part = np.stack(np.broadcast_arrays(oldest.reshape(-1, 1), young), axis=-1).clip(TINY, 1)
    wander = windows.variance(baseline.wander + baseline.season_error[calendar], implied.sum(axis=0)[:, None])
    # Cohorts have most of their events in the last half of a window, so less of the months' wander averages out.
    wander = wander * [1, 4 / 3]
    doubt = doubt + wander + (1 / part - 1) / timing.events
    z = np.sign(count - due) * np.sqrt(2 * np.maximum(kl_div(count, due), 0) / (1 + due * doubt))
    # In a recess few events are due, and a change is material only against an ordinary month's.
    ordinary = np.maximum(due, totals(implied) * (1 + level)) + 0.5
    size = np.log1p((count - due) / ordinary) / MATERIAL

    def describe(change: Change) -> str:
        span, more = span_name(change.first, change.last), count[change.cell] / due[change.cell] - 1
        had = f"had {int(count[change.cell]):,} events"
        text = (
            f"pending cases {had} {span}" if change.gauge == CALENDAR else f"the cases opened {span} have {had} so far"
        )
        return (
            f"Early reading: {text}, {abs(more):.0%} {'more' if more > 0 else 'fewer'} than the "
            f"{due[change.cell]:,.0f} that the model and the usual timing of events imply."
        )

    return Evidence(
        "calibration",
        None,
        "pending_events",
        windows,
        tested=due >= LEAST_EXPECTED,
        strength=z / threshold("early", 4),
        size=size,
        noise=np.sqrt(1 / due + wander) / MATERIAL,
        describe=describe,
        next_step="This is no verdict: events may only have changed their pace, or be reaching the data late "
        "(data.lag). Find out which, and allow for it in pending cases.",
        where=lambda change: _where(arrivals, change, count[change.cell] / due[change.cell], features),
        early=True,
    )


def _where(arrivals: Arrivals, change: Change, ratio: float, features: Sequence[Profile]) -> str:
    observed, arrived, every = arrivals.observed, arrivals.arrived, slice(None)
    start, end = change.first - int(arrivals.months[0]), change.last - int(arrivals.months[0])
    awaited = arrivals.chance * (arrivals.passed(every, end) - arrivals.passed(every, start - 1))
    inside = (awaited > 0) & ((observed.features.months[observed.held] >= change.first) | (change.gauge == CALENDAR))
    # The change is a ratio, so groups that simply expect more events must not stand out.
    gaps = ((arrived >= start) & (arrived <= end)) - awaited * ratio + (ratio - 1) * awaited[inside].mean()
    return locate(observed, np.arange(len(gaps)), gaps, inside, np.zeros_like(inside), features)
