"""The fast way through a regular CSV file: Arrow parses blocks of it side by side.

Given the whole file, Arrow takes twice the time and memory, and does not say which line a row was on.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from timecut.arrays import Ints, Mask
from timecut.reading.cells import Column, mask
from timecut.reading.margins import says_total
from timecut.reading.saved import LABELS, Opener, count_lines, line_ends, numbered, to_columns

GAPS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null")
BLOCK_BYTES = 1 << 21
MAX_QUOTED_LINES = 10_000


class Irregular(Exception):
    """The file has a short or long row, a row of totals or the like, and must be read row by row."""


@dataclass(frozen=True)
class Layout:
    separator: str
    skipped: int
    """The lines up to the end of the header."""
    width: int


def read_blocks(opener: Opener, layout: Layout, types: dict[int, Any], retries: int = 2) -> tuple[list[Column], Ints]:
    """The columns at the positions in `types`, and their lines. One typed float64 that holds a text is read as text."""
    try:
        return _read(opener, layout, types)
    except pa.ArrowInvalid as error:
        failed = re.search(r"column #(\d+).*conversion error to double", str(error))
        if not failed:
            raise Irregular from None
        # If this keeps happening, stop guessing at types.
        texts = [int(failed[1])] if retries else [at for at, kind in types.items() if kind == pa.float64()]
    return read_blocks(opener, layout, types | dict.fromkeys(texts, LABELS), retries - 1)


def _read(opener: Opener, layout: Layout, types: dict[int, Any]) -> tuple[list[Column], Ints]:
    most = max(count_lines(opener) - layout.skipped, 0)
    # Numbers go straight to where they will stay, so that none is held twice.
    numbers = {at: np.empty(most) for at, kind in types.items() if kind == pa.float64()}
    texts: dict[int, list[Any]] = {at: [] for at in types if at not in numbers}
    filled, rows = [np.zeros(0, bool)], 0
    for batch, kept in _in_parallel(lambda block: _parse(block, layout, types), _blocks(opener, layout)):
        if rows + len(batch) > most:
            raise Irregular  # The file is growing.
        for at, column in numbers.items():
            column[rows : rows + len(batch)] = batch[str(at)].to_numpy()
        for at, chunks in texts.items():
            chunks.extend(batch[str(at)].chunks)
        filled.append(kept)
        rows += len(batch)
    arrays = [
        pa.array(numbers[at][:rows]) if at in numbers else pa.chunked_array(texts.pop(at), types[at]) for at in types
    ]
    kept = np.concatenate(filled)
    lines = numbered(len(kept), layout.skipped + 1)
    return to_columns(arrays), lines if kept.all() else lines[kept]


def _blocks(opener: Opener, layout: Layout) -> Iterator[bytes]:
    """Whole lines, and then an empty one, which is swallowed only if the block ends inside quotes."""
    with io.BufferedReader(opener()) as file:
        if any(re.search(rb"\r[^\n]", file.readline()) for _ in range(layout.skipped)):
            raise Irregular
        while start := file.read(BLOCK_BYTES):
            parts = [start, file.readline()]
            quotes = sum(map(_quotes, parts))
            # An odd count may also be a stray inch mark, so the search for a closing quote is short.
            while quotes % 2 and len(parts) < MAX_QUOTED_LINES and (line := file.readline()):
                parts.append(line)
                quotes += _quotes(line)
            if not file.peek(1):
                parts = [b"".join(parts).removesuffix(b"\n"), b"\n"]
                if _ends_with_total(parts[0], layout.separator):
                    raise Irregular
            yield b"".join([*parts, b"\n"])


def _quotes(part: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(part, np.uint8) == ord('"'))) if b'"' in part else 0


def _ends_with_total(block: bytes, separator: str) -> bool:
    last = block.rstrip(f' \t\r\n"{separator}'.encode()).rpartition(b"\n")[2]
    return says_total(last.decode(errors="replace").replace('"', "").split(separator))


def _in_parallel(parse: Callable[[bytes], tuple[Any, Mask]], blocks: Iterator[bytes]) -> Iterator[tuple[Any, Mask]]:
    """In order, and only a few blocks ahead; `Executor.map` would take in the whole file."""
    workers = min(pa.cpu_count(), 8)
    waiting: deque[Future[tuple[Any, Mask]]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for block in blocks:
            waiting.append(pool.submit(parse, block))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _parse(block: bytes, layout: Layout, types: dict[int, Any]) -> tuple[Any, Mask]:
    """The block's rows, and which of its lines they are on."""
    wanted = {str(at): kind for at, kind in (types or {0: LABELS}).items()}
    batch = arrow_csv.read_csv(
        pa.BufferReader(block),
        arrow_csv.ReadOptions(
            column_names=list(map(str, range(layout.width))), use_threads=False, block_size=len(block) + 1
        ),
        arrow_csv.ParseOptions(delimiter=layout.separator, newlines_in_values=True, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(column_types=wanted, include_columns=list(wanted), null_values=GAPS),
    )
    lines = line_ends(block)
    starts = numbered(lines, 0) if len(batch) == lines else _row_starts(block, layout.separator)
    if len(batch) != len(starts) or any(map(_keeps_quotes, batch.columns)):
        raise Irregular
    batch, starts = batch[:-1], starts[:-1]
    filled = ~_blank(batch, starts, block, layout.separator)
    kept = np.zeros(lines - 1, bool)
    kept[starts[filled]] = True
    return batch if filled.all() else batch.filter(filled), kept


def _row_starts(block: bytes, separator: str) -> Ints:
    """Each row's line, where values hold line breaks. Arrow alone would let a stray quote swallow rows."""
    reader = csv.reader(io.StringIO(block.decode(errors="replace"), newline="\n"), delimiter=separator, strict=True)
    try:
        return np.array([0, *(reader.line_num for _ in reader)][:-1], np.int64)
    except csv.Error:
        raise Irregular from None


def _keeps_quotes(column: Any) -> bool:
    """Arrow does not take `a, "b"` for a quoted value."""
    if column.type == pa.float64():
        return False
    texts = (chunk.dictionary if column.type == LABELS else chunk for chunk in column.chunks)
    return any(pc.any(pc.starts_with(chunk, ' "')).as_py() for chunk in texts)


def _blank(batch: Any, starts: Ints, block: bytes, separator: str) -> Mask:
    """Rows that are empty in every column of the file, not only in those that were read."""
    empty = np.ones(len(batch), bool)
    for column in sorted(batch.columns, key=lambda column: column.type != pa.float64()):
        if column.type == pa.float64():
            empty &= mask(column.is_null())
        else:
            empty &= mask(pc.equal(pc.utf8_trim_whitespace(column.cast(pa.large_string())), ""))
        if not empty.any():
            return empty
    lines, filler = block.split(b"\n"), f' \t\r"{separator}'.encode()
    empty[empty] = [not lines[line].strip(filler) for line in starts[empty]]
    return empty
