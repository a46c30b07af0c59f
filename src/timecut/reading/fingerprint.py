"""The hash by which `verify` knows a run's data again.

It is of the columns as they were read, so the types that a reader gives them are part of the stored format.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from timecut.reading.cells import Cells, Column, texts_of
from timecut.reading.saved import side_by_side


def hash_of(frame: pd.DataFrame) -> str:
    columns = [(name, frame[name]) for name in sorted(frame.columns)]
    return hashlib.sha256(b"".join(side_by_side(lambda column: _hash(*column), columns))).hexdigest()


def _hash(name: str, column: Column) -> bytes:
    digest = hashlib.sha256(f"{name!r} {len(column)}".encode())
    for part in _content(column):
        digest.update(part)
    return digest.digest()


def _content(column: Column) -> Iterator[Any]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        yield from _content(pd.Series(column.cat.categories))
        yield from _content(column.cat.codes)
    elif isinstance(column.dtype, np.dtype) and column.dtype != object:
        yield np.ascontiguousarray(column.to_numpy()).view(np.uint8)
    elif column.dtype.kind == "M":
        yield str(column.dtype).encode()
        yield from _content(column.dt.tz_convert(None))
    elif column.dtype.kind in "fb":
        yield column.to_numpy(np.float64, na_value=np.nan)
    elif column.dtype == object:
        cells = Cells.of(column)
        yield from _content(cells.texts.to_pandas())
        yield cells.codes
    else:
        for start in range(0, len(column), 1_000_000):
            texts = texts_of(column.iloc[start : start + 1_000_000])
            lengths = pc.binary_length(texts).to_numpy()
            yield lengths
            yield memoryview(texts.buffers()[2] or b"")[: lengths.sum()]
