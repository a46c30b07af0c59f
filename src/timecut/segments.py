"""Figures for each segment and month, and which of them miss beyond chance."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy.special import betainc

from timecut.arrays import Floats, Ints
from timecut.errors import InputError
from timecut.kinds.base import SEGMENT, Claim, Kind, Metrics, plain_rows
from timecut.periods import as_date, month_of
from timecut.records import Slice, Span
from timecut.wording import rough_percent
lazy from timecut.reading import Table

MAX_VALUES = 1000
MAX_CROSSED = 200
FALSE_FLAGS = 0.05
"""The chance that a model which is right in every segment has any flagged; and the same for months."""

Group = tuple[str, str, Ints]
"""A column, one of its values, and the cases that have it."""


def read_segments(table: Table, names: Sequence[str]) -> pd.DataFrame:
    segments = pd.DataFrame({name: table.labels(name) for name in names}, index=pd.RangeIndex(len(table)))
    for name in names:
        if (count := len(segments[name].cat.categories)) > MAX_VALUES:
            raise InputError(
                f"{table.name}: the segment {name} has {count:,} values, and the limit is {MAX_VALUES:,}. "
                "Use a coarser column."
            )
    return segments


def span_of(cases: pd.DataFrame) -> Span:
    if "opened" not in cases or not len(cases):
        return Span()
    opened = cases["opened"].to_numpy()
    return Span(as_date(opened.min()), as_date(opened.max()))


def segment_rows(scored: pd.DataFrame, *, crossed: bool = False) -> Iterator[Group]:
    """Each value of each segment. With `crossed`, also each combination of them, if there are few enough to read."""
    columns = {
        name.removeprefix(SEGMENT): scored[name].astype("category")
        for name in scored.columns
        if name.startswith(SEGMENT)
    }
    labels = {name: [*map(str, values.cat.categories), "(empty)"] for name, values in columns.items()}
    codes = {name: values.cat.codes.to_numpy(np.int64) for name, values in columns.items()}
    for name in columns:
        for code, rows in _groups(codes[name]):
            yield name, labels[name][code], rows
    if crossed and len(columns) > 1:
        cells = pd.DataFrame(codes).groupby([*codes]).ngroup().to_numpy(np.int64)
        for _, rows in _groups(cells) if cells.max(initial=0) < MAX_CROSSED else ():
            yield " / ".join(columns), " / ".join(labels[name][codes[name][rows[0]]] for name in columns), rows


def by_segment(kind: Kind, scored: pd.DataFrame) -> tuple[Slice, ...]:
    """Flagged segments first, then the largest."""
    slices = _tested_slices(kind, scored, segment_rows(scored, crossed=True), kind.segment_metrics)
    return tuple(sorted(slices, key=lambda each: (not each.flagged, each.column, -each.cases)))


def by_month(kind: Kind, scored: pd.DataFrame) -> tuple[Slice, ...]:
    """By the month in which cases opened. A holdout can pass as a whole although its last months miss."""
    months = month_of(scored["opened"].to_numpy("datetime64[D]")).view(np.int64)
    groups = (("month", str(np.datetime64(month, "M")), rows) for month, rows in _groups(months))
    return tuple(_tested_slices(kind, scored, groups, kind.headline_metrics))


def _tested_slices(
    kind: Kind, scored: pd.DataFrame, groups: Iterable[Group], figures: Callable[[pd.DataFrame], Metrics]
) -> list[Slice]:
    """Each group's figures, flagged where one of its claims misses. Holm's method allows for the number of tests."""
    plain = plain_rows(scored)
    slices, tests = [], []
    for at, (column, value, rows) in enumerate(groups):
        part = plain.take(rows).reset_index(drop=True)
        slices.append(Slice(column, value, len(part), span_of(part), figures(part)))
        tests += [(*test, at) for claim in kind.claims(part) for test in _tests(claim)]
    for rank, (chance, material, message, at) in enumerate(sorted(tests)):
        if chance > FALSE_FLAGS / (len(tests) - rank):
            break
        if material and not slices[at].flagged:
            slices[at] = replace(slices[at], flagged=message)
    return slices


def slice_of(kind: Kind, scored: pd.DataFrame, column: str, value: str) -> Slice:
    return Slice(column, value, len(scored), span_of(scored), kind.headline_metrics(scored))


def _groups(codes: NDArray[np.integer[Any]]) -> Iterator[tuple[int, Ints]]:
    order = np.argsort(codes.astype(np.int16), kind="stable")  # A radix sort; months and segment codes both fit.
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(codes) else ():
        yield int(codes[rows[0]]), rows


def _tests(claim: Claim) -> Iterator[tuple[float, bool, str]]:
    """The claim on all its cases; and on their higher and lower halves, where errors could cancel in the whole."""
    stated, happened = claim.stated, claim.happened
    weight = np.ones(len(stated)) if claim.weight is None else claim.weight
    parts = {"its cases": weight}
    if len(stated) and np.ptp(stated) > 0.1:
        higher = stated > stated.mean()
        parts |= {
            "its cases given a higher chance": weight * higher,
            "its cases given a lower chance": weight * ~higher,
        }
    for who, weights in parts.items():
        if (total := weights.sum()) > 0:
            promised, seen = weights @ stated / total, weights @ happened / total
            gap = seen - promised if claim.only_excess else abs(seen - promised)
            message = f"{rough_percent(seen)} of {who} {claim.description}, against {rough_percent(promised)} stated."
            yield _chance(promised, seen, weights), bool(gap > claim.tolerance), message


def _chance(promised: float, seen: float, weights: Floats) -> float:
    """The two-sided binomial chance of such a gap. Unequal chances vary less, so it errs toward no flag."""

    cases = weights.sum() ** 2 / (weights @ weights)
    if seen < promised:
        promised, seen = 1 - promised, 1 - seen
    count = min(seen, 1) * cases
    return min(2 * float(betainc(count, cases - count + 1, np.clip(promised, 0, 1))), 1) if count > 0 else 1.0
