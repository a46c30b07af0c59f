"""Dates as people write them. A column has one format; where two would fit, the spec must choose.

pandas guesses from the first value alone, and does not say when another reading would fit as well.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from timecut.arrays import Days, Floats, Mask
from timecut.reading.cells import Ambiguous, Cells, Column, Texts, Unreadable, fits, gaps, plain, texts_of
from timecut.reading.format import COUNTED_DATES
from timecut.timerules import NO_DAY, Moments

_TIMED = (
    r"(?i)^(?P<day>.*?)(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?"
    r"(?P<half>[AP]M)? ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?$"
)
_LAYOUTS = {
    r"\d{4} \d\d? \d\d?": ("%Y %m %d",),
    r"\d\d? \d\d? \d{4}": ("%d %m %Y", "%m %d %Y"),
    r"\d\d? \d\d? \d\d": ("%d %m %y", "%m %d %y", "%y %m %d"),
    r"\d{8}": ("%Y%m%d",),
    r"\d\d? ?[a-z]{3} ?\d{4}": ("%d %b %Y", "%d%b%Y"),
    r"\d\d? [a-z]{3} \d\d": ("%d %b %y",),
    r"[a-z]{3} \d\d? \d{4}": ("%b %d %Y",),
    r"\d{4} [a-z]{3} \d\d?": ("%Y %b %d",),
    r"[a-z]{3} \d{4}": ("%b %Y",),
    r"[a-z]{3} \d\d": ("%b %y",),
    r"\d{4} \d\d": ("%Y %m",),
    r"\d\d? \d{4}": ("%m %Y",),
}
"""The shape of a date, once its parts are set apart by single spaces, and the formats that have that shape."""
_LONG_MONTHS = r"\b(?:(jan)uary|(feb)ruary|(mar)ch|(apr)il|(jun)e|(jul)y|(aug)ust|(sep)t(?:ember)?|(oct)ober)\b"


def typed_dates(column: Column) -> Moments:
    """From a datetime column. One that is midnight throughout holds days, not times."""
    local = column.dt.tz_localize(None).to_numpy()
    days = local.astype("datetime64[D]")
    if ((local == days) | np.isnat(days)).all():
        return Moments(days)
    return Moments(days, (column.dt.tz_convert(None).to_numpy() if column.dt.tz else local).astype("datetime64[us]"))


def iso_times(column: Column) -> Moments | None:
    """The quick way through a log's millions of different times; None unless every one is ISO, with a time of day."""
    if not isinstance(column.dtype, pd.StringDtype):
        return None
    texts = texts_of(column)
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    if not pc.all(pc.greater(pc.binary_length(texts), len("2020-01-31T10"))).as_py():
        return None
    if pc.all(pc.equal(pc.utf8_slice_codeunits(texts, 11, 16), "00:00")).as_py():
        return None
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            texts[:100].cast(pa.timestamp("us", zone))  # Failing on them all would take longer than succeeding.
            instants = texts.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False)
            return Moments(
                pc.utf8_slice_codeunits(texts, 0, 10).cast(pa.date32()).to_numpy(zero_copy_only=False), instants
            )
    return None


def counted_dates(numbers: Floats, date_format: str) -> Moments:
    """From days or seconds since an origin."""
    origin, step = COUNTED_DATES[date_format]
    micros = numbers * step
    if (wild := np.abs(micros) > 1e16).any():
        raise Unreadable(wild, f"is too large for date_format {date_format!r}. Correct the value or the key.")
    # A spreadsheet's fraction of a day is exact only to about a microsecond.
    since = (np.round(micros / 1e3) * 1e3).astype("timedelta64[us]")
    return typed_dates(pd.Series(np.datetime64(origin, "us") + since))


def parse_dates(cells: Cells, date_format: str | None) -> Moments:
    texts = plain(cells.texts)
    filled = ~gaps(texts)
    if date_format and any(directive in date_format for directive in ("%H", "%I", "%X", "%c")):
        moments = _with_clock_format(texts, date_format)
        if not np.isnat(moments.days).all():
            cells.refuse(filled & np.isnat(moments.days), _misfit(date_format))
            return moments.take(cells.codes)
    parts = pc.extract_regex(texts, _TIMED)
    written = pc.struct_field(parts, "day").fill_null("").dictionary_encode()
    position = written.indices.to_numpy()
    days = _days(Cells(written.dictionary, position[cells.codes]), date_format)[position]
    cells.refuse(filled & np.isnat(days), "is not a date. Correct it, or leave the cell empty.")
    timed = ~fits(pc.struct_field(parts, "hour").fill_null(""), "")
    instants = _instants(cells, days, parts, timed) if timed.any() else None
    return Moments(days, instants).take(cells.codes)


def _misfit(date_format: str) -> str:
    return (
        f"does not fit date_format {date_format!r}. Correct it, or give date_format a table with each column's format."
    )


