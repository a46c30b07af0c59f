"""A Prefect server for this process alone, unless PREFECT_API_URL names a shared one.

Prefect's own temporary server starts only once Prefect is imported, loses task records at exit, and outlives a
killed parent. This one starts first, so that its imports and ours overlap.
"""

import atexit
import gc
import logging
import os
import secrets
import select
import socket
import subprocess
import sys
import threading
from collections.abc import Iterable
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote

from timecut.errors import InputError, TimecutError
from timecut.runtime.environment import PRIVATE, importing, keep_private
from timecut.runtime.outages import explaining

HOST = "127.0.0.1"
_SERVER = {
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100000",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
}
_FOR_ONE_RUN = {"PREFECT_UI_ENABLED": "false", "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false"}


class Server:
    def __init__(self, home: Path, port: int | None = None) -> None:
        """With a `port` it is for people: it has the UI and the scheduler, and a password only if they set one."""
        self.home, folder = home, home / "prefect"
        self.password = f"timecut:{secrets.token_hex(16)}" if port is None else os.getenv("PREFECT_API_AUTH_STRING", "")
        folder.mkdir(parents=True, exist_ok=True)
        self.log = folder / ("server.log" if port is None else "serve.log")
        with _listen(port or 0) as listener, self.log.open("wb") as log:
            self.address = f"http://{HOST}:{listener.getsockname()[1]}"
            own = {
                "PREFECT_HOME": str(folder),
                "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{quote(str(folder), '/ :')}/prefect.db",
                "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": self.address,
                "PREFECT_UI_API_URL": "/api",
                "PREFECT_UI_STATIC_DIRECTORY": str(folder / "ui"),
            }
            own |= {"PREFECT_SERVER_API_AUTH_STRING": self.password} if self.password else {}
            inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
            arguments = [str(listener.fileno()), "once" if port is None else "serving"]
            self.process = subprocess.Popen(
                [sys.executable, "-m", "timecut.runtime.prefect_server", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=inherited | PRIVATE | _SERVER | (_FOR_ONE_RUN if port is None else {}) | own,
                cwd=folder,
                pass_fds=[listener.fileno()],
                start_new_session=True,  # Ctrl-C is for the run, whose end the server must still record.
            )

    @cached_property
    def url(self) -> str:
        """Of its API, once it is up."""
        assert self.process.stdout
        if not self.process.stdout.readline():
            raise TimecutError(f"The embedded Prefect server did not start. Is the disk full? See {self.log}.")
        return f"{self.address}/api"

    def meanwhile(self, modules: Iterable[str]) -> None:
        """Import what the run will need, for as long as the server is not up: its first start on a machine is slow."""
        assert self.process.stdout
        ready = select.poll()
        ready.register(self.process.stdout)
        for module in modules:
            if "url" in vars(self) or ready.poll(0):
                return
            with importing():
                import_module(module)

    @property
    def variables(self) -> dict[str, str]:
        """What a client needs in its environment."""
        return {"PREFECT_API_URL": self.url, "PREFECT_API_AUTH_STRING": self.password, "PREFECT_API_KEY": ""}

    def stop(self) -> None:
        if "url" not in vars(self):  # Nothing was sent to it.
            self.process.kill()
        self.process.communicate()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError, OverflowError:
        raise InputError(f"Port {port} is in use, or cannot be opened. Give another with --port.") from None


_running: list[Server] = []


def start(home: Path) -> Server | None:
    """Start the embedded server without waiting for it. It serves later calls too, and stops with this process."""
    keep_private()
    if os.environ.get("PREFECT_API_URL") or inside_a_flow():
        return None
    if _running and (
        _running[0].home != home or _running[0].process.poll() is not None or not _running[0].log.exists()
    ):
        stop()
    if not _running:
        with explaining():
            _running.append(Server(home))
    return _running[0]


@atexit.register
def stop() -> None:
    while _running:
        _running.pop().stop()


def leave(code: int) -> NoReturn:
    """End a command's process. At exit Prefect would spend minutes on records for a server that has gone."""
    sys.stdout.flush()
    logging.disable()
    stop()
    deadline = threading.Timer(3, os._exit, [code])
    deadline.daemon = True
    deadline.start()
    gc.freeze()  # Else Python's last collection walks every object that the libraries made.
    sys.exit(code)


def inside_a_flow() -> bool:
    context = sys.modules.get("prefect.context")
    return bool(context and context.FlowRunContext.get())
