"""A SQL query, or a table named after the address's "#", through SQLAlchemy."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sql

from timecut.arrays import Ints
from timecut.errors import InputError
from timecut.reading.cells import Column
from timecut.reading.saved import Saved, Unreachable, collect, no_access, numbered
from timecut.secrets import conceal, expand


def open_database(given: str, name: str, query: str | None) -> Saved:
    """The query runs as a subquery, in a transaction that is never committed."""
    address = expand(given)
    rows: sql.FromClause
    if named := re.fullmatch(r"(.*)#(?:(\w+)\.)?(\w+)", address):
        address, rows = named[1], sql.table(named[3], schema=named[2])
    engine = _engine(address, name)
    if not named:
        if not query:
            raise InputError(f'{name}: a database needs the key query, such as "select * from cases".')
        # SQLAlchemy would take ":name" for a parameter. The line break ends any comment.
        rows = sql.text(query.strip().rstrip(";").replace(":", r"\:") + "\n").columns().subquery("cases")
    with _connected(engine, given, name) as connection:
        names = list(connection.execute(sql.select(sql.text("*")).select_from(rows).where(sql.false())).keys())

    def read(positions: Sequence[int], text: Collection[int]) -> tuple[list[Column], Ints]:
        # The 1 stands where a file's row has its line.
        wanted: list[sql.ColumnClause[object]] = [sql.literal_column("1"), *(sql.column(names[at]) for at in positions)]
        with _connected(engine, given, name) as connection:
            result = connection.execute(sql.select(*wanted).select_from(rows), execution_options={"yield_per": 1000})
            columns, ones = collect(result, len(positions))
        return columns, numbered(len(ones))

    return Saved(names, read)


@contextmanager
def _connected(engine: sql.Engine, given: str, name: str) -> Iterator[sql.Connection]:
    try:
        connection = engine.connect()
    except sql.exc.DBAPIError as error:
        raise no_access(name, _cause(error, given)) from None
    try:
        with connection:
            yield connection
    except sql.exc.DBAPIError as error:
        if error.connection_invalidated:
            raise Unreachable(f"{name}: {_cause(error, given)}. Run again once the database is up.") from None
        raise InputError(
            f"{name}: the query failed: {_cause(error, given)}. Give one SELECT in the key query."
        ) from None


def _engine(address: str, name: str) -> sql.Engine:
    try:
        url = sql.make_url(address)
        # The rest of a password with a bare "@" would be sent out, and shown, as a host's name.
        if "@" in f"{url.host}{url.database if url.password else ''}":
            raise ValueError
        engine = sql.create_engine(url, poolclass=sql.NullPool)
    except sql.exc.NoSuchModuleError:
        raise InputError(
            f"{name}: no installed database driver or file store has this scheme. Install the database's SQLAlchemy "
            'dialect, start the address with "fsspec+" for a file, or download it.'
        ) from None
    except ImportError as error:
        raise InputError(f"{name}: the database driver {error.name} is missing. Install it with pip.") from None
    except sql.exc.ArgumentError, ValueError:
        raise InputError(
            f"{name}: this is not a database URL. Write dialect://user:${{PASSWORD}}@host:port/database."
        ) from None
    # SQLite would create an empty database.
    if url.get_backend_name() == "sqlite" and "uri" not in url.query and not Path(url.database or "").is_file():
        raise FileNotFoundError
    return engine


def _cause(error: sql.exc.DBAPIError, given: str) -> str:
    return conceal(str(error.orig), given).strip().partition("\n")[0].rstrip(".")
