"""Our Prefect server's own process. It prints a line when it is up, and stops when its standard input closes.

That also happens when the parent is killed, so no server is ever left behind.
"""

import asyncio
import os
import socket
import sqlite3
import sys
import threading
from contextlib import closing
from pathlib import Path
from typing import Any
from zlib import crc32

from timecut.runtime.blanks import copy_blank, keep_blank
from timecut.runtime.environment import importing

GRACE_SECONDS = 10


def main(listener: socket.socket, *, serving: bool) -> None:
    """Only a server that is `serving` has the UI and the scheduler."""
    parent = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    stop = threading.Event()
    threading.Thread(target=_watch_parent, args=(stop,), daemon=True).start()
    with importing():
        import uvicorn
        from prefect.server.api.server import create_app
        from starlette.middleware.trustedhost import TrustedHostMiddleware

        app = create_app(ephemeral=not serving, final=True)
        # Else a web page could reach it, by pointing a name of its own at this machine.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
        server = uvicorn.Server(uvicorn.Config(app, log_level="error"))

    async def serve() -> None:
        await _prepare(Path(os.environ["PREFECT_HOME"], "prefect.db"))
        running = asyncio.create_task(server.serve([listener]))
        while not server.started and not running.done():
            await asyncio.sleep(0.01)
        if server.started:
            await _first_request(app)
            os.write(parent, b"up\n")
        running.add_done_callback(lambda _: stop.set())
        await asyncio.to_thread(stop.wait)
        server.should_exit = True
        await running  # Shutting down writes the task records that are still queued.
        os._exit(0)

    asyncio.run(serve())


async def _first_request(app: Any) -> None:
    """It takes a quarter of a second, which is better spent while the parent is still importing."""
    import httpx

    user, _, password = os.environ.get("PREFECT_SERVER_API_AUTH_STRING", "").partition(":")
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), trust_env=False) as client:
        await client.get("http://localhost/api/admin/version", auth=(user, password))


async def _prepare(file: Path) -> None:
    """Migrate the database, unless its stamp says that this release of Prefect has."""
    from filelock import FileLock
    from prefect import __version__
    from prefect.server.database import provide_database_interface

    release = crc32(__version__.encode()) >> 1
    with FileLock(file.with_name("start.lock")):
        fresh = not _stamp(file)
        if fresh:  # A first migration was cut short, or the file is damaged. It is only a log of runs.
            for each in file.parent.glob(f"{file.name}*"):
                each.unlink()
            copy_blank("prefect", file)
        if _stamp(file) != release:
            await provide_database_interface().create_db()
            with closing(sqlite3.connect(file, timeout=60)) as database:
                database.execute(f"PRAGMA user_version = {release}")
            if fresh:
                keep_blank("prefect", file)


def _stamp(file: Path) -> int:
    try:
        with closing(sqlite3.connect(file, timeout=60)) as database:
            return int(database.execute("PRAGMA user_version").fetchone()[0])
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise
        return 0


def _watch_parent(stop: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    stop.set()
    threading.Event().wait(GRACE_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), serving="serving" in sys.argv)
