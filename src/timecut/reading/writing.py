"""Tables that we write: whole or not at all, and with no cell that a spreadsheet would run."""

from pathlib import Path
from uuid import uuid4

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from timecut.errors import InputError
from timecut.reading.cells import Column, Texts, cell_text, fits
from timecut.reading.numbers import PLAIN_NUMBER

_FORMULA = "(?s)([\t\r]|[\\s\\pZ]*[-=+@\uff0d\uff1d\uff0b\uff20]).*"


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write CSV or Parquet, by the suffix. In CSV, a text that starts like a formula gets a leading apostrophe."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"{path}: a table is written as CSV or Parquet. End the name with .csv or .parquet.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            if suffix == ".parquet":
                frame.to_parquet(file, index=False)
            else:
                # Every text is quoted, so no line end inside a value can start a new row.
                columns = [_cells(column) for _, column in frame.items()]
                csv.write_csv(pa.table(columns, _inert(list(frame)).to_pylist()), file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _cells(column: Column) -> pa.Array:
    if column.dtype.kind == "M" and column.dt.normalize().equals(column):
        return pa.array(column).cast(pa.date32())
    if column.dtype.kind in "fiubM":
        return pa.array(column)
    codes, values = pd.factorize(column.map(cell_text, na_action="ignore") if column.dtype == object else column)
    return _inert([*values.tolist(), ""]).take(codes % (len(values) + 1))


def _inert(values: list[object]) -> Texts:
    texts = pa.array(list(map(cell_text, values)), pa.large_string())
    runs = fits(texts, _FORMULA) & ~fits(texts, PLAIN_NUMBER)
    return pc.if_else(runs, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
