"""JSON Lines: an object for each case. A nested object gives dotted columns, such as `route.probabilities.billing`.

Arrow reads a regular file. The json module reads one whose types vary, which Arrow refuses, and names a bad line.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
lazy from pyarrow import json as arrow_json

from timecut.arrays import Ints
from timecut.errors import InputError
from timecut.reading.cells import Column
from timecut.reading.delimited import is_utf8, text_lines
from timecut.reading.names import MAX_COLUMNS, folded
from timecut.reading.saved import Opener, Saved, collect, count_lines, leaves, numbered, to_columns

_SAMPLE_LINES = 1000


def open_json_lines(opener: Opener, name: str, encoding: str) -> Saved:
    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        return _records(text_lines(opener, name, encoding), name)

    sample = [record for _, record in islice(records(), _SAMPLE_LINES)]
    if not sample:
        raise InputError(f"{name}: the file is empty. Export it again.")
    names = _names(map(_flat, sample), name)
    # Objects whose keys differ from line to line would make Arrow fill a column for every key.
    steady = len(names) <= 2 * max(len(_flat(record)) for record in sample)
    arrays = _read_regular(opener, sample) if len(sample) == _SAMPLE_LINES and steady and is_utf8(encoding) else None
    if arrays:
        names = [key for key in dict.fromkeys([*names, *arrays]) if key in arrays]
    else:
        names = _names((_flat(record) for _, record in records()), name)

    def read(positions: Sequence[int], text: Collection[int]) -> tuple[list[Column], Ints]:
        wanted = [names[at] for at in positions]
        spellings = {folded(key): key for key in wanted}
        if twin := next((key for key in names if spellings.get(folded(key), key) != key), None):
            raise InputError(f"{name}: one key is spelled both {spellings[folded(twin)]!r} and {twin!r}. Use one.")
        if arrays:
            return to_columns([arrays[key] for key in wanted]), numbered(len(arrays[names[0]]))
        return collect(([line, *map(_flat(record).get, wanted)] for line, record in records()), len(wanted))

    is_list = next(line for line in text_lines(opener, name, encoding) if line.strip()).lstrip().startswith("[")
    return Saved(names, read, "record" if is_list else "line")


def _records(lines: Iterable[str], name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's object, or each object of a file that is one JSON list."""
    remedy = "Write one object on each line."
    lines = iter(lines)
    started = False
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        is_list, started = not started and line.lstrip().startswith("["), True
        try:
            parsed = json.loads("".join(chain([line], lines)) if is_list else line.rstrip())
        except json.JSONDecodeError as error:
            raise InputError(
                f"{name}, line {number + error.lineno - 1}: not valid JSON: {error.msg}. {remedy}"
            ) from None
        except RecursionError:
            raise InputError(f"{name}, line {number}: the JSON is nested too deeply. {remedy}") from None
        for at, record in enumerate(parsed, 1) if is_list else [(number, parsed)]:
            if not isinstance(record, dict):
                raise InputError(f"{name}, {'record' if is_list else 'line'} {at}: not a JSON object. {remedy}")
            yield at, record


def _flat(record: dict[str, Any], above: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in record.items():
        if type(value) is dict:
            flat.update(_flat(value, f"{above}{key}."))
        else:
            flat[above + key] = value
    return flat


def _names(records: Iterable[dict[str, Any]], name: str) -> list[str]:
    seen: dict[str, Any] = {}
    for record in records:
        seen.update(record)
        if len(seen) > MAX_COLUMNS:
            raise InputError(f"{name}: its keys are over the limit of {MAX_COLUMNS:,} columns. Export fewer.")
    return list(seen)


def _read_regular(opener: Opener, sample: list[dict[str, Any]]) -> dict[str, Any] | None:
    """The columns by Arrow, if each has one type and each line one object."""

    try:
        options = arrow_json.ParseOptions(explicit_schema=pa.schema(_text_fields(pa.array(sample).type)))
        with opener() as file:
            table = arrow_json.read_json(file, parse_options=options)
        table.validate(full=True)
    except pa.ArrowException, OverflowError, UnicodeError:
        return None
    kinds = leaves(table.schema)
    if any(map(pa.types.is_timestamp, kinds.values())) or count_lines(opener) != table.num_rows:
        return None
    arrays = {
        ".".join(path): pc.struct_field(table[path[0]], list(path[1:])) if path[1:] else table[path[0]]
        for path in kinds
    }
    return arrays if len(arrays) == len(kinds) else None


def _text_fields(struct: Any) -> list[Any]:
    """Texts must be declared, or Arrow turns those with a date into UTC and loses the day as written."""
    return [
        field.with_type(pa.struct(_text_fields(field.type))) if pa.types.is_struct(field.type) else field
        for field in struct
        if pa.types.is_struct(field.type) or field.type in (pa.string(), pa.list_(pa.string()))
    ]
