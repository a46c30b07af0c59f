"""CSV and its kin. Arrow reads a regular file; the csv module reads an irregular one, and says what is wrong where."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa

from timecut.arrays import Ints
from timecut.errors import InputError
from timecut.reading.blocks import GAPS, Irregular, Layout, read_blocks
from timecut.reading.cells import Column
from timecut.reading.format import Format
from timecut.reading.margins import header_names, header_row, without_total
from timecut.reading.numbers import usual_decimal
from timecut.reading.saved import LABELS, Opener, Saved, collect

MAX_LINE_LENGTH = 16_000_000
SEPARATORS = "\t;|,"
"""In the order that settles a tie: a comma is the likeliest to be part of a value."""
_SAMPLE_LINES = 300
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?", re.ASCII)


def open_delimited(opener: Opener, name: str, format: Format) -> Saved:
    sample = list(islice(text_lines(opener, name, format.encoding), (format.header_line or 0) + _SAMPLE_LINES))
    hint = re.fullmatch(r'"?sep=([\t;|,])"?\s*', sample[0]) if sample else None
    skipped = format.header_line - 1 if format.header_line else int(bool(hint))
    sample = sample[skipped:]
    separator = format.separator or (hint[1] if hint else _separator(sample))
    records = list(_records(sample, name, separator, strict=False))
    at = 0 if format.header_line else header_row([cells for _, _, cells in records[:60]])
    if not records or not (names := header_names(records[at][2])):
        raise InputError(
            f"{name}: the file is empty{' from header_line on' if format.header_line else ''}. Export it again."
        )
    first, last, cells = records[at]
    rows = [row for _, _, row in records[at + 1 :]]
    usual = usual_decimal((cell for row in rows for cell in row if len(cell) < 40), separator)
    date_formats = format.date_format.values() if isinstance(format.date_format, dict) else [format.date_format or ""]
    # As floats, the date 01022020 would lose its first digit, and the month 2020.10 its last.
    floats = (format.decimal or usual) == "." and not any(re.fullmatch(r"(%\w\.?)+", each) for each in date_formats)
    file = _File(opener, name, format.encoding, Layout(separator, skipped + last, len(cells)), len(names), rows, floats)
    advice = f" They were read from line {skipped + first}; if that is wrong, set the key header_line or separator."
    return Saved(names, file.read, "line", usual, advice)


def text_lines(opener: Opener, name: str, encoding: str) -> Iterator[str]:
    """A text file's lines, with their ends."""
    try:
        with io.TextIOWrapper(opener(), "utf-8-sig" if is_utf8(encoding) else encoding, newline="") as file:
            line = file.readline(MAX_LINE_LENGTH)
            if "\0" in line:
                raise UnicodeError
            while line:
                if len(line) == MAX_LINE_LENGTH:
                    raise InputError(f"{name}: a line is over the limit of {MAX_LINE_LENGTH:,} characters. Shorten it.")
                yield line
                line = file.readline(MAX_LINE_LENGTH)
    except UnicodeError:
        with io.TextIOWrapper(opener(), "utf-8", errors="replace") as file:
            line_number = next((at for at, line in enumerate(file, 1) if "\ufffd" in line), 1)
        raise InputError(
            f"{name}, line {line_number if is_utf8(encoding) else 1}: this is not {encoding} text. Save the file as "
            'UTF-8, or set the key encoding, such as "cp1252" or "utf-16". Parquet, Excel and compressed '
            "files need their usual suffix."
        ) from None


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def _records(
    lines: Iterable[str], name: str, separator: str, *, strict: bool, skipped: int = 0
) -> Iterator[tuple[int, int, list[str]]]:
    """Each record's first line, last line and cells."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    last = skipped
    try:
        for cells in reader:
            first, last = last + 1, skipped + reader.line_num
            yield first, last, cells
    except csv.Error:
        raise InputError(
            f'{name}, line {last + 1}: a quoted value does not end where its cell does. Close it, and write a " '
            'inside it as "".'
        ) from None


def _separator(sample: Sequence[str]) -> str:
    """The one that gives the most rows of one width. `csv.Sniffer` is misled by titles and decimal commas."""

    def regular_rows(separator: str) -> int:
        rows = (cells for _, _, cells in _records(sample[:60], "", separator, strict=False))
        widths = Counter(len(cells) for cells in rows if "".join(cells).strip())
        regular = max((count for width, count in widths.items() if width > 1), default=0)
        return regular if 4 * regular >= widths.total() else 0

    best = max(SEPARATORS, key=regular_rows)
    return best if regular_rows(best) else ","


@dataclass(frozen=True)
class _File:
    opener: Opener
    name: str
    encoding: str
    layout: Layout
    named: int
    """The header's cells up to the last that has a name."""
    sample: list[list[str]]
    floats: bool
    """Whether what looks like a plain number can be read as one at once."""

    def read(self, positions: Sequence[int], text: Collection[int]) -> tuple[list[Column], Ints]:
        if is_utf8(self.encoding):
            types = {at: pa.large_string() if at in text else self._type(at) for at in positions}
            with suppress(Irregular):
                return read_blocks(self.opener, self.layout, types)
        rows = without_total(self._rows())
        return collect(([line, *(cells[at] for at in positions)] for line, cells in rows), len(positions))

    def _type(self, at: int) -> Any:
        """Going by the first rows: numbers, texts that repeat or are as short as a date, or other texts."""
        values = {row[at] for row in self.sample if at < len(row)}.difference(GAPS)
        if values and all(map(_PLAIN_NUMBER.fullmatch, values)) and self.floats:
            return pa.float64()
        repeats = len(values) < 0.9 * len(self.sample) or max(map(len, values), default=0) <= len("2020-01-31")
        return LABELS if repeats else pa.large_string()

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        separator, skipped = self.layout.separator, self.layout.skipped
        lines = islice(text_lines(self.opener, self.name, self.encoding), skipped, None)
        for line, _, cells in _records(lines, self.name, separator, strict=True, skipped=skipped):
            if not "".join(cells).strip(" \t\x1a") or (len(cells) < self.named and cells[0].startswith(("#", "```"))):
                continue
            if len(cells) < self.named or "".join(cells[self.layout.width :]).strip():
                raise InputError(
                    f"{self.name}, line {line}: {len(cells)} {'cell' if len(cells) == 1 else 'cells'} where the header "
                    f"has {self.named}, in {separator.join(cells)[:60]!r}. Complete or remove the line, and put "
                    f"any value that holds {separator!r} in quotes."
                )
            yield line, cells
