"""A listing's cells as text for the page, and as plain numbers for a CSV file."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from timecut.exhibits import Cell, Listing
from timecut.metrics.estimate import Estimate
from timecut.wording import clipped, counted, interval, number

MAX_CELL, MAX_PROSE = 200, 700
MAX_COLUMNS = 14
_UNDER_THE_FIRST = ("Meaning", "Opened")
_SHORT_NOTE = 12


class Entry(NamedTuple):
    text: str
    beside: str = ""
    reason: str = ""
    """Why there is no value or no interval. It becomes a footnote."""


class Row(NamedTuple):
    cells: tuple[Entry, ...]
    note: str


@dataclass(frozen=True)
class Grid:
    columns: tuple[str, ...]
    numeric: tuple[bool, ...]
    rows: tuple[Row, ...]
    left_out: str

    @cached_property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(cell.reason for row in self.rows for cell in row.cells if cell.reason))

    @property
    def wide(self) -> bool:
        """Too wide to stand beside a chart."""
        columns = zip(*(row.cells for row in self.rows), strict=True)
        return sum(max(max(len(cell.text), 0.8 * len(cell.beside), 6) + 2 for cell in cells) for cells in columns) > 47


def grid_of(listing: Listing, most: int) -> Grid:
    """The first rows, which are the most telling. Meanings, dates and notes are set small, with a row's first cell."""
    rows, names = listing.rows[:most], listing.columns
    small = [at for at, name in enumerate(names) if at and name in _UNDER_THE_FIRST]
    notes = [at for at, name in enumerate(names) if at and name == "Note"]
    every = [at for at in range(len(names)) if at not in small + notes]
    shown = [at for at in every if any(row[at] not in ("", None) for row in rows)][:MAX_COLUMNS] or [0]
    numeric = tuple(any(not isinstance(row[at], str | None) for row in rows) for at in shown)

    def row_of(row: tuple[Cell, ...]) -> Row:
        first, *rest = (
            entry(row[at], share=names[at] in listing.shares or row[0] in listing.shares)
            if figure or row[at]
            else Entry("")
            for at, figure in zip(shown, numeric, strict=True)
        )
        note = clipped("".join(str(row[at] or "") for at in notes), MAX_CELL)
        short = len(note) <= _SHORT_NOTE
        under = [first.beside, *(clipped(str(row[at] or ""), MAX_CELL) for at in small), note * short]
        return Row(
            (Entry(clipped(first.text, MAX_CELL), "; ".join(filter(None, under)), first.reason), *rest),
            "" if short else note,
        )

    more = {"more row": len(listing.rows) - len(rows), "more column": max(len(every) - MAX_COLUMNS, 0)}
    return Grid(
        tuple(clipped(names[at], MAX_CELL) for at in shown),
        numeric,
        tuple(map(row_of, rows)),
        " and ".join(counted(count, what) for what, count in more.items() if count),
    )


def entry(cell: Cell, *, share: bool = False) -> Entry:
    if isinstance(cell, str):
        return Entry(clipped(cell, MAX_PROSE))
    if isinstance(cell, Estimate):
        return Entry(number(cell.value, share=share), interval(cell, share=share), clipped(cell.reason or "", MAX_CELL))
    return Entry(number(cell, share=share and not isinstance(cell, int)))


def frame_of(listing: Listing) -> pd.DataFrame:
    """Every row. A column of estimates becomes three: the value and the ends of its interval."""
    names: list[str] = []
    columns: list[list[Cell]] = []
    for at, name in enumerate(listing.columns):
        cells = [row[at] for row in listing.rows]
        names.append(name)
        columns.append([cell.value if isinstance(cell, Estimate) else cell for cell in cells])
        for edge in ("low", "high") if any(isinstance(cell, Estimate) for cell in cells) else ():
            names.append(f"{name}, {edge}")
            columns.append([getattr(cell, edge, None) for cell in cells])
    rows = [[_short(cell) for cell in row] for row in zip(*columns, strict=True)]
    return pd.DataFrame(rows, columns=names)


def _short(cell: Cell) -> Cell:
    return float(f"{cell:.6g}") if isinstance(cell, float) else cell
