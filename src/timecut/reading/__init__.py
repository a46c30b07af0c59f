"""Tables as people have them, read into typed columns."""

from timecut.reading.expressions import names_in
from timecut.reading.format import Format
from timecut.reading.saved import Unreachable
from timecut.reading.sources import Opened, Source, open_source, read_table
from timecut.reading.table import Table, comparable_keys
from timecut.reading.writing import write_table

__all__ = [
    "Format",
    "Opened",
    "Source",
    "Table",
    "Unreachable",
    "comparable_keys",
    "names_in",
    "open_source",
    "read_table",
    "write_table",
]
