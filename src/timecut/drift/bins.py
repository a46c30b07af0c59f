"""A column cut into a few bins, and its cases counted by month."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from timecut.arrays import Days, Floats, Ints, Mask
from timecut.models.encoder import as_numbers, common_levels, is_numeric, level_codes, level_text

QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
NAMED_LEVELS = 24
NAMED_SHARE = 0.01
KNOWN_LEVELS = 20_000
SAMPLE = 50_000
CHUNK = 1 << 16
"""Rows counted at a time: few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Bins:
    """Numbers: a bin up to each edge, one above the last, one for texts, one for empty values.

    Categories: a bin for each of `names`, one for the other `known` levels, one for new levels, one for empty values.
    """

    edges: tuple[float, ...] | None = None
    names: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    """As `level_text` spells them, starting with `names`."""
    repeated: int = 0
    """How many of `known` were seen more than once."""

    def in_hindsight(self) -> Bins:
        """For the cases that the bins were fitted on: a level seen only once stands for the new ones (Good 1953)."""
        return replace(self, known=self.known[: self.repeated])

    @property
    def count(self) -> int:
        return len(self.names if self.edges is None else self.edges) + 3

    @property
    def new(self) -> int:
        return self.count - 2

    @property
    def empty(self) -> int:
        return self.count - 1

    def codes(self, column: pd.Series[Any]) -> NDArray[np.uint8]:
        if self.edges is None:
            values = column.astype("category")
            position = level_codes(pd.Series(values.cat.categories), self.known)
            lookup = np.where(position == len(self.known), self.new, np.minimum(position, len(self.names)))
            found: NDArray[np.uint8] = np.append(lookup, self.empty).astype(np.uint8)[values.cat.codes.to_numpy()]
            return found
        numbers = _numbers(column)
        codes = np.zeros(len(numbers), np.uint8)
        for start in range(0, len(numbers), CHUNK):
            part, out = numbers[start : start + CHUNK], codes[start : start + CHUNK]
            for edge in self.edges:
                out += (part > edge).view(np.uint8)
            out[np.isnan(part)] = self.empty
        if column.dtype.kind != "f":
            codes[(codes == self.empty) & column.notna().to_numpy()] = self.new
        return codes

    def code_of(self, level: str) -> int:
        return int(self.codes(pd.Series([level]))[0])

    def label(self, code: int) -> str:
        """Completes "the cases where COLUMN is ..."."""
        if code >= self.new:
            return "empty" if code == self.empty else "a new category" if self.edges is None else "not a number"
        if self.edges is None:
            return repr(self.names[code]) if code < len(self.names) else "one of its rarer categories"
        if self.is_one_value(code):
            return self._number(code)
        bounds = [self.side(code - 1, above=True)] if code else []
        bounds += [self.side(code, above=False)] if code < len(self.edges) else []
        return " and ".join(bounds) or "filled in"

    def is_one_value(self, code: int) -> bool:
        if self.edges is None:
            return code < len(self.names) or code == self.empty
        return (0 < code < len(self.edges) and self._shared(code - 1)) or code == self.empty

    def side(self, edge: int, *, above: bool) -> str:
        assert self.edges is not None
        if self._shared(edge):
            return f"{'at least' if above else 'under'} {self._number(edge + 1)}"
        return f"{'above' if above else 'at most'} {self._number(edge)}"

    def _number(self, edge: int) -> str:
        """In three digits; more for a whole part, or where the edges lie close together, as years and places do."""
        assert self.edges is not None
        value, span = self.edges[edge], max(self.edges[-1] - self.edges[0], 1e-300)
        digits = max(3 + int(np.log10(np.clip(abs(value) / span, 1, 1e7))), len(f"{abs(value):.0f}"))
        return f"{value:,.{digits}g}"

    def _shared(self, edge: int) -> bool:
        assert self.edges is not None
        return np.nextafter(self.edges[edge], np.inf) in self.edges[edge + 1 : edge + 2]


def fit_bins(column: pd.Series[Any], kept: Mask, holdout: Ints) -> Bins:
    """Edges at the quantiles of the `holdout` rows; or the levels of the `kept` rows, commonest first."""
    if column.dtype.kind not in "fM" and not is_numeric(column[kept]):
        return _level_bins(column[kept].astype("category"))
    sample = _numbers(column.iloc[holdout])
    sample = np.sort(sample[np.isfinite(sample)])
    if not len(sample):
        return Bins(())
    at = sample[(np.array(QUANTILES) * len(sample)).astype(np.int64)]
    # A value that many cases share gets a bin to itself, so that a move to either side of it shows.
    shared = at[np.searchsorted(sample, at, "right") - np.searchsorted(sample, at) > max(len(sample) // 50, 4)]
    return Bins(tuple(np.unique(np.append(at, np.nextafter(shared, -np.inf))).tolist()))


def _level_bins(column: pd.Series[Any]) -> Bins:
    levels = column.cat.categories
    known = common_levels(column, KNOWN_LEVELS)
    cases = np.bincount(level_codes(column, known) + 1, minlength=len(known) + 1)[1 : len(known) + 1]
    repeated = int((cases > 1).sum())
    named = min(max(int((cases >= max(NAMED_SHARE * len(column), 5)).sum()), 2), repeated, NAMED_LEVELS)
    spelling = {level_text(level): str(level) for level in levels}
    return Bins(None, tuple(spelling[level] for level in known[:named]), known, repeated)


def count_by_slot(bins: Bins, column: pd.Series[Any], slots: NDArray[np.integer[Any]], count: int) -> Ints:
    """[slot, bin], for the first `count` slots."""
    codes, cells = bins.codes(column), (count + 1) * bins.count
    counts = np.zeros(cells, np.int64)
    for start in range(0, len(codes), CHUNK):
        counts += np.bincount(slots[start : start + CHUNK] * bins.count + codes[start : start + CHUNK], minlength=cells)
    return counts.reshape(-1, bins.count)[:count]


def steady_form(column: pd.Series[Any], opened: Days) -> pd.Series[Any]:
    """A date moves on with the calendar, so it is watched as the days from it to the case's opening."""
    if column.dtype.kind != "M":
        return column
    return pd.Series(opened.view(np.int64) - np.floor(as_numbers(column)))


def sampled(rows: Ints, most: int = SAMPLE) -> Ints:
    """At most `most` of the rows, drawn at random so that no pattern in the file's order can bias them."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def _numbers(column: pd.Series[Any]) -> Floats:
    # Infinity is kept: it is the edge of an open-ended band.
    return column.to_numpy(np.float64) if column.dtype.kind == "f" else as_numbers(column)
