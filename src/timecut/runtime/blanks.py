"""Empty databases in the user's cache, so that a library's migrations run once on a machine, not in each folder."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

from timecut.runtime.environment import get_cache_directory


def copy_blank(library: str, file: Path) -> bool:
    """Whether there was one to copy."""
    blank = _blank(library)
    if not os.access(blank, os.R_OK):
        return False
    draft = file.with_name(f"{file.name}.part")
    shutil.copyfile(blank, draft)
    draft.replace(file)
    return True


def keep_blank(library: str, file: Path) -> None:
    """`file` has just been migrated, and holds nothing else. A cache that cannot be written only costs time."""
    blank = _blank(library)
    draft = blank.with_suffix(f".{uuid4().hex}")
    with suppress(OSError, sqlite3.Error):
        blank.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(draft)) as copy:
                source.backup(copy)
            draft.replace(blank)
        finally:
            draft.unlink(missing_ok=True)


def _blank(library: str) -> Path:
    return get_cache_directory() / f"{library}-{version(library)}.db"
