"""Findings about cases and outcomes that the data lacks."""

from collections.abc import Iterator, Mapping
from datetime import date

import numpy as np

from timecut.arrays import Days, Mask
from timecut.cases.typed import Typed
from timecut.errors import InputError
from timecut.findings import Finding
from timecut.kinds.base import Kind
from timecut.periods import Period, as_date
from timecut.spec import Data
from timecut.timerules import closings_end, lacking_fast_cases, lacking_slow_cases

MANY_OPEN = 0.05
QUIET_DAYS = 45


def as_of_date(name: str, opened: Days, last_day: date | None, given: date | None) -> tuple[date, list[Finding]]:
    """A day that the data does not speak for would have pending cases scored as if nothing had happened to them."""
    if (as_of := given or last_day) is None:
        raise InputError(f"{name}: every date is after today. Check the dates, or give --as-of.")
    if as_of > date.today() >= as_date(opened.max()):
        raise InputError(f"as_of: {as_of} is after today, so no data can speak for it. Give the day of the export.")
    if last_day is None or (as_of - last_day).days <= QUIET_DAYS:
        return as_of, []
    message = (
        f"The as-of date is {as_of}, but the data's last date is {last_day}. Unless nothing happened in between, "
        "cases that are still pending are being scored. Give the day of the export."
    )
    return as_of, [Finding("as_of_after_data", None, 0, False, message)]


def as_far_as_closings(closed: Days | None, as_of: date, keys: Data) -> tuple[date, list[Finding]]:
    """With an outcomes file that is out of date, say, cases that have closed since would be scored as still open."""
    if closed is None or (end := closings_end(closed, keys.lag or Period(), as_of, date.today())) is None:
        return as_of, []
    then = "Later closings are taken as none" if keys.as_of else "So that is the as-of date"
    message = (
        f"The closings speak only for the time until {end}, not {as_of}. {then}. "
        "Check how closings reach the data; if they are only slow, set data.lag."
    )
    return keys.as_of or end, [Finding("closings_stop", keys.closed, 0, False, message)]


def lacking_cases(opened: Days, closed: Days | None) -> tuple[Mask, list[Finding]]:
    """Rule 8, on the file as saved."""
    if closed is None:
        return np.zeros(len(opened), bool), []
    slow, fast = lacking_slow_cases(opened, closed, date.today()), lacking_fast_cases(opened, closed)
    remedy = "are excluded. If no case is missing, set data.complete = true."
    findings = []
    if count := int(slow.sum()):
        few = "next to no" if np.isnat(closed).any() else "no"
        why = f"The file has {few} open case, so it lacks its slow, recent ones."
        message = f"{why} The {count:,} cases opened from {opened[slow].min()} on {remedy}"
        message += " If live cases have a closing date too, such as their last contact, mark them with data.open_when."
        findings.append(Finding("no_open_cases", None, count, False, message))
    if count := int(fast.sum()):
        why = "The file looks like a rolling export, which lacks the cases that closed before it began."
        message = f"{why} The {count:,} cases opened before its first closing {remedy}"
        findings.append(Finding("rolling_export", None, count, False, message))
    return slow | fast, findings


def unknown_endings(typed: Typed, kinds: Mapping[str, Kind]) -> Iterator[Finding]:
    """Closings without an outcome, and filters that leave no open case whichever column they read."""
    if typed.closed is None:
        return
    rows = slice(typed.sound)
    opened, still_open = typed.opened.days[rows], np.isnat(typed.closed[rows])
    for name, kind in kinds.items():
        kept, outcome = typed.wanted[rows] & typed.kept[name][rows], typed.outcomes[name]
        if outcome is not None and (count := int((outcome.isna().to_numpy()[rows] & ~still_open & kept).sum())):
            message = (
                f"{count:,} closed cases have no {kind.target.outcome}. For an event they count as not having had "
                "it, and otherwise as missing. If they are only unrecorded, fill them in or leave them out."
            )
            yield Finding("closed_without_outcome", kind.target.outcome, count, False, message)
        if kept.any() and not kept.all() and not still_open[kept].any():
            dropped = int((still_open & (opened >= opened[kept].min()) & (opened <= opened[kept].max())).sum())
            if dropped > MANY_OPEN * kept.sum():
                message = (
                    f"where keeps no open case for {name}, though {dropped:,} of the same period are open. If it reads "
                    "something that is set at closing, the slow cases are lost, and the figures flatter the model."
                )
                yield Finding("where_drops_open_cases", None, dropped, False, message, name)
