"""The cases that the screens look at, and the questions that a leak would answer about them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Days, Floats, Ints, Mask
from timecut.leakage.statistics import bin_ranks, ranks
from timecut.models.encoder import as_numbers
from timecut.timerules import latest_day

MAX_CASES = 100_000
MAX_CELLS = 10_000_000
ENOUGH_CASES = 10_000
MIN_CASES = 30
MAX_BINS = 64
MAX_LEVELS = 1000
MAX_CLASSES = 10
MIN_ALIKE = 8
"""So many cases with one value give it a bin of its own."""


@dataclass(frozen=True)
class Feature:
    """A column in bins. Bin 0 holds the missing values; a number's bins rise with it."""

    name: str
    values: Floats
    codes: Ints
    size: int
    levels: tuple[str, ...] | None = None
    """The name of each bin after the first, for a category."""
    is_date: bool = False

    @classmethod
    def of(cls, name: str, column: pd.Series[Any]) -> Feature:
        if column.dtype.kind in "fiubM":
            return cls.of_numbers(name, as_numbers(column), is_date=column.dtype.kind == "M")
        codes, levels = _levels(column, MAX_LEVELS)
        return cls(name, np.where(codes < 0, np.nan, codes), codes + 1, len(levels) + 1, levels)

    @classmethod
    def of_numbers(cls, name: str, values: Floats, is_date: bool = False) -> Feature:
        filled = np.isfinite(values)
        edges = _edges(values[filled])
        codes = np.where(filled, np.searchsorted(edges, values, "right") + 1, 0)
        return cls(name, values, codes, len(edges) + 2, is_date=is_date)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=self.size)

    @cached_property
    def ranks(self) -> Floats:
        """Each case's place among the filled values, from 0 to 1; a half if it has none."""
        ranks: Floats = np.append(0.5, bin_ranks(self.counts[1:]))[self.codes]
        return ranks

    @cached_property
    def exact(self) -> Feature:
        """A number with a bin for each of its values."""
        filled = self.codes > 0
        distinct, position = np.unique(self.values[filled], return_inverse=True)
        codes = np.zeros(len(filled), np.int64)
        codes[filled] = position + 1
        return Feature(self.name, self.values, codes, len(distinct) + 1, is_date=self.is_date)

    def wording(self, rows: Mask) -> str:
        """Completes "the feature is ..." for rows that fill one bin, or a run of a number's bins."""
        code = self.codes[rows.argmax()]
        if code == 0:
            return "empty"
        if self.levels is not None:
            return repr(self.levels[code - 1])
        low, high = self.values[rows].min(), self.values[rows].max()
        below, above = self.values[self.values < low], self.values[self.values > high]
        if low == high:
            return self._number(low)
        sides = [f"above {self._number(below.max())}"] if len(below) else []
        sides += [f"below {self._number(above.min())}"] if len(above) else []
        return " and ".join(sides) or "filled in"

    def _number(self, value: float) -> str:
        return str(np.datetime64(int(value), "D")) if self.is_date else f"{float(f'{value:.4g}'):,.10g}"


def _readings(name: str, column: pd.Series[Any]) -> Iterator[Feature]:
    """Labels that are mostly numbers are also read as numbers, as a model does if no training case has a text."""
    yield (feature := Feature.of(name, column))
    if feature.levels is not None and len(feature.levels) > MAX_CLASSES:
        codes, labels = pd.factorize(column)
        numbers = np.append(as_numbers(pd.Series(np.asarray(labels))), np.nan)[codes]
        if np.isfinite(numbers).sum() > column.count() / 2:
            yield Feature.of_numbers(name, numbers)


