"""One file's columns as dates, inputs and outcomes, with the impossible rows set aside."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Days, Mask
from timecut.cases.rejection import set_aside
from timecut.findings import Finding
from timecut.inputs import typed_inputs
from timecut.kinds.base import Columns, Kind
from timecut.leakage.matching import Column
from timecut.periods import Period
from timecut.reading import Table
from timecut.spec import Spec
from timecut.timerules import NO_DAY, Moments, past_closings, recorded_late


@dataclass(frozen=True)
class Typed:
    """The file as saved, before the as-of date is applied.

    The first `sound` rows are cases. Those after them closed before they opened, and serve only to compare exports.
    """

    table: Table
    sound: int
    ids: pd.Series[Any] | None
    opened: Moments
    closed: Days | None
    inputs: pd.DataFrame
    recorded: Mapping[str, Moments]
    outcomes: Mapping[str, pd.Series[Any] | None]
    horizons: Mapping[str, Days | None]
    wanted: Mask
    """By `data.where`."""
    kept: Mapping[str, Mask]
    """By each target's own."""
    findings: tuple[Finding, ...]


def type_table(table: Table, spec: Spec, kinds: Mapping[str, Kind], *, outcomes: bool, listing: Path | None) -> Typed:
    keys = spec.data
    matching = {
        where: table.matches(where) if where and outcomes else np.ones(len(table), bool)
        for where in dict.fromkeys([keys.where, *(kind.target.where for kind in kinds.values())])
    }
    wanted = matching[keys.where]
    opened, closed = table.dates(keys.opened), _closings(table, spec, outcomes=outcomes)
    # Targets that differ only in their horizon or gate share their columns.
    alike = {name: repr(kind.target.model_dump(exclude={"horizon", "gate"})) for name, kind in kinds.items()}
    distinct = {alike[name]: kind for name, kind in kinds.items()}
    columns = {key: read_columns(table, kind, wanted & matching[kind.target.where]) for key, kind in distinct.items()}
    horizons = dict.fromkeys(kind.target.horizon for kind in kinds.values())
    dated = {horizon: table.dates(horizon).days for horizon in horizons if isinstance(horizon, str)}
    impossible = {f"{keys.opened} is empty": np.isnat(opened.days)}
    for column, days in dated.items() if outcomes else ():
        impossible[f"{column} is empty, or before {keys.opened}"] = ~(days >= opened.days)
    impossible |= {cause: rows & wanted for each in columns.values() for cause, rows in each.impossible.items()}
    misdated = np.zeros(len(table), bool) if closed is None else closed < opened.days
    rejected = set_aside(table, {f"{keys.closed} is before {keys.opened}": misdated, **impossible}, listing, wanted)

    rows: Any = slice(None)
    if rejected.any():
        only_misdated = rejected & ~np.logical_or.reduce(list(impossible.values()))
        rows = np.concatenate([np.flatnonzero(~rejected), np.flatnonzero(only_misdated)])
        table, opened = table.take(rows), opened.take(rows)
    stated = {name: rows_of(column, rows) for each in columns.values() for name, column in each.stated.items()}
    recorded = {name: table.dates(column) for name, column in keys.recorded.items()}
    inputs, hidden = _inputs(table, spec, stated, recorded, opened)
    due: dict[Period | str | None, Days | None] = {
        horizon: dated[horizon][rows] if isinstance(horizon, str) else horizon.after(opened.days) if horizon else None
        for horizon in horizons
    }
    matching = {where: mask[rows] for where, mask in matching.items()}
    saved = {key: None if each.outcome is None else rows_of(each.outcome, rows) for key, each in columns.items()}
    return Typed(
        table=table,
        sound=int((~rejected).sum()),
        ids=table.keys(keys.id) if keys.id else None,
        opened=opened,
        closed=None if closed is None else closed[rows],
        inputs=inputs,
        recorded=recorded,
        outcomes={name: saved[key] for name, key in alike.items()},
        horizons={name: due[kind.target.horizon] for name, kind in kinds.items()},
        wanted=matching[keys.where],
        kept={name: matching[kind.target.where] for name, kind in kinds.items()},
        findings=hidden,
    )


def read_columns(table: Table, kind: Kind, kept: Mask) -> Columns:
    """Only the kept cases' outcomes need be readable: `where` is how a user leaves out the others."""
    if (outcome := kind.target.outcome) and not kept.all():
        table = replace(table, frame=table.frame.assign(**{outcome: table.frame[outcome].where(kept)}))
    return kind.read(table)


def read_inputs(
    table: Table, names: Sequence[str], spec: Spec, stated: Mapping[str, Column] | None = None
) -> pd.DataFrame:
    targets = spec.targets.values()
    passages, by_uri = {target.passages for target in targets}, any(target.uri for target in targets)
    return typed_inputs(table, names, passages=passages, typed=stated, spelled=by_uri)


def rows_of(column: Column, rows: Any) -> Column:
    return pd.Series(column.array[rows], copy=False)


def _closings(table: Table, spec: Spec, *, outcomes: bool) -> Days | None:
    if not spec.data.closed:
        return None
    closed = past_closings(table.dates(spec.data.closed).days, max(date.today(), spec.data.as_of or date.min))
    return np.where(table.matches(spec.data.open_when), NO_DAY, closed) if spec.data.open_when and outcomes else closed


def _inputs(
    table: Table, spec: Spec, stated: Mapping[str, Column], recorded: Mapping[str, Moments], opened: Moments
) -> tuple[pd.DataFrame, tuple[Finding, ...]]:
    """Rule 6 for `write_once`: a value is hidden unless it is known to have been recorded in time."""
    typed = read_inputs(table, spec.inputs, spec, stated)
    findings = []
    for name in spec.data.write_once:
        unproven = recorded_late(recorded[name], opened) | np.isnat(recorded[name].days)
        hidden = unproven & typed[name].notna().to_numpy()
        if count := int(hidden.sum()):
            typed[name] = typed[name].mask(hidden)
            message = f"{name} is hidden in {count:,} cases, where it was recorded after opening or has no such date."
            findings.append(Finding("hidden_until_recorded", name, count, False, message))
    return typed, tuple(findings)
