"""A column as its distinct texts, so that each is parsed once, and as labels."""

import json
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from timecut.arrays import Mask

type Column = pd.Series[Any]
type Texts = Any
"""An Arrow array of strings."""

MAX_LABEL_LENGTH = 10_000
NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n", "-", "\u2013", "\u2014", ".", "?")
"""What stands for a gap among numbers, dates or flags. Among labels, only an empty cell does."""


class Unreadable(Exception):
    """Some rows' values cannot be read. `Table` adds the place and the first such value."""

    def __init__(self, rows: Mask, problem: str) -> None:
        self.rows, self.problem = rows, problem


class Ambiguous(Unreadable):
    """The values are of the kind asked for, but can be read in two ways."""


@dataclass(frozen=True)
class Cells:
    texts: Texts
    """Trimmed, and never null. The last is the empty text."""
    codes: NDArray[np.integer[Any]]
    """Each row's position in `texts`; -1, the last, for a null."""

    @classmethod
    def of(cls, column: Column) -> Cells:
        if isinstance(column.dtype, pd.CategoricalDtype):
            values, codes = pd.Series(column.cat.categories), column.cat.codes.to_numpy()
        else:
            codes, distinct = pd.factorize(column if _hashable(column) else column.astype(object).map(cell_text))
            values = pd.Series(distinct)
        return cls(pa.concat_arrays([texts_of(values), pa.array([""], pa.large_string())]), codes)

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value for each text to a value for each row."""
        return np.asarray(values[self.codes])

    def refuse(self, texts: Mask, problem: str, kind: type[Unreadable] = Unreadable) -> None:
        """Raise if any row holds one of these texts."""
        if texts.any() and (rows := self.spread(texts)).any():
            raise kind(rows, problem)


def _hashable(column: Column) -> bool:
    if isinstance(column.dtype, pd.ArrowDtype):
        return not pa.types.is_nested(column.dtype.pyarrow_dtype)
    return column.dtype != object or pd.api.types.infer_dtype(column) in ("string", "date", "boolean", "empty")


def cell_text(value: object) -> str:
    """A value as a CSV file would hold it, so that it reads alike from every kind of source."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple | dict | np.ndarray):
        return json.dumps(value.tolist() if isinstance(value, np.ndarray) else value, default=str, ensure_ascii=False)
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def texts_of(column: Column) -> Texts:
    """Every value as trimmed text; empty where there is none."""
    kind = column.dtype.kind
    if kind == "f" and ((column % 1 == 0) & (column.abs() < 2**53)).all():
        column, kind = column.astype("Int64"), "i"
    if kind == "M" and column.dt.tz is None:
        texts = pc.replace_substring_regex(pa.array(column).cast(pa.large_string()), r"( 00:00:00)?(\.0+)?$", "")
    elif kind in "iu" or pd.api.types.infer_dtype(column) == "string":
        texts = pa.array(column, from_pandas=True).cast(pa.large_string())
    else:
        texts = pa.array([cell_text(value) for value in column.tolist()], pa.large_string())
    texts = pc.utf8_trim(texts.fill_null(""), " \t\r\n\0\xa0\u202f\u200b\u3000\ufeff")
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def mask(flags: Any) -> Mask:
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False), bool)


def fits(texts: Texts, pattern: str) -> Mask:
    return mask(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def gaps(texts: Texts) -> Mask:
    return mask(pc.is_in(pc.ascii_lower(texts), pa.array(NO_VALUE, texts.type)))


def plain(texts: Texts) -> Texts:
    """With full-width forms, no-break spaces and a word processor's dashes and quotes as a keyboard types them."""
    if pc.all(pc.string_is_ascii(texts)).as_py():
        return texts
    texts = pc.utf8_normalize(texts, "NFKC")
    for fancy, typed in (("[\u2010-\u2015\u2212]", "-"), ("[\u2018\u2019]", "'"), ("[\u201c\u201d]", '"')):
        texts = pc.replace_substring_regex(texts, fancy, typed)
    return texts


def _single_spaced(texts: Texts) -> Texts:
    return pc.replace_substring_regex(texts, r"[\s\p{Z}]{2,}|[\t\r\n\xa0]", " ")


def label_keys(texts: Texts) -> Texts:
    """Equal for spellings of one label."""
    return pc.replace_substring_regex(pc.utf8_lower(_single_spaced(plain(texts))), r"(\pL)\.$", r"\1")


def parse_labels(cells: Cells) -> Column:
    """Sorted categories, each in its commonest spelling."""
    texts = cells.texts
    cells.refuse(
        mask(pc.greater(pc.utf8_length(texts), MAX_LABEL_LENGTH)),
        f"is over the limit of {MAX_LABEL_LENGTH:,} characters for a label. Shorten it, or leave the column out.",
    )
    empty = gaps(texts)
    if (empty | fits(texts, r"-?\d+(\.\d+)?")).all() and not empty.all():
        texts = pc.replace_substring_regex(texts, r"\.0+$", "")
    else:
        empty = fits(texts, "")
    counts = np.bincount(cells.codes.astype(np.intp) + 1, minlength=len(texts) + 1)[1:]
    used = np.flatnonzero((counts > 0) & ~empty)
    spelled = _single_spaced(pc.utf8_normalize(texts.take(used), "NFC"))
    ranked = pa.table({"key": label_keys(spelled), "count": -counts[used], "text": spelled, "at": used})
    ranked = ranked.sort_by([(name, "ascending") for name in ("key", "count", "text")])
    label = ranked["key"].combine_chunks().dictionary_encode().indices.to_numpy()
    codes = np.full(len(texts), -1, np.min_scalar_type(-len(texts) - 1))
    codes[ranked["at"].to_numpy()] = label
    categories = pd.Index(ranked["text"].filter(np.diff(label, prepend=-1) > 0).to_pandas(), dtype="str").rename(None)
    return pd.Series(pd.Categorical.from_codes(cells.spread(codes), categories, validate=False), copy=False)
