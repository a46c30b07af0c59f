"""What every kind of source gives: its column names at once, and the columns asked for on demand."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from timecut.arrays import Ints
from timecut.errors import InputError, TimecutError
from timecut.reading.cells import Column, cell_text

LABELS = pa.dictionary(pa.int32(), pa.string())
"""How texts are read, so that each distinct one is held and parsed once."""
Opener = Callable[[], Any]
"""Opens a file from its start, as an Arrow stream of decompressed bytes."""


class Unreachable(TimecutError):
    """A database or object store did not answer. Unlike bad input, this may pass on a retry."""


def no_access(name: str, cause: str) -> TimecutError:
    """Being turned away is bad input, which no retry mends. Drivers say so only in words."""
    if re.search(r"(?i)authentication failed|access.denied|login failed|no password|does not exist", cause):
        return InputError(f"{name}: {cause}. Check the address and the credentials.")
    return Unreachable(f"{name}: {cause}. Check the address, and that the server is up.")


@dataclass(frozen=True)
class Saved:
    names: list[str]
    read: Callable[[Sequence[int], Collection[int]], tuple[list[Column], Ints]]
    """From the positions of the columns to read, and of those that keep their spelling, to columns and lines."""
    line_word: str = "row"
    """What messages call a place in it."""
    usual_decimal: str | None = "."
    advice: str = ""
    """What to try when a column is not among `names`."""


def side_by_side[Answer](work: Callable[[Any], Answer], columns: Iterable[Any]) -> list[Answer]:
    """Work that releases the GIL, on a few columns at a time: each is held twice for as long as it takes."""
    with ThreadPoolExecutor(min(pa.cpu_count(), 4)) as threads:
        return list(threads.map(work, columns))


def numbered(rows: int, first: int = 1) -> Ints:
    return np.arange(first, first + rows, dtype=np.int64)


def line_ends(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def count_lines(opener: Opener) -> int:
    lines, last = 0, b"\n"
    with opener() as file:
        while block := file.read(1 << 18):
            lines, last = lines + line_ends(block), block
    return lines + (not last.endswith(b"\n"))


def collect(rows: Iterable[Iterable[Any]], width: int) -> tuple[list[Column], Ints]:
    """Columns and lines from rows of a line and `width` values. Only one batch is ever held as Python objects."""
    chunks: list[list[Any]] = [[] for _ in range(width)]
    lines, rows = [numbered(0)], iter(rows)
    # One flat list, since a list of rows would keep the garbage collector busy.
    while cells := list(chain.from_iterable(islice(rows, 10_000))):
        lines.append(np.array(cells[:: width + 1], np.int64))
        for at, parts in enumerate(chunks, 1):
            parts.append(_chunk(cells[at :: width + 1]))
    return to_columns([_joined(chunks.pop(0)) for _ in range(width)]), np.concatenate(lines)


def _chunk(values: Sequence[Any]) -> Any:
    kinds = set(map(type, values)) - {type(None)}
    # Arrow would move the times of several zones into one, and so change their days.
    if kinds in ({str}, {float}, {int}, {int, float}, {bool}, {date}, set()):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values, pa.large_string() if kinds == {str} else None)
    return _as_texts(values)


def _as_texts(values: Iterable[Any]) -> Any:
    return pa.array([cell_text(value).encode(errors="replace") for value in values], pa.large_string())


def _joined(parts: list[Any]) -> Any:
    kinds = {part.type for part in parts} - {pa.null()}
    if len(kinds) > 1:
        parts, kinds = [_as_texts(part.to_pylist()) for part in parts], {pa.large_string()}
    kind = kinds.pop() if kinds else pa.large_string()
    return pa.chunked_array([part.cast(kind) for part in parts], kind)


def leaves(fields: Iterable[Any], above: tuple[str, ...] = ()) -> dict[tuple[str, ...], Any]:
    """The path and type of each Arrow field, with those of a struct in place of the struct."""
    found: dict[tuple[str, ...], Any] = {}
    for field in fields:
        path = (*above, field.name)
        found |= leaves(field.type, path) if pa.types.is_struct(field.type) else {path: field.type}
    return found


def to_columns(arrays: list[Any]) -> list[Column]:
    """Arrow columns as pandas ones. It empties `arrays` as it goes, so that only one is ever held twice."""
    return [_to_column(arrays.pop(0)) for _ in range(len(arrays))]


def _to_column(array: Any) -> Column:
    if pa.types.is_nested(array.type):
        return pd.Series(pd.arrays.ArrowExtensionArray(array))
    if pa.types.is_decimal(array.type):
        # By way of text, the only cast that gives the float that the same digits in a CSV file would.
        array = array.cast(pa.string()).cast(pa.float64()) if array.type.scale else array.cast(pa.string())
    # Whole numbers with gaps would become floats, and long ids would lose their last digits.
    gapped = {array.type: pd.Int64Dtype()}.get if array.type == pa.int64() and array.null_count else None
    column: Column = array.to_pandas(date_as_object=False, types_mapper=gapped)
    return column
