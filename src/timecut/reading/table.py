"""A table as it was saved, and its columns as dates, numbers, labels or ids."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from timecut.arrays import Floats, Ints, Mask
from timecut.errors import InputError
from timecut.reading import expressions
from timecut.reading.cells import Ambiguous, Cells, Column, Texts, Unreadable, cell_text, fits, parse_labels, texts_of
from timecut.reading.dates import counted_dates, iso_times, parse_dates, typed_dates
from timecut.reading.fingerprint import hash_of
from timecut.reading.format import COUNTED_DATES, Format
from timecut.reading.names import Names, folded
from timecut.reading.numbers import parse_flags, parse_numbers
from timecut.timerules import Moments

MAX_PASSAGES_LENGTH = 5_000_000
"""Characters for one case."""
STRAY_TEXT_SHARE = 0.02
MANY_VALUES = 10
"""With so many different numbers or dates, a feature's few texts are slips and not labels."""
EMPTY_TO_PANDAS = {
    *("", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"),
    *("<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"),
}
"""What `pandas.read_csv` takes for empty."""
SAMPLE_TEXTS = 1000


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """For messages. It holds no secret."""
    frame: pd.DataFrame
    lines: Ints
    """Each row's line in the file; its number from 1 in a source that has no lines."""
    format: Format
    line_word: str = "line"
    usual_decimal: str | None = "."
    """The decimal mark of the file as a whole, for a column whose own values do not show it."""
    joined: Table | None = None
    """Those of its columns that came from another file, row for row, with that file's name, lines and decimal mark."""

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Any) -> Table:
        """The rows picked by a mask, a slice or positions."""
        joined = None if self.joined is None else self.joined.take(rows)
        return replace(self, frame=self.frame.iloc[rows].reset_index(drop=True), lines=self.lines[rows], joined=joined)

    def place(self, row: int) -> str:
        return f"{self.name}, {self.line_word} {self.lines[row]}"

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the names and values that were read."""
        return hash_of(self.frame)

    def spelling(self, column: str) -> str:
        """This table's name for a column. One that was asked for in two spellings is held under both."""
        if column in self.frame:
            return column
        names = self._names
        return names.names[alike[0] if (alike := names.alike.get(folded(column))) else names.position(column)]

    def saved(self, column: str) -> Column:
        return self.frame[self.spelling(column)]

    def dates(self, column: str) -> Moments:
        with self._reading(column) as saved:
            return self._dates(column, saved)

    def numbers(self, column: str, *, endless: bool = False) -> Floats:
        """NaN where the cell is empty. Infinity is refused unless `endless`, as for a band's open-ended edge."""
        with self._reading(column) as saved:
            numbers = self._numbers(column, saved)
            if not endless and (infinite := np.isinf(numbers)).any():
                raise Unreadable(infinite, "is not a finite number. Correct it, or leave the cell empty.")
            return numbers

    def probabilities(self, column: str) -> Floats:
        """A stray value outside 0 to 1 is returned as it is, for the caller to set aside."""
        with self._reading(column) as saved:
            numbers = self._numbers(column, saved)
            over = numbers > 1 + 1e-6
            if over.sum() > max(1, 0.1 * np.count_nonzero(numbers > 0)) or (over.any() and not (numbers <= 1).any()):
                scale = "0 to 100" if np.nanmax(numbers) <= 100 else "something else"
                raise Unreadable(
                    over,
                    f"is above 1. Probabilities run from 0 to 1, and this column's scale seems to be {scale}. "
                    "Write 12 percent as 0.12 or 12%.",
                )
            return numbers

    def flags(self, column: str) -> Floats:
        """1 or 0; NaN where the cell is empty."""
        with self._reading(column) as saved:
            if saved.dtype.kind in "fiub":
                numbers = self._numbers(column, saved)
                if ((numbers == 0) | (numbers == 1) | np.isnan(numbers)).all():
                    return numbers
            return parse_flags(Cells.of(saved))

    def labels(self, column: str) -> Column:
        """Categories. Spellings that differ only in case or spacing are one."""
        with self._reading(column) as saved:
            return parse_labels(Cells.of(saved)).rename(column)

    def feature(self, column: str) -> Column:
        """Floats if every value is a number, days if every value is a date, else labels. Infinity counts as empty."""
        if self.format.is_category(column):
            return self.labels(column)
        with self._reading(column) as saved:
            if saved.dtype.kind in "fiubm" and not self._own_date_format(column):
                # No bin's edge depends on a feature's last digits, so a float32 is widened as it is.
                numbers = saved.to_numpy(np.float64) if saved.dtype == np.float32 else self._numbers(column, saved)
                return _finite(numbers, column)
            if saved.dtype.kind == "M" or self._own_date_format(column):
                return _as_column(self._dates(column, saved), column)
            if not self._date_format(column) and (moments := iso_times(saved)):
                return _as_column(moments, column)
            cells = Cells.of(saved)
            if len(cells.texts) <= MANY_VALUES and fits(cells.texts, "(?i:true|false|)").all():
                return _finite(parse_flags(cells), column)  # As the same column is when it comes typed.
            readers: tuple[Callable[[Cells], Column], ...] = (
                lambda cells: _finite(self._parse_numbers(column, cells), column),
                lambda cells: _as_column(parse_dates(cells, self._date_format(column)), column),
            )
            for read in (read for read in readers if _worth_trying(read, cells)):
                try:
                    return read(cells)
                except Unreadable as error:
                    if isinstance(error, Ambiguous) or _are_strays(error.rows, cells):
                        error.problem += " If the column holds labels, list it in the key categories."
                        raise
            return parse_labels(cells).rename(column)

    def spelled(self, column: str) -> Column:
        """Categories as pandas gives them: every spelling its own, and in a text file "NA" and the like empty."""
        with self._reading(column) as saved:
            labels = saved.astype("category").rename(column)
            blank = EMPTY_TO_PANDAS if self.line_word == "line" else ()
            return labels.cat.remove_categories([text for text in labels.cat.categories if text in blank])

    def passages(self, column: str) -> Column:
        """A list of texts, or of numbers, for each case."""
        with self._reading(column) as saved:
            lists = [_passages(value) for value in saved.tolist()]
            sizes = np.array([sum(len(item) for item in items if isinstance(item, str)) for items in lists])
            if (long := sizes > MAX_PASSAGES_LENGTH).any():
                raise Unreadable(long, f"is over the limit of {MAX_PASSAGES_LENGTH:,} characters a case. Shorten it.")
            return pd.Series(lists, dtype=object, name=column)

    def keys(self, columns: Sequence[str]) -> Column:
        """Each row's id: int64 if every one is a plain whole number, else text. A compound id is joined with "|"."""
        parts = [self._key(column) for column in columns]
        if len(parts) == 1:
            return pd.Series(parts[0].to_pandas(), name="id", copy=False)
        texts = (pc.replace_substring_regex(part.cast(pa.large_string()), r"[|\\]", r"\\\0") for part in parts)
        return pd.Series(pc.binary_join_element_wise(*texts, pa.scalar("|", pa.large_string())).to_pandas(), name="id")

    def matches(self, expression: str) -> Mask:
        """The rows for which a pandas expression holds."""
        return expressions.evaluate(expression, self)

    @cached_property
    def _names(self) -> Names:
        return Names(list(self.frame.columns), self.name)

    def _origin(self, column: str) -> Table:
        return self.joined if self.joined is not None and self.spelling(column) in self.joined.frame else self

    @contextmanager
    def _reading(self, column: str) -> Iterator[Column]:
        saved = self.saved(column)
        try:
            yield saved
        except Unreadable as error:
            row, others = int(error.rows.argmax()), int(error.rows.sum()) - 1
            value = cell_text(saved.iloc[row])
            shown = repr(value if len(value) <= 60 else value[:57] + "...")
            more = f" (and {others:,} more {'row' if others == 1 else 'rows'})" if others else ""
            raise InputError(f"{self._origin(column).place(row)}{more}: {column} {shown} {error.problem}") from None

    def _numbers(self, column: str, saved: Column) -> Floats:
        if saved.dtype.kind == "m":
            saved = saved.dt.total_seconds() / 86_400
        if saved.dtype == np.float32:
            # As 0.7 is written, not as 0.69999999, which would fall in the bin below.
            saved = pa.array(saved).cast(pa.string()).cast(pa.float64()).to_pandas()
        if saved.dtype.kind in "fiub":
            return saved.to_numpy(np.float64) if saved.dtype == np.float64 else saved.to_numpy(float, na_value=np.nan)
        return self._parse_numbers(column, Cells.of(saved))

    def _parse_numbers(self, column: str, cells: Cells) -> Floats:
        return parse_numbers(cells, self.format.decimal, self._origin(column).usual_decimal)

    def _own_date_format(self, column: str) -> str | None:
        given = self.format.date_format if isinstance(self.format.date_format, dict) else {}
        return next((form for name, form in given.items() if folded(name) == folded(column)), None)

    def _date_format(self, column: str) -> str | None:
        return self.format.date_format if isinstance(self.format.date_format, str) else self._own_date_format(column)

    def _dates(self, column: str, saved: Column) -> Moments:
        if saved.dtype.kind == "M":
            return typed_dates(saved)
        date_format = self._date_format(column)
        if date_format in COUNTED_DATES and (saved.dtype.kind in "fiu" or not _has_iso_dates(saved)):
            return counted_dates(self._numbers(column, saved), date_format)
        return (None if date_format else iso_times(saved)) or parse_dates(Cells.of(saved), date_format)

    def _key(self, column: str) -> Texts:
        with self._reading(column) as saved:
            if saved.dtype == np.int64:
                return pa.array(saved)
            if saved.dtype.kind == "f" and (rounded := (saved.abs() >= 2**53).to_numpy(bool, na_value=False)).any():
                raise Unreadable(rounded, "is an id that lost its last digits as a float. Save the column as text.")
            if isinstance(saved.dtype, pd.StringDtype):
                texts = texts_of(saved)
            else:
                cells = Cells.of(saved)
                texts = cells.texts.take(np.where(cells.codes < 0, len(cells.texts) - 1, cells.codes.astype(np.int64)))
            if (empty := pc.binary_length(texts).to_numpy() == 0).any():
                raise Unreadable(empty, "is empty. Give every case an id.")
            return _whole_or_text(texts)


