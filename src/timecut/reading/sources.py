"""From a path, an address or a DataFrame to a `Table`."""

import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from lzma import LZMAError, decompress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import fs

from timecut.arrays import Ints
from timecut.errors import InputError
from timecut.reading.cells import Column
from timecut.reading.delimited import open_delimited
from timecut.reading.format import Format
from timecut.reading.json_lines import open_json_lines
from timecut.reading.names import Names
from timecut.reading.parquet import open_parquet
from timecut.reading.saved import Opener, Saved, no_access, numbered, to_columns
from timecut.reading.table import Table
from timecut.reading.workbooks import WORKBOOKS, open_workbook
from timecut.secrets import conceal, expand, redact
lazy from timecut.reading.database import open_database

type Source = str | Path | pd.DataFrame

FILE_SCHEMES = ("file", "s3", "gs", "gcs", "abfs", "abfss", "hdfs")
"""Those that Arrow opens by itself. Any other address, unless it starts with "fsspec+", is a database's."""
_CODECS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd", "lz4": "lz4"}


@dataclass(frozen=True)
class Opened:
    """A source whose column names are known. Opening a workbook, a pipe or a remote file takes in all of it."""

    name: str
    """For messages. It holds no secret."""
    saved: Saved
    format: Format
    given: str = ""
    """The path or address, as it was written."""

    @property
    def names(self) -> list[str]:
        return self.saved.names

    def read(
        self, columns: Sequence[str] | None = None, *, text: Collection[str] = (), optional: Collection[str] = ()
    ) -> Table:
        """Read `columns` (None: all), matched to the header whatever the case and spacing, and named as asked.

        Those in `text` keep their spelling, and those in `optional` may be absent.
        """
        names = Names(self.names, self.name)
        found = {
            column: names.position(column, self.saved.advice)
            for column in dict.fromkeys(self.names if columns is None else columns)
            if column not in optional or names.find(column) is not None
        }
        positions = sorted(set(found.values()))
        spelled = {at for column in (*text, *self.format.categories) if (at := names.find(column)) is not None}
        with _explained(self.given, self.name):
            read, lines = self.saved.read(positions, spelled)
        by_position = dict(zip(positions, read, strict=True))
        frame = pd.DataFrame(
            {column: by_position[at] for column, at in found.items()}, pd.RangeIndex(len(lines)), copy=False
        )
        return Table(self.name, frame, lines, self.format, self.saved.line_word, self.saved.usual_decimal)


def open_source(source: Source, format: Format | None = None) -> Opened:
    format = format or Format()
    if isinstance(source, pd.DataFrame):
        return Opened("the DataFrame", _open_frame(source), format)
    given = str(source)
    name = redact(given) if "://" in given else Path(given).name or given
    scheme = _scheme(given)
    with _explained(given, name):
        if not scheme or scheme in FILE_SCHEMES or scheme.startswith("fsspec+"):
            return Opened(name, _open_file(expand(given), bool(scheme), name, format), format, given)

        return Opened(name, open_database(given, name, format.query), format, given)


def read_table(
    source: Source, columns: Sequence[str] | None = None, *, text: Collection[str] = (), format: Format | None = None
) -> Table:
    """For columns that can be named without seeing the header."""
    return open_source(source, format).read(columns, text=text)


def _scheme(given: str) -> str:
    return match[1].lower() if (match := re.match(r"([A-Za-z][\w+]*)://", expand(given))) else ""


@contextmanager
def _explained(given: str, name: str) -> Iterator[None]:
    """The libraries' errors as ours, without any password."""
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{redact(given)}: there is no such file. Check the path.") from None
    except (OSError, EOFError, ValueError, ImportError, pa.ArrowException, BadZipFile, LZMAError, zlib.error) as error:
        cause = conceal(str(error), given).rstrip(". \n")
        if isinstance(error, OSError) and _scheme(given) not in ("", "file"):
            raise no_access(name, cause) from None
        raise InputError(
            f"{name}: cannot be read: {cause}. Check that it is whole, and what its suffix says."
        ) from None


def _open_frame(frame: pd.DataFrame) -> Saved:
    if any(name is not None and name not in frame for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)

    def read(positions: Sequence[int], text: Collection[int]) -> tuple[list[Column], Ints]:
        return [_ordinary(frame.iloc[:, at].reset_index(drop=True)) for at in positions], numbered(len(frame))

    return Saved([str(name) for name in frame], read)


def _ordinary(column: Column) -> Column:
    if isinstance(column.dtype, pd.SparseDtype):
        return pd.Series(np.asarray(column))
    return to_columns([pa.array(column)])[0] if isinstance(column.dtype, pd.ArrowDtype) else column


def _open_file(address: str, is_uri: bool, name: str, format: Format) -> Saved:
    sheet = format.sheet
    if named := re.fullmatch(rf"(?is)(.*(?:{'|'.join(WORKBOOKS)}))#(.+)", address):
        address, sheet = named.groups()
    if is_uri:
        filesystem, path = fs.FileSystem.from_uri(address)
    else:
        filesystem, path = fs.LocalFileSystem(), str(Path(address).expanduser().absolute())
    kind = filesystem.get_file_info(path).type
    if kind == fs.FileType.NotFound:
        raise FileNotFoundError
    if kind == fs.FileType.Directory or path.lower().endswith((".parquet", ".pq", ".parq")):
        return open_parquet(filesystem, path, name)
    opener, path = _opener(filesystem, path, name)
    if path.lower().endswith(WORKBOOKS):
        return open_workbook(opener, path, name, sheet, format)
    if path.lower().endswith((".jsonl", ".ndjson", ".json")):
        return open_json_lines(opener, name, format.encoding)
    return open_delimited(opener, name, format)


def _opener(filesystem: Any, path: str, name: str) -> tuple[Opener, str]:
    """An opener for the decompressed bytes, and the name of the file that they make."""
    stem, _, suffix = path.lower().rpartition(".")
    content: Any = path
    if not isinstance(filesystem, fs.LocalFileSystem) or suffix in ("zip", "xz"):
        # A file is passed over more than once, and should cross the network only once.
        with filesystem.open_input_stream(path, compression=None) as file:
            content = file.read_buffer()
    elif not Path(path).is_file():
        content = pa.py_buffer(Path(path).read_bytes())  # A pipe can be read only once.
    if suffix == "xz":
        content, path = pa.py_buffer(decompress(content)), stem
    elif suffix == "zip":
        with ZipFile(pa.BufferReader(content)) as archive:
            files = [member for member in archive.namelist() if not re.search(r"/$|^__MACOSX/", member)]
            if len(files) != 1:
                raise InputError(f"{name}: the archive holds {len(files)} files. Unpack it, and give the path of one.")
            try:
                content, path = pa.py_buffer(archive.read(files[0])), files[0]
            except RuntimeError:
                raise InputError(f"{name}: the archive has a password or an unusual compression. Unpack it.") from None
    codec = _CODECS.get(suffix)
    return lambda: pa.input_stream(content, compression=codec), stem if codec else path
