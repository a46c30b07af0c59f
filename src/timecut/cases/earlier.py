"""Earlier exports, and what earlier runs saw: the earliest value known, what was restated, and the lag."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import pandas as pd

from timecut.arrays import Ints, Mask
from timecut.attempts import digest
from timecut.cases.sources import read_earlier, refuse_repeats
from timecut.cases.typed import Typed, rows_of, type_table
from timecut.errors import InputError
from timecut.findings import Finding
from timecut.kinds.base import Kind
from timecut.leakage.leak import EXAMPLES
from timecut.leakage.matching import Column, differs, overlaid, with_columns
from timecut.leakage.restatements import (
    FIRST,
    INPUT,
    KNOWN,
    OUTCOME,
    Restatement,
    as_of,
    comparable,
    compare,
    recoded,
    thinned,
)
from timecut.periods import Period
from timecut.spec import Spec


@dataclass(frozen=True)
class Reconciled:
    inputs: pd.DataFrame
    """With the earliest value known."""
    lag: Period
    seen: Mapping[str, Mask] = field(default_factory=dict)
    """For each input that differs from the export, the cases that had been seen before."""
    compared: tuple[Restatement, ...] = ()
    snapshot: pd.DataFrame | None = None
    findings: tuple[Finding, ...] = ()


def reconcile(
    typed: Typed, spec: Spec, kinds: Mapping[str, Kind], day: date, seen: pd.DataFrame | None, logged: Collection[str]
) -> Reconciled:
    """`day` is the last that the file speaks for. The `logged` inputs have a history, and are not compared."""
    if typed.ids is None:
        return Reconciled(typed.inputs, spec.data.lag or Period())
    now = _snapshot(typed, spec, day, logged)
    exports = [_export(each.path, each.as_of, spec, kinds, day) for each in spec.data.earlier]
    if seen is not None and (seen := comparable(seen, now)) is not None:
        exports.append(("the data of an earlier run", seen))
    # Latest first, so that the earliest value is laid down last.
    exports.sort(key=lambda export: as_of(export[1]), reverse=True)
    changes = [(earlier, _compared(earlier, now)) for _, earlier in exports]
    rows = np.flatnonzero(typed.wanted)
    findings = [
        finding
        for (name, earlier), (_, change) in zip(exports, changes, strict=True)
        for finding in _case_findings(name, change, earlier, now, typed, rows)
    ]
    compared = tuple(change for _, change in changes)
    changes = [(earlier, change) for earlier, change in changes if not change.other_cases]
    # A prediction has no other unit. One that was rescaled is a new model's, and may have been fitted to the outcomes.
    stated = spec.stated_columns
    inputs, known, firsts = {}, {}, {}
    for name in spec.inputs:
        ever_changed = any(name in change.changed or FIRST + name in earlier for earlier, change in changes)
        if INPUT + name not in now or not ever_changed:
            continue
        first, was_seen, is_recoded = _earliest(name, changes, now, may_recode=name not in stated)
        if is_recoded:
            message = f"{name} has another unit or other labels than before, so its present values are used."
            findings.append(Finding("recoded", name, len(now), False, message))
        if (restated := np.flatnonzero(differs(first, now[INPUT + name]))).size:
            firsts[FIRST + name] = first
            inputs[name] = overlaid(typed.inputs[name], rows[restated], first.iloc[restated])
            known[name] = np.zeros(len(typed.wanted), bool)
            known[name][rows[was_seen]] = True
    lags = [change.lag_days for _, change in changes if change.lag_days is not None]
    measured = max(lags or [earlier.attrs["lag_days"] for earlier, _ in changes], default=0)
    for earlier, change in changes:
        firsts |= _carried(earlier, change, now) if change.from_run else {}
    snapshot = with_columns(now, firsts)
    snapshot.attrs = {**now.attrs, "lag_days": measured}
    return Reconciled(
        with_columns(typed.inputs, inputs),
        spec.data.lag or Period(days=measured),
        known,
        compared,
        thinned(snapshot),
        (*findings, *_lag_findings(measured, spec.data.lag)),
    )


def _compared(earlier: pd.DataFrame, now: pd.DataFrame) -> Restatement:
    """Cases that another `where` lets in or leaves out were not added to the data, or removed from it."""
    change = compare(earlier, now)
    alike = earlier.attrs["where"] == now.attrs["where"]
    return change if alike else replace(change, added=change.added[:0], removed=change.removed[:0])


def _export(path: str, export_day: date, spec: Spec, kinds: Mapping[str, Kind], day: date) -> tuple[str, pd.DataFrame]:
    table, absent, outcomes = read_earlier(spec, path)
    typed = type_table(table, spec, kinds, outcomes=outcomes, listing=None)
    assert typed.ids is not None
    refuse_repeats(typed.table, typed.ids, typed.wanted)
    if typed.opened.days.min() > np.datetime64(export_day) or export_day > max(day, spec.data.as_of or day):
        raise InputError(
            f"data.earlier: {table.name} cannot be an earlier export as of {export_day}: its cases begin on "
            f"{typed.opened.days.min()}, and the present data ends on {day}. Correct its as_of."
        )
    unknown = {*absent, *(name for name in spec.data.write_once if spec.data.recorded[name] in absent)}
    typed = typed if outcomes else replace(typed, closed=None, outcomes={})
    return table.name, _snapshot(typed, spec, export_day, unknown)


def _snapshot(typed: Typed, spec: Spec, day: date, without: Collection[str]) -> pd.DataFrame:
    data = spec.data
    columns = {"id": typed.ids, "opened": pd.Series(typed.opened.days)}
    if typed.closed is not None:
        columns["closed"] = pd.Series(typed.closed)
    for name, column in typed.inputs.items():
        if name not in without and column.dtype != object:
            columns[f"{INPUT}{name}"] = column
    for name, outcome in typed.outcomes.items():
        target = spec.targets[name]
        # The key changes with the meaning, so that a target's new definition is not taken for relabelled cases.
        horizon = target.horizon if typed.closed is None else None
        meaning = digest(target.kind, target.event, target.options, target.where, horizon)[:8]
        key = f"{OUTCOME}{target.outcome}.{meaning}"
        if outcome is not None and target.outcome not in without and key not in columns:
            ended = typed.horizons[name] if typed.closed is None else typed.closed
            columns[key] = outcome if ended is None else outcome.where(ended <= np.datetime64(day))
    frame = pd.DataFrame(columns, copy=False)
    frame = frame if typed.wanted.all() else frame[typed.wanted].reset_index(drop=True)
    definition = digest(data.id, data.opened, data.closed, data.open_when, data.date_format)[:8]
    frame.attrs = {"as_of": day.isoformat(), "definition": definition, "lag_days": 0, "one_in": 1, "from_run": False}
    frame.attrs["where"] = digest(data.where)[:8]
    return frame


def _carried(earlier: pd.DataFrame, change: Restatement, now: pd.DataFrame) -> dict[str, Column]:
    """The first values of inputs that this run does not read. Else leaving one out once would launder it."""
    names = {
        name.removeprefix(prefix) for prefix in (INPUT, FIRST) for name in earlier.columns if name.startswith(prefix)
    }
    carried: dict[str, Column] = {}
    for name in sorted(name for name in names if INPUT + name not in now):
        at = np.full(len(now), -1)
        rows, before = _with_value(name, earlier, change)
        at[rows] = before
        first = earlier[FIRST + name] if FIRST + name in earlier else earlier[INPUT + name]
        carried |= {FIRST + name: first.reindex(at).reset_index(drop=True), KNOWN + name: pd.Series(at >= 0)}
    return carried


def _with_value(name: str, earlier: pd.DataFrame, change: Restatement) -> tuple[Ints, Ints]:
    """The cases whose value was seen before: their positions now, and then."""
    known = earlier[KNOWN + name].to_numpy()[change.shared_before] if KNOWN + name in earlier else slice(None)
    return change.shared[known], change.shared_before[known]


def _earliest(
    name: str, changes: Sequence[tuple[pd.DataFrame, Restatement]], now: pd.DataFrame, *, may_recode: bool
) -> tuple[Column, Mask, bool]:
    """The earliest value known of each case, the cases seen before, and whether the column was merely recoded."""
    first, seen = now[INPUT + name], np.zeros(len(now), bool)
    for earlier, change in changes:
        if not (kept := [prefix + name for prefix in (INPUT, FIRST) if prefix + name in earlier]):
            continue
        rows, before = _with_value(name, earlier, change)
        old = rows_of(earlier[kept[0]], before)
        may_differ = name in change.changed or KNOWN + name in earlier
        if may_recode and may_differ and recoded(old, rows_of(now[INPUT + name], rows)):
            return first, seen, True
        seen[rows] = True
        old = rows_of(earlier[kept[-1]], before)
        other = np.flatnonzero(differs(old, rows_of(first, rows)))
        first = overlaid(first, rows[other], old.iloc[other])
    return first, seen, False


def _case_findings(
    source: str, change: Restatement, earlier: pd.DataFrame, now: pd.DataFrame, typed: Typed, rows: Ints
) -> Iterator[Finding]:
    since = f"{source} (as of {change.since}{f'; one case in {change.one_in} was kept' if change.one_in > 1 else ''})"
    if change.other_cases:
        message = f"The ids seem to stand for other cases than in {since}, so no value or lag is taken from there."
        yield Finding("ids_reused", None, len(change.shared), False, message)
    kinds = (
        ("closed_late", change.closed_late, f"closings were recorded late: the cases were still open in {since}"),
        ("reopened", change.reopened, f"cases are open that were closed in {since}"),
        ("relabelled", change.relabelled, f"cases have another outcome than in {since}"),
        ("redated", change.redated, f"cases have another opening or closing date than in {since}"),
        ("cases_added", change.added, f"cases are new, though old enough to have been in {since}"),
    )
    for check, found, what in kinds:
        if len(found):
            examples = tuple(f"{typed.table.place(rows[at])} ({now['id'].iloc[at]})" for at in found[:EXAMPLES])
            yield Finding(check, None, len(found), False, f"{len(found):,} {what}.", examples=examples)
    if count := len(change.removed):
        message = f"{count:,} cases of {since} are gone; {len(earlier) - count:,} are in both."
        examples = tuple(map(str, earlier["id"].iloc[change.removed[:EXAMPLES]]))
        yield Finding("cases_removed", None, count, False, message, examples=examples)


def _lag_findings(measured: int, given: Period | None) -> Iterator[Finding]:
    if measured > (given.mean_days if given else 0):
        remedy = (
            f"data.lag is only {given}; consider raising it."
            if given
            else "That lag is applied; data.lag overrides it."
        )
        message = f"Going by earlier data, 95% of closings arrive within {Period(days=measured)}. {remedy}"
        yield Finding("measured_lag", None, 0, False, message)