def comparable_keys(left: Column, right: Column) -> tuple[Column, Column]:
    """Two tables' ids in one type: one table's may all be whole numbers while the other's are not."""
    return (left, right) if left.dtype == right.dtype else (left.astype("str"), right.astype("str"))


def _whole_or_text(ids: Texts) -> Texts:
    """As integers, if that loses no id's spelling."""
    if not fits(ids[:100], r"-?\d+(\.0)?").all():
        return ids
    # pandas saves whole numbers as "12.0" once their column has had a gap.
    digits = pc.utf8_slice_codeunits(ids, 0, -2) if pc.all(pc.ends_with(ids, ".0")).as_py() else ids
    try:
        whole = digits.cast(pa.int64())
    except pa.ArrowInvalid:
        return ids
    return whole if pc.all(pc.equal(whole.cast(digits.type), digits), min_count=0).as_py() else ids


def _has_iso_dates(saved: Column) -> bool:
    return bool(fits(Cells.of(saved).texts, r"\d{4}-\d\d-\d\d.*").any())


def _finite(numbers: Floats, name: str) -> Column:
    endless = np.isinf(numbers)
    return pd.Series(np.where(endless, np.nan, numbers) if endless.any() else numbers, name=name, copy=False)


def _as_column(moments: Moments, name: str) -> Column:
    return pd.Series(moments.days.astype("datetime64[s]"), name=name, copy=False)


