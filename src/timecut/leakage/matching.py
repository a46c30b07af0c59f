"""Lining up two tables' rows by id, and their values whatever type each file gave them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from timecut.arrays import Ints, Mask
from timecut.models.encoder import as_numbers, common_levels, level_codes, level_text
from timecut.reading import comparable_keys

type Column = pd.Series[Any]


def positions(ids: Column, among: Column) -> Ints:
    """Where each id first occurs in `among`; -1 where it does not."""
    ids, among = comparable_keys(ids, among)
    found = pc.index_in(pa.array(ids), value_set=pa.array(among))
    return np.asarray(found.fill_null(-1).to_numpy(), np.int64)


def picked(column: Column, rows: Ints) -> Column:
    """The values at `rows`; empty at -1."""
    return pd.Series(column.array.take(rows, allow_fill=True), copy=False)


def with_columns(frame: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """`assign`, which would warn of a wide frame whose columns are kept apart so as not to be copied."""
    held = {str(name): column for name, column in frame.items()}
    return pd.DataFrame({**held, **columns}, frame.index, copy=False)


def is_labels(column: Column) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def differs(old: Column, new: Column) -> Mask:
    """Empty equals empty, and a change of spelling or of the last digits of a float is none."""
    if is_labels(old) or is_labels(new):
        levels = list(dict.fromkeys((*common_levels(old), *common_levels(new))))
        return np.not_equal(level_codes(old, levels), level_codes(new, levels))
    before, after = as_numbers(old), as_numbers(new)
    rows = np.flatnonzero(before != after)
    before, after = before[rows], after[rows]
    whole = (before == np.floor(before)) & (after == np.floor(after))
    changed = np.zeros(len(old), bool)
    changed[rows] = whole | ~np.isclose(before, after, rtol=1e-7, atol=0, equal_nan=True)
    return changed


def overlaid(column: Column, rows: Ints, values: Column) -> Column:
    """`column` with `values` at `rows`."""
    if not len(rows):
        return column
    if values.isna().all():
        values = picked(column, np.full(len(rows), -1))
    elif column.isna().all():
        column = picked(values, np.full(len(column), -1))
    if is_labels(column) or column.dtype.kind != values.dtype.kind:
        column, values = _as_labels(column), _as_labels(values)
        known = {level_text(level) for level in column.cat.categories}
        column = column.cat.add_categories([v for v in values.cat.categories if level_text(v) not in known])
        codes = level_codes(values, [level_text(level) for level in column.cat.categories])
        values = pd.Series(pd.Categorical.from_codes(codes, dtype=pd.CategoricalDtype(column.cat.categories)))
    result = column.copy()
    result.iloc[rows] = values.array
    return result


def _as_labels(column: Column) -> Column:
    return column if is_labels(column) else column.astype("category").cat.rename_categories(level_text)
