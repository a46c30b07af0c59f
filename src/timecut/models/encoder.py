"""Features as numbers. Everything about a column, even whether it is numeric, is learned from training cases."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Floats, Ints

MAX_LEVELS = 250
"""Boosting takes at most 255 categories; rarer ones share a level with those never seen."""
MAX_DESIGN_LEVELS = 60
MAX_CELLS = 25_000_000
"""Of a matrix held at once: 200 MB."""
_BLOCK = 4096
_DECLARED = "declared"


def as_numbers(column: pd.Series[Any]) -> Floats:
    """A column as floats: dates count days, and a text that is no number is missing."""
    if column.dtype == np.float64:
        numbers = column.to_numpy()
    elif isinstance(values := column.array, pd.Categorical):
        levels = pd.to_numeric(values.categories.astype(str).to_numpy(), errors="coerce").astype(np.float64)
        numbers = np.append(levels, np.nan)[values.codes]
    elif column.dtype.kind == "M":
        numbers = (column.dt.tz_localize(None).to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    else:
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isinf(numbers), np.nan, numbers) if np.isinf(numbers).any() else numbers


def level_text(value: object) -> str:
    """How a category is matched from file to file: 7, 7.0 and "7" are one, and so are "Bronx" and " bronx"."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join(str(value).split()).casefold()


def level_codes(column: pd.Series[Any], levels: Sequence[str], key: Callable[[object], str] = level_text) -> Ints:
    """Each value's position in `levels`; `len(levels)` for any other value; -1 where it is missing."""
    values = _categorical(column)
    position = {level: at for at, level in enumerate(levels)}
    lookup = [position.get(key(value), len(levels)) for value in values.categories.tolist()]
    codes: Ints = np.array([*lookup, -1], np.int64)[values.codes]
    return codes


def common_levels(column: pd.Series[Any], most: int | None = None) -> tuple[str, ...]:
    """The values that occur, commonest first, in an order that does not depend on the rows'."""
    values = _categorical(column)
    counts = np.bincount(values.codes.astype(np.int64) + 1, minlength=len(values.categories) + 1)[1:]
    merged: Counter[str] = Counter()
    for value, count in zip(values.categories[counts > 0].tolist(), counts[counts > 0].tolist(), strict=True):
        merged[level_text(value)] += count
    return tuple(sorted(merged, key=lambda level: (-merged[level], level))[:most])


def declared(labels: pd.Series[Any]) -> pd.Series[Any]:
    """Labels that stay labels though all are digits, as postcodes do. The mark goes with any rows that are taken."""
    marked = pd.Categorical.from_codes(labels.cat.codes, labels.cat.categories.rename(_DECLARED), validate=False)
    return pd.Series(marked, labels.index, name=labels.name)


def is_numeric(column: pd.Series[Any]) -> bool:
    """Labels are, too, if these cases hold only numbers: a text in a later case must not change the model."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.categories.name == _DECLARED:
        return False
    return column.dtype.kind in "fiubM" or bool(np.array_equal(np.isnan(as_numbers(column)), column.array.isna()))


def _categorical(column: pd.Series[Any]) -> pd.Categorical:
    return column.array if isinstance(column.array, pd.Categorical) else pd.Categorical(column)


@dataclass(frozen=True)
class Encoder:
    """For trees: a column for each feature, with categories as codes and NaN for what is missing."""

    levels: dict[str, tuple[str, ...] | None]
    """None for a numeric feature. A feature that is empty throughout training is left out."""

    @classmethod
    def fit(cls, inputs: pd.DataFrame, features: Sequence[str]) -> Encoder:
        filled = {name: column for name in features if not (column := inputs[name]).array.isna().all()}
        return cls(
            {name: None if is_numeric(each) else common_levels(each, MAX_LEVELS) for name, each in filled.items()}
        )

    @property
    def categorical(self) -> list[bool]:
        return [levels is not None for levels in self.levels.values()]

    def matrix(self, inputs: pd.DataFrame) -> Floats:
        matrix = np.empty((len(inputs), len(self.levels)), order="F")
        for at, (name, levels) in enumerate(self.levels.items()):
            if levels is None:
                matrix[:, at] = as_numbers(inputs[name])
            else:
                codes = level_codes(inputs[name], levels)
                matrix[:, at] = np.where(codes < 0, np.nan, codes)
        return matrix

    def batches(self, inputs: pd.DataFrame, design: Design | None) -> Iterator[Floats]:
        """The matrix, expanded by `design` if there is one, some rows at a time."""
        step = MAX_CELLS // 5 // max(design.width if design else 0, len(self.levels), 1)
        for start in range(0, len(inputs), step):
            matrix = self.matrix(inputs.iloc[start : start + step])
            yield design.expand(matrix) if design else matrix


@dataclass(frozen=True)
class Design:
    """For linear models, from an `Encoder`'s matrix: scaled numbers, flags for gaps, and a flag for each category."""

    scales: tuple[tuple[int, float, float, float, float], ...]
    """Column, lowest, highest, mean and spread. Values are held to the training range, so no outlier runs away."""
    gaps: tuple[int, ...]
    flags: tuple[tuple[int, int], ...]
    """Column, and the number of its commonest categories that get a flag."""

    @classmethod
    def fit(cls, encoder: Encoder, matrix: Floats) -> Design:
        scales, flags = [], []
        missing = np.isnan(matrix)
        for at, levels in enumerate(encoder.levels.values()):
            values = matrix[~missing[:, at], at]
            if levels is not None:
                flags.append((at, min(len(levels), MAX_DESIGN_LEVELS)))
            elif len(values) and values.min() < values.max():
                low, high = np.quantile(values[:: max(len(values) // 20_000, 1)], [0.001, 0.999])
                low, high = (low, high) if low < high else (values.min(), values.max())
                held = values.clip(low, high)
                scales.append((at, float(low), float(high), float(held.mean()), float(held.std())))
        return cls(tuple(scales), tuple(np.flatnonzero(missing.any(axis=0)).tolist()), tuple(flags))

    @property
    def width(self) -> int:
        return len(self.scales) + len(self.gaps) + sum(count for _, count in self.flags)

    def expand(self, matrix: Floats) -> Floats:
        """In the row order that solvers want, which would else copy it. Blocks keep the work in the cache."""
        design = np.zeros((len(matrix), self.width))
        for start in range(0, len(matrix), _BLOCK):
            self._fill(design[start : start + _BLOCK], matrix[start : start + _BLOCK])
        return design

    def _fill(self, design: Floats, matrix: Floats) -> None:
        columns, low, high, mean, spread = np.reshape(self.scales, (-1, 5)).T
        scaled = (matrix[:, columns.astype(np.int64)].clip(low, high) - mean) / spread
        start = len(self.scales) + len(self.gaps)
        design[:, : len(self.scales)] = np.where(np.isnan(scaled), 0, scaled)
        design[:, len(self.scales) : start] = np.isnan(matrix[:, list(self.gaps)])
        for at, count in self.flags:
            rows = np.flatnonzero(matrix[:, at] < count)
            design[rows, start + matrix[rows, at].astype(np.int64)] = 1
            start += count