def _worth_trying(read: Callable[[Cells], Column], cells: Cells) -> bool:
    """Spares millions of names or ids from being tried as numbers and as dates."""
    if len(cells.texts) > SAMPLE_TEXTS:
        try:
            read(Cells(cells.texts[:SAMPLE_TEXTS], np.arange(SAMPLE_TEXTS)))
        except Unreadable as error:
            return isinstance(error, Ambiguous) or not error.rows.all()
    return True


def _are_strays(rows: Mask, cells: Cells) -> bool:
    """Whether these rows are a few slips among many numbers or dates, which as labels would lose their order."""
    if len(cells.texts) <= MANY_VALUES or rows.all():
        return False
    filled = ~cells.spread(fits(cells.texts, ""))
    few = rows.sum() <= max(1, STRAY_TEXT_SHARE * filled.sum())
    return bool(few and len(pd.unique(cells.codes[filled & ~rows])) >= MANY_VALUES)


def _passages(value: object) -> list[Any]:
    if isinstance(value, list | tuple | np.ndarray):
        items = value.tolist() if isinstance(value, np.ndarray) else list(value)
        return [
            "" if item is None else item if isinstance(item, str | int | float) else cell_text(item) for item in items
        ]
    text = cell_text(value).strip()
    if text.startswith("["):
        try:
            return _passages(json.loads(text))
        except ValueError, RecursionError:
            pass
    return [text] if text else []