def _strptime(texts: Texts, date_format: str) -> Days:
    # pandas would read these two words as the present moment, whatever the format.
    words = pc.replace_substring_regex(texts, "^(now|today)$", "").to_pandas()
    parsed = pd.to_datetime(words, format=date_format, errors="coerce", utc=True)
    return np.asarray(parsed.dt.tz_localize(None).to_numpy().astype("datetime64[D]"))


def _with_clock_format(texts: Texts, date_format: str) -> Moments:
    def read(text: str) -> datetime | None:
        try:
            return datetime.strptime(text, date_format)
        except ValueError:
            return None

    moments = [read(text) for text in texts.to_pylist()]
    days = np.array([moment and moment.date() for moment in moments], "datetime64[D]")
    if not any(moment and moment.time() != datetime.min.time() for moment in moments):
        return Moments(days)
    return Moments(days, pd.to_datetime(pd.Series(moments), utc=True).dt.tz_localize(None).dt.as_unit("us").to_numpy())


def _days(cells: Cells, date_format: str | None) -> Days:
    texts, filled = cells.texts, ~gaps(cells.texts)
    if date_format and date_format not in COUNTED_DATES:
        days = _strptime(texts, date_format)
        # One date_format serves every file of a spec, and some of them may have ISO dates.
        if not np.isnat(days).all() or not fits(texts, r"\d{4}-\d\d-\d\d")[filled].all():
            cells.refuse(filled & np.isnat(days), _misfit(date_format))
            return days
    spaced = _spaced(texts)
    shapes = {shape: fits(spaced, shape) for shape in _LAYOUTS}
    shape = max(shapes, key=lambda shape: shapes[shape].sum())
    if not shapes[shape].any():
        counted = 'If it counts days or seconds, set date_format to "excel", "unix" or "unix_ms"; a year is "%Y".'
        cells.refuse(filled & fits(texts, r"[\d.]+"), f"is a number, not a date. {counted}")
        cells.refuse(filled, 'is not a date in a known format. Set date_format, such as "%d/%m/%Y".')
        return np.full(len(texts), NO_DAY)
    readings = {form: np.where(shapes[shape], _strptime(spaced, form), NO_DAY) for form in _LAYOUTS[shape]}
    best, *others = sorted(readings, key=lambda form: np.isnat(readings[form]).sum())
    days = readings[best]
    example = texts[int(np.isnat(days).argmin())].as_py()
    like = "" if np.isnat(days).all() else f" like the column's others, such as {example!r}"
    cells.refuse(filled & np.isnat(days), f"is not a date{like}. Correct it, or set date_format.")
    for other in others:
        if (np.isnat(readings[other]) == np.isnat(days)).all():
            mark = next(sign for sign in example if not sign.isdigit())
            choices = " or ".join(f'"{form.replace(" ", mark)}"' for form in (best, other))
            problem = f"can be read as two different dates. Set date_format to {choices}."
            cells.refuse(filled & (readings[other] != days), problem, Ambiguous)
    return days


def _spaced(texts: Texts) -> Texts:
    texts = pc.ascii_lower(texts)
    for pattern, replacement in (
        (r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", ""),
        (r"(\d)(st|nd|rd|th)\b", r"\1"),
        (_LONG_MONTHS, r"\1\2\3\4\5\6\7\8\9"),
        (r"\b(nov|dec)ember\b", r"\1"),
        (r"[-/., 年月日]+", " "),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return pc.utf8_trim(texts, " ")


def _instants(cells: Cells, days: Days, parts: Texts, timed: Mask) -> Days | None:
    def each(name: str, read: Callable[[str], float]) -> Floats:
        written = pc.struct_field(parts, name).fill_null("").dictionary_encode()
        values = [read(text.replace(",", ".")) if text else np.nan for text in written.dictionary.to_pylist()]
        return np.asarray(np.array(values, np.float64)[written.indices.to_numpy()])

    hour, minute, second = each("hour", float), each("minute", float), np.nan_to_num(each("second", float))
    half = each("half", lambda text: 12 * (text.lower() == "pm"))
    impossible = (hour > np.where(np.isnan(half), 23, 12)) | (minute > 59) | (second >= 61)
    cells.refuse(impossible, "has an impossible time of day. Correct it.")
    seconds = np.where(np.isnan(half), hour, hour % 12 + half) * 3600 + minute * 60 + second
    if not seconds[timed].any():
        return None
    seconds -= np.nan_to_num(each("zone", _zone_seconds))
    instants: Days = days + np.round(seconds * 1e6).astype("timedelta64[us]")
    return instants


def _zone_seconds(zone: str) -> float:
    digits = zone[1:].replace(":", "")
    return int(f"{zone[0]}1") * (int(digits[:2]) * 3600 + int(digits[2:] or 0) * 60) if digits.isdigit() else 0
