"""The embedded store's folder: making it, writing to it, and what a move does to it."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote, unquote
from uuid import uuid4

from filelock import FileLock
from sqlalchemy import Engine, event

from timecut.runtime.blanks import copy_blank, keep_blank

ARTIFACTS = "artifacts"
_PLACES = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)
_opened: dict[Path, list[int]] = {}


def database_uri(file: Path) -> str:
    return f"sqlite:///{quote(str(file), safe='/ :')}"


def prepare(home: Path, migrate: Callable[[str], object]) -> str:
    """The URI of the SQLite store in `home`, which is made if need be and mended if the folder has moved."""
    file = home / "mlflow.db"
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "store.lock"):
        if not file.exists():
            _create(file, migrate)
        _follow_move(file)
    # MLflow keeps its connections by URI, and those to a file that has been replaced still read the old one.
    opened = _opened.setdefault(file, [])
    if (inode := file.stat().st_ino) not in opened:
        opened.append(inode)
    return database_uri(file) + (f"?timeout={20 + earlier}" if (earlier := opened.index(inode)) else "")


def move_files(folder: Path, location: str) -> None:
    """Move what is in `folder` to a run's artifacts, each file all at once."""
    for file in sorted(file for file in folder.rglob("*") if file.is_file()):
        target = _path(location) / file.relative_to(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, target)


def _create(file: Path, migrate: Callable[[str], object]) -> None:
    for leftover in file.parent.glob("mlflow.*.draft*"):
        leftover.unlink()
    draft = file.with_name(f"mlflow.{uuid4().hex}.draft")  # A run killed in mid-migration must leave no half store.
    if not copy_blank("mlflow", draft):
        with _unsynced(draft):
            migrate(database_uri(draft))
        keep_blank("mlflow", draft)
    with closing(sqlite3.connect(draft)) as database, database:
        default = (file.parent / ARTIFACTS / "0").as_uri()  # Else ./mlruns, wherever the migration ran.
        database.execute("UPDATE experiments SET artifact_location = ?", (default,))
    draft.replace(file)


@contextmanager
def _unsynced(draft: Path) -> Iterator[None]:
    """Waiting for the disk after each of hundreds of migrations takes seconds, and a draft need not survive a crash."""

    def connected(database: object, _: object) -> None:
        if isinstance(database, sqlite3.Connection) and draft.name in str(
            database.execute("PRAGMA database_list").fetchone()
        ):
            database.execute("PRAGMA synchronous = OFF")

    event.listen(Engine, "connect", connected)
    try:
        yield
    finally:
        event.remove(Engine, "connect", connected)


def _follow_move(file: Path) -> None:
    """MLflow saves where artifacts are as absolute paths, and has no call that changes them."""
    home = file.parent
    with closing(sqlite3.connect(file, timeout=60)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS timecut_home (path TEXT NOT NULL)")
        known = [Path(path) for (path,) in database.execute("SELECT path FROM timecut_home")]
        if known == [home]:
            return
        for old in known:
            for table, column in _PLACES:
                places = database.execute(f"SELECT DISTINCT {column} FROM {table} WHERE {column} IS NOT NULL")
                changes = [(new, place) for (place,) in places if (new := _moved(place, old, home))]
                database.executemany(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", changes)
        database.execute("DELETE FROM timecut_home")
        database.execute("INSERT INTO timecut_home VALUES (?)", (str(home),))


def _moved(place: str, old: Path, new: Path) -> str | None:
    """A user's own models lie in ./mlruns by default, beside the store; they have moved if that folder came along."""
    path = _path(place)
    if path.is_relative_to(old):
        moved = new / path.relative_to(old)
    elif path.is_relative_to(old.parent) and (parts := path.relative_to(old.parent).parts):
        if not (new.parent / parts[0]).exists():
            return None
        moved = new.parent.joinpath(*parts)
    else:
        return None
    return moved.as_uri() if place.startswith("file:") else str(moved)


def _path(location: str) -> Path:
    return Path(unquote(location.removeprefix("file://")) if location.startswith("file:") else location)
