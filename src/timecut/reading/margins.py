"""What people put around a table: titles and notes above the row of names, and a row of totals below."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

_TOTAL = re.compile(r"\s*((grand )?totals?|sum|average):?\s*", re.IGNORECASE)
_FIGURE = re.compile(r"\s*[-+$€£(]*\d[\d\s.,:/%)TZ+-]*")


def header_row(rows: Sequence[Sequence[str]]) -> int:
    """The position of the row of names among a sheet's first rows, below any title, notes or group names."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    counts = sorted(len(cells) for cells in filled if cells)
    if not counts:
        return 0
    # Not the widest row: one with a stray separator must not pass for the header.
    width = counts[len(counts) * 3 // 4]
    figures = [any(_FIGURE.fullmatch(cell) for cell in cells) for cells in filled]
    for at, cells in enumerate(filled):
        if not cells or (rows[at][0].startswith("#") and len(rows[at]) < width):
            continue
        unnamed_index = len(cells) > 1 and not rows[at][0].strip()
        data_follows = not figures[at] and any(figures[at + 1 : at + 2])
        if len(set(cells)) + unnamed_index >= width or (data_follows and 2 * len(cells) > width):
            return at
    return next(at for at, cells in enumerate(filled) if cells)


def says_total(cells: Iterable[str]) -> bool:
    return bool(_TOTAL.fullmatch(next((cell for cell in cells if cell.strip()), "")))


def without_total(rows: Iterable[tuple[int, Sequence[Any]]]) -> Iterator[tuple[int, Sequence[Any]]]:
    """(line, cells) pairs, but not a last row of totals. Where several rows say "Total", it is a value like any."""
    held, totals, is_total = None, 0, False
    for row in rows:
        if held:
            yield held
        held, is_total = row, says_total(map(str, row[1]))
        totals += is_total
    if held and not (is_total and totals == 1):
        yield held


def header_names(cells: Sequence[str]) -> list[str]:
    """Trimmed names, without the empty ones that trailing separators leave. An unnamed column gets a number."""
    names = [" ".join(cell.replace("\ufeff", "").split()) for cell in cells]
    while names and not names[-1]:
        names.pop()
    return [name or f"column {at}" for at, name in enumerate(names, 1)]
