"""The keys of `[data]` that settle how a file is read."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from timecut.reading.names import folded
from timecut.settings import Names, Settings

COUNTED_DATES = {"excel": ("1899-12-30", 86_400e6), "unix": ("1970-01-01", 1e6), "unix_ms": ("1970-01-01", 1e3)}
"""Dates written as numbers: the day counted from, and the microseconds in one step."""


def _date_format(text: str) -> str:
    if text in COUNTED_DATES:
        return text
    try:
        if datetime.strptime(datetime.fromisoformat("2021-03-04T05:06Z").strftime(text), text).year == 2021:
            return text
    except Exception:  # A repeated directive raises re.error, and a bad one ValueError.
        pass
    raise ValueError(f'{text!r} is not a date format; write one such as "%d/%m/%Y", or {", ".join(COUNTED_DATES)}')


def _encoding(text: str) -> str:
    try:
        "a".encode(text)
    except LookupError, ValueError:
        raise ValueError(f'{text!r} is not an encoding; name one such as "cp1252" or "utf-16"') from None
    return text


def _separator(text: str) -> str:
    text = "\t" if text in ("tab", "\\t") else text
    if len(text) != 1 or not text.isascii() or text.isalnum() or text in '"\r\n\0':
        raise ValueError('the separator is one character, such as ";", or "tab"')
    return text


DateFormat = Annotated[str, AfterValidator(_date_format)]


class Format(Settings):
    date_format: DateFormat | dict[str, DateFormat] | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] = "utf-8"
    separator: Annotated[str, AfterValidator(_separator)] | None = None
    decimal: Literal[".", ","] | None = None
    header_line: int | None = Field(default=None, ge=1)
    categories: Names = ()
    sheet: str | None = None
    query: str | None = None

    def is_category(self, column: str) -> bool:
        return folded(column) in map(folded, self.categories)
