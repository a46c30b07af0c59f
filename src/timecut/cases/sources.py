"""The spec's tables, read and joined into one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Mask
from timecut.errors import InputError, suggestion
from timecut.findings import Finding
from timecut.leakage.leak import first_rows
from timecut.leakage.matching import picked, positions, with_columns
from timecut.leakage.rules import repeated_ids
from timecut.reading import Table, names_in, open_source
from timecut.reading.names import folded
from timecut.spec import Spec


@dataclass(frozen=True)
class Read:
    table: Table
    """The columns that the spec needs, with those of `data.outcomes` joined on."""
    findings: list[Finding]
    whole: Table | None
    """Every column, spelt as in the files, if the spec names suites of the user's own."""


def read_sources(
    spec: Spec, given: pd.DataFrame | str | None, *, outcomes: bool, optional: Collection[str] = ()
) -> Read:
    """Without `outcomes`, the columns that only say what happened later are left empty."""
    data = spec.data
    source = given if given is not None else spec.locate(data.path) if data.path else None
    if source is None:
        raise InputError("data.path: this key is required, unless a DataFrame is given in Python.")
    first = open_source(source, data)
    second = open_source(spec.locate(data.outcomes), data) if data.outcomes and outcomes else None
    header = list(dict.fromkeys([*first.names, *(second.names if second else ())]))
    if outcomes:
        _refuse_misspelt_categories(spec, header)
    for_suites = header if data.suites and outcomes else []
    endings = ending_columns(spec)
    needed = [*data.id, data.opened, *spec.inputs, *data.recorded.values()]
    others = [*endings, *(_filters(spec, header) if outcomes else ()), *_horizons(spec), *data.segments, *for_suites]
    others = [name for name in dict.fromkeys(others) if name not in needed]
    may_lack = [*optional, *(others if second or not outcomes else ())]
    table = _filled(first.read([*needed, *others], text=data.id, optional=may_lack))
    absent = [name for name in others if name not in table.frame and name not in optional]
    if second:
        # Where both tables have a column of endings, the second's is used, under each of its spellings.
        in_first = [name for name in table.frame.columns if folded(name) in map(folded, endings)]
        later = second.read([*data.id, *endings, *in_first, *absent], text=data.id, optional=in_first)
        table, findings = _join(table, later, data.id)
    else:
        table, findings = _with_empty(table, absent), []
    return Read(table, findings, replace(table, frame=table.frame[for_suites]) if for_suites else None)


def read_earlier(spec: Spec, path: str) -> tuple[Table, list[str], bool]:
    """An earlier export; the columns that it lacks, which are left empty; and whether it says how cases ended."""
    data, export = spec.data, open_source(spec.locate(path), spec.data)
    try:
        filters, can_filter = _filters(spec, export.names), True
    except InputError:
        filters, can_filter = [], False
    dates = [*filter(None, [data.closed]), *_horizons(spec)]
    needed = [*data.id, data.opened]
    others = [*spec.inputs, *data.recorded.values(), *ending_columns(spec), *filters, *dates]
    others = [name for name in dict.fromkeys(others) if name not in needed]
    table = _filled(export.read([*needed, *others], text=data.id, optional=others))
    absent = [name for name in others if name not in table.frame]
    return _with_empty(table, absent), absent, can_filter and set(dates).isdisjoint(absent)


def ending_columns(spec: Spec) -> list[str]:
    """Those that say how or when a case ended."""
    names = (spec.data.closed, *(target.outcome for target in spec.targets.values()))
    return [name for name in dict.fromkeys(names) if name]


def _refuse_misspelt_categories(spec: Spec, header: Sequence[str]) -> None:
    """The feature that was meant would be read as numbers."""
    present = {*map(folded, (*header, *spec.inputs))}
    unlisted = [name for name in spec.inputs if not spec.data.is_category(name)]
    for name in (name for name in spec.data.categories if folded(name) not in present):
        if hint := suggestion(name, unlisted, likeness=0.8):
            raise InputError(f"data.categories: there is no column {name!r}.{hint}")


def _filters(spec: Spec, header: Sequence[str]) -> list[str]:
    expressions = [spec.data.where, spec.data.open_when, *(target.where for target in spec.targets.values())]
    return [name for expression in expressions if expression for name in names_in(expression, header)]


def _horizons(spec: Spec) -> list[str]:
    return [target.horizon for target in spec.targets.values() if isinstance(target.horizon, str)]


def _filled(table: Table) -> Table:
    if not len(table):
        raise InputError(f"{table.name}: there are no rows below the header.")
    return table


def _with_empty(table: Table, names: Sequence[str]) -> Table:
    return replace(table, frame=with_columns(table.frame, dict.fromkeys(names, np.nan))) if names else table


def refuse_repeats(table: Table, ids: pd.Series[Any], among: Mask | None = None) -> None:
    if repeat := repeated_ids(ids, among):
        lines = ", ".join(map(str, table.lines[list(repeat.examples)]))
        first = ids.iloc[repeat.examples[0]]
        raise InputError(f"{table.name}: the id {first} is on {table.line_word}s {lines}. Keep one row for each case.")


def _join(table: Table, outcomes: Table, key: Sequence[str]) -> tuple[Table, list[Finding]]:
    ids, theirs = table.keys(key), outcomes.keys(key)
    refuse_repeats(outcomes, theirs)
    rows = positions(ids, theirs)
    if len(theirs) and (rows < 0).all():
        raise InputError(
            f"{outcomes.name}: no id matches a case of {table.name}, so every case would count as open. Check that "
            f"both write ids alike: their first are {theirs.iloc[0]} and {ids.iloc[0]}."
        )
    unused = np.ones(len(theirs), bool)
    unused[rows[rows >= 0]] = False
    findings = []
    for check, side, side_ids, lone, what in (
        ("cases_without_outcome_row", table, ids, rows < 0, f"cases have no row in {outcomes.name}"),
        ("outcome_rows_without_case", outcomes, theirs, unused, f"rows of {outcomes.name} match no case"),
    ):
        if count := int(lone.sum()):
            examples = tuple(f"{side.place(row)} ({side_ids.iloc[row]})" for row in first_rows(lone))
            findings.append(Finding(check, None, count, False, f"{count:,} {what}.", examples=examples))
    columns = {str(name): picked(column, rows) for name, column in outcomes.frame.items() if name not in key}
    lines = np.append(outcomes.lines, 0)[rows]
    joined = replace(outcomes, frame=pd.DataFrame(columns, table.frame.index, copy=False), lines=lines)
    return replace(table, frame=with_columns(table.frame, columns), joined=joined), findings