def _edges(values: Floats) -> Floats:
    """Equal shares, finer towards both ends, with each common value by itself."""
    if not len(values):
        return values
    ordered = np.sort(values)
    bins = int(np.clip(len(values) // 25, 8, MAX_BINS))
    tail = np.array([MIN_ALIKE << step for step in range(20) if MIN_ALIKE << step < len(values) / bins], np.int64)
    places = np.concatenate([np.arange(1, bins) * len(values) // bins, tail, len(values) - tail])
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    alike = np.diff(starts, append=len(values))
    common = np.flatnonzero(alike >= min(MIN_ALIKE, len(values) // bins + 1))
    atoms = ordered[starts[common[np.argsort(-alike[common], kind="stable")[: MAX_BINS // 2]]]]
    edges: Floats = np.unique(np.concatenate([ordered[places], atoms, np.nextafter(atoms, np.inf)]))
    return edges


def _levels(column: pd.Series[Any], most: int) -> tuple[Ints, tuple[str, ...]]:
    """Codes for the commonest values, and one more for all others; -1 where there is none."""
    codes, found = pd.factorize(column)
    common = np.argsort(-np.bincount(codes[codes >= 0], minlength=len(found)), kind="stable")[:most]
    lookup = np.append(np.full(len(found), len(common)), -1)
    lookup[common] = np.arange(len(common))
    others = ("a rare value",) if len(found) > most else ()
    return lookup[codes], (*(str(level) for level in found[common]), *others)


@dataclass(frozen=True)
class Question:
    """Something that nobody knew when a case opened."""

    target: str | None
    what: str
    known: Mask
    answers: Ints | Floats
    """For the known cases: positions in `classes`, or numbers if there are no classes."""
    classes: tuple[str, ...] = ()
    """Each completes "the cases ...": "had the event"."""
    only_certainty: bool = False
    """It is one part of an outcome, which an honest feature may well rank almost perfectly."""

    @cached_property
    def rows(self) -> Ints:
        return np.flatnonzero(self.known)

    @cached_property
    def ranks(self) -> Floats:
        return ranks(self.answers)

    @cached_property
    def cells(self) -> Ints:
        """For every case, its class and the half it falls in; the last two cells take those not known."""
        cells = np.full(len(self.known), 2 * len(self.classes))
        for at in range(len(self.classes)):
            rows = self.rows[self.answers == at]
            cells[rows] = 2 * at + np.arange(len(rows)) % 2
        return cells

    def table(self, feature: Feature) -> Floats:
        """Counts by bin, class and half."""
        width = 2 * len(self.classes) + 2
        counts = np.bincount(feature.codes * width + self.cells, minlength=feature.size * width)
        return counts.reshape(feature.size, -1, 2)[:, :-1].astype(np.float64)

    @property
    def answerable(self) -> bool:
        return len(self.answers) >= MIN_CASES and bool(self.answers.min() < self.answers.max())


def questions_about(name: str, outcome: pd.Series[Any]) -> Iterator[Question]:
    """The questions in one outcome column, of any kind. Empty values are not known."""
    known = outcome.notna().to_numpy()
    given = outcome[known]
    if given.dtype.kind not in "fiub":
        codes, levels = _levels(given, MAX_CLASSES)
        yield Question(name, name, known, codes, tuple(f"ended as {level!r}" for level in levels))
        return
    numbers = given.to_numpy(np.float64)
    if np.all((numbers == 0) | (numbers == 1)):
        yield Question(name, name, known, numbers.astype(np.int64), ("did not have the event", "had the event"))
        return
    distinct, position, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    if len(distinct) <= MAX_CLASSES:
        yield Question(name, name, known, position, tuple(f"ended at {value:g}" for value in distinct))
        return
    yield Question(name, name, known, numbers)
    if counts.max() >= 0.05 * len(numbers):
        usual = distinct[counts.argmax()]
        classes = (f"did not end at {usual:g}", f"ended at {usual:g}")
        yield Question(name, name, known, (numbers == usual).astype(np.int64), classes, only_certainty=True)


@dataclass(frozen=True)
class Sample:
    """Cases opened before the cut, in the order of opening, and at random within a day."""

    rows: Ints
    """Their positions in the whole frame."""
    features: tuple[Feature, ...]
    opened: Days
    closed: Days | None
    last_day: np.datetime64
    """The day through which the open cases have been running."""

    @classmethod
    def of(cls, features: pd.DataFrame, opened: Days, closed: Days | None, rows: Ints, last: date | None) -> Sample:
        binned = tuple(each for name, column in features.items() for each in _readings(str(name), column.iloc[rows]))
        if closed is not None and last is None:
            last = latest_day(np.append(opened, closed), date.max)
        return cls(rows, binned, opened[rows], None if closed is None else closed[rows], np.datetime64(last, "D"))

    @cached_property
    def is_open(self) -> Mask:
        assert self.closed is not None
        return np.isnat(self.closed)

    @cached_property
    def age(self) -> Floats:
        return (self.last_day - self.opened) / np.timedelta64(1, "D")

    @cached_property
    def run(self) -> Floats:
        """Days from opening to closing, or to the last day for a case that is open."""
        assert self.closed is not None
        return np.where(self.is_open, self.age, (self.closed - self.opened) / np.timedelta64(1, "D"))

    @cached_property
    def run_ranks(self) -> Floats:
        return ranks(self.run)

    @cached_property
    def closing_order(self) -> Ints:
        """The closed cases by closing day, and at random within a day."""
        assert self.closed is not None
        rows = np.random.default_rng(0).permutation(np.flatnonzero(~self.is_open))
        return rows[np.argsort(self.closed[rows], kind="stable")]

    def questions(self, outcomes: Mapping[str, pd.Series[Any]]) -> list[Question]:
        asked = [
            question
            for name, outcome in outcomes.items()
            for question in questions_about(name, outcome.iloc[self.rows])
        ]
        if self.closed is not None:
            asked.append(Question(None, "how long a case took", ~self.is_open, self.run[~self.is_open]))
        return [question for question in asked if question.answerable]


def drawn_rows(opened: Days, cut: date | None, width: int, among: Mask | bool = True, most: int = MAX_CASES) -> Ints:
    """The rows of a `Sample`: fewer, the more features or outcomes there are to screen."""
    rows = np.flatnonzero((opened < np.datetime64(cut) if cut else ~np.isnat(opened)) & among)
    most = min(most, max(MAX_CELLS // max(width, 1), ENOUGH_CASES), len(rows))
    rows = np.random.default_rng(0).choice(rows, most, replace=False)
    return rows[np.argsort(opened[rows], kind="stable")]
