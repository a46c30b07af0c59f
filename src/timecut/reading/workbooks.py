"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Collection, Sequence
from io import BytesIO
from typing import Any

lazy from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from timecut.arrays import Ints
from timecut.errors import InputError, suggestion
from timecut.reading.cells import Column, cell_text
from timecut.reading.format import Format
from timecut.reading.margins import header_names, header_row, without_total
from timecut.reading.names import folded
from timecut.reading.numbers import usual_decimal
from timecut.reading.saved import Opener, Saved, collect

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def open_workbook(opener: Opener, path: str, name: str, sheet: str | None, format: Format) -> Saved:
    rows, header_line = _sheet_rows(opener, path, name, sheet), format.header_line
    at = header_line - 1 if header_line else header_row([[cell_text(cell) for cell in row] for row in rows[:60]])
    if at >= len(rows) or not (names := header_names([cell_text(cell) for cell in rows[at]])):
        raise InputError(f"{name}: the sheet has no row of column names. Check the keys sheet and header_line.")

    # A number that was typed as text may be in any country's style.
    usual = usual_decimal((cell for row in rows[at + 1 : at + 300] for cell in row if isinstance(cell, str)), ";")

    def read(positions: Sequence[int], text: Collection[int]) -> tuple[list[Column], Ints]:
        for position in positions if format.decimal != "." else ():
            _spell_numbers(rows[at + 1 :], position, format.decimal, usual)
        filled = (pair for pair in enumerate(rows[at + 1 :], at + 2) if any(str(cell).strip() for cell in pair[1]))
        picked = (
            [line, *(None if row[position] == "" else row[position] for position in positions)]
            for line, row in without_total(filled)
        )
        return collect(picked, len(positions))

    return Saved(
        names, read, "row", usual, f" They were read from row {at + 1}; if that is wrong, set the key header_line."
    )


def _spell_numbers(rows: list[list[Any]], at: int, decimal: str | None, usual: str | None) -> None:
    """A column with any text is read as text. Among decimal commas, its true 1.125 must not then become 1125."""
    texts = [row[at] for row in rows if isinstance(row[at], str) and row[at]]
    if texts and ("," in (decimal, usual) or any("," in text for text in texts)):
        for row in (row for row in rows if isinstance(row[at], float)):
            text = cell_text(row[at])
            row[at] = text.replace(".", ",") if decimal else re.sub(r"\.\d{3}$", r"\g<0>0", text)


def _sheet_rows(opener: Opener, path: str, name: str, sheet: str | None) -> list[list[Any]]:

    knows_merges = not path.lower().endswith(".ods")  # Calamine does not read OpenDocument's.
    try:
        with opener() as file:
            book = CalamineWorkbook.from_filelike(BytesIO(file.read()))
        tabs = [tab for tab in book.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet]
        if sheet:
            titles = [tab.name for tab in tabs if tab.name == sheet]
            titles = titles or [tab.name for tab in tabs if folded(tab.name) == folded(sheet)]
        else:
            titles = [tab.name for tab in tabs if tab.visible == SheetVisibleEnum.Visible]
        sheets = (book.get_sheet_by_name(title, load_merged_cells=knows_merges) for title in titles)
        chosen = [each for each in sheets if sheet or each.height]
        chosen = [each for each in chosen if each.width > 1 and each.height > 1] or chosen  # The rest are notes.
        if len(chosen) == 1:
            rows = chosen[0].to_python(skip_empty_area=False)
            return _unmerged(rows, chosen[0].merged_cell_ranges) if knows_merges else rows
    except CalamineError as error:
        cause = str(error).rstrip(".")
        raise InputError(f"{name}: cannot be read as a workbook: {cause}. Save it again, with no password.") from None
    listed = ", ".join(repr(tab.name) for tab in tabs)
    if sheet:
        remedy = suggestion(sheet, (tab.name for tab in tabs)) or f" Set the key sheet to one of {listed}."
        raise InputError(f"{name}: there is no sheet {sheet!r}.{remedy}")
    if not chosen:
        raise InputError(f"{name}: the workbook is empty. Export it again.")
    raise InputError(f"{name}: several sheets hold data. Set the key sheet to one of {listed}.")


def _unmerged(rows: list[list[Any]], merged: list[tuple[tuple[int, int], tuple[int, int]]]) -> list[list[Any]]:
    """A cell merged over several rows is saved in the first alone, but speaks for them all."""
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows
