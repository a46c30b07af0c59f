"""From a spec's files to its cases, by the time rules that hold for all targets."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Days, Mask
from timecut.cases.cases import Cases, Export, Restated, TargetColumns
from timecut.cases.earlier import Reconciled, reconcile
from timecut.cases.gaps import as_far_as_closings, as_of_date, lacking_cases, unknown_endings
from timecut.cases.logged import Log, as_at_opening, read_log
from timecut.cases.selection import selections
from timecut.cases.sources import read_sources
from timecut.cases.typed import Typed, rows_of, type_table
from timecut.errors import InputError
from timecut.inputs import labelled
from timecut.kinds import kinds_of
from timecut.kinds.base import Kind
from timecut.periods import Period, as_date
from timecut.reading import Table
from timecut.records import Source
from timecut.segments import read_segments
from timecut.spec import Spec
from timecut.timerules import NO_DAY, Moments, data_ends


def build_cases(
    spec: Spec,
    data: pd.DataFrame | str | None = None,
    *,
    outcomes: bool = True,
    seen: pd.DataFrame | None = None,
    listed: bool = True,
) -> Cases:
    """The spec's cases, from `data` in place of `data.path` if given. `seen` is an earlier run's snapshot.

    Without `outcomes` they are new cases, for `predict`: nothing later than their opening is needed or filtered on.
    Rejected rows are saved in the spec's home if they are to be `listed`.
    """
    kinds, keys, log = kinds_of(spec), spec.data, read_log(spec)
    logged = tuple(log.entries) if log else ()
    read = read_sources(spec, data, outcomes=outcomes, optional=logged)
    source, whole = Source(read.table.name, _fingerprint(read.table, log), len(read.table)), read.whole
    table, rewound = as_at_opening(read.table, log, spec, new_cases=not outcomes) if log else (read.table, [])
    typed = type_table(table, spec, kinds, outcomes=outcomes, listing=spec.home / "rejected.csv" if listed else None)
    findings = [*read.findings, *rewound, *typed.findings]
    del read  # Where rows were set aside, `typed` holds a copy of the table.

    rows = slice(typed.sound)
    table, opened = typed.table.take(rows), typed.opened.take(rows)
    closed = None if typed.closed is None else typed.closed[rows]
    last_day = data_ends(opened.days, closed, date.today())
    if outcomes:
        as_of, overrun = as_of_date(table.name, opened.days, last_day, keys.as_of)
        past = reconcile(typed, spec, kinds, last_day or as_of, seen, logged)
        if not overrun:
            as_of, overrun = as_far_as_closings(closed, as_of, keys)
    else:
        as_of, overrun, past = as_date(opened.days.max()), [], Reconciled(typed.inputs, keys.lag or Period())
    inputs = past.inputs.iloc[rows]
    lacking, gaps = lacking_cases(opened.days, None if keys.complete or not outcomes else closed)
    findings += [*gaps, *overrun, *dict.fromkeys(unknown_endings(typed, kinds)), *past.findings]
    unknown = np.zeros(len(table), bool) if closed is None else closed > np.datetime64(as_of)
    return Cases(
        source=source,
        ids=_made_ids(opened.days, inputs) if typed.ids is None else typed.ids.iloc[rows],
        lines=table.lines,
        opened=opened,
        closed=np.where(unknown, NO_DAY, closed) if closed is not None and unknown.any() else closed,
        inputs=inputs,
        categories=tuple(name for name in labelled(inputs) if keys.is_category(name)),
        segments=read_segments(table, keys.segments),
        recorded={name: days.take(rows) for name, days in typed.recorded.items() if name not in logged},
        targets={name: _target_columns(typed, name, kind, unknown) for name, kind in kinds.items()},
        excluded=~typed.wanted[rows] | lacking | (opened.days > np.datetime64(as_of)),
        as_of=as_of,
        cut=_cut(spec, as_of),
        lag=past.lag,
        rejected_rows=source.rows - typed.sound,
        findings=tuple(findings),
        export=Export(
            last_day=last_day or as_of,
            closed=closed,
            wanted=typed.wanted[rows],
            selections=tuple(selections(table, spec, logged)) if outcomes else (),
            line_word=table.line_word,
            dates={
                name: Moments(inputs[name].to_numpy("datetime64[D]")) if name in past.seen else table.dates(name)
                for name in keys.features
                if inputs[name].dtype.kind == "M" and name not in (*keys.recorded, *logged)
            },
            logged=logged,
            restated={name: Restated(typed.inputs[name].iloc[rows], known[rows]) for name, known in past.seen.items()},
            compared=past.compared,
            snapshot=past.snapshot,
            table=whole,
        ),
    )


def fingerprint_of(spec: Spec, data: pd.DataFrame | str) -> str:
    """The hash that a run of this spec on `data` would record."""
    log = read_log(spec)
    return _fingerprint(read_sources(spec, data, outcomes=True, optional=log.entries if log else ()).table, log)


def _fingerprint(saved: Table, log: Log | None) -> str:
    return f"{saved.fingerprint}+{log.table.fingerprint}" if log else saved.fingerprint


def _target_columns(typed: Typed, name: str, kind: Kind, unknown: Mask) -> TargetColumns:
    rows, outcome, horizon = slice(typed.sound), typed.outcomes[name], typed.horizons[name]
    saved = None if outcome is None else rows_of(outcome, rows)
    known = saved.mask(unknown) if saved is not None and unknown.any() else saved
    return TargetColumns(kind, known, None if horizon is None else horizon[rows], typed.kept[name][rows], saved)


def _cut(spec: Spec, as_of: date) -> date:
    if spec.cut is None:
        raise InputError('cut: this key is required, as a date or such as "30 months ago"; or give --cut.')
    return (-spec.cut).after_day(as_of) if isinstance(spec.cut, Period) else spec.cut


def _made_ids(opened: Days, inputs: pd.DataFrame) -> pd.Series[Any]:
    """The same from run to run in any row order. Cases that are alike in all are told apart by their order."""
    passages = {name: inputs[name].map(repr) for name in inputs.columns if inputs[name].dtype == object}
    alike = pd.util.hash_pandas_object(
        pd.concat([inputs.assign(**passages), pd.Series(opened.view(np.int64))], axis=1), index=False
    )
    repeat = alike.groupby(alike, sort=False).cumcount().to_numpy(np.uint64)
    return pd.Series(((alike.to_numpy() >> np.uint64(2)) + repeat).astype(np.int64))
