"""The subprocesses that run `worker.py`. One is reused for successive requests, to import its libraries once."""

import atexit
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Hashable
from contextlib import ExitStack, suppress
from tempfile import TemporaryFile
from typing import Any

from timecut.external import worker

MAX_WORKER_COUNT = 4
_OUTPUT_TAIL_BYTES = 2000


class _WorkerProcess:
    def __init__(self, interpreter: str | None) -> None:
        """With no `interpreter`, ours runs the worker, and finds the modules that this process finds."""
        search_path = {} if interpreter else {"PYTHONPATH": os.pathsep.join(path or os.curdir for path in sys.path)}
        parent_socket, child_socket = socket.socketpair()
        with parent_socket, child_socket, ExitStack() as resources:
            self.output = resources.enter_context(TemporaryFile())
            self.process = subprocess.Popen(
                [interpreter or sys.executable, worker.__file__, str(child_socket.fileno())],
                stdin=subprocess.PIPE,
                stdout=self.output,
                stderr=self.output,
                env=os.environ | search_path,
                pass_fds=[child_socket.fileno()],
                start_new_session=True,
            )
            self.stream = parent_socket.makefile("rwb")
            resources.pop_all()

    def send_request(self, request: tuple[Any, ...]) -> tuple[str, Any]:
        try:
            worker.write_message(self.stream, request)
            response: tuple[str, Any] = worker.read_message(self.stream)
        except OSError, EOFError, pickle.UnpicklingError:
            return "crash", self._describe_exit()
        return response

    def _describe_exit(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=5)
        if (code := self.process.returncode) and code < 0:
            return f"signal {-code} ({signal.strsignal(-code)})"
        self.output.seek(max(self.output.seek(0, os.SEEK_END) - _OUTPUT_TAIL_BYTES, 0))
        last_line = self.output.read().decode(errors="replace").strip().rpartition("\n")[2]
        return f"exit code {code}" + (f" ({last_line})" if last_line else "")

    def stop(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)  # The group includes any process that the model started.
        self.process.communicate()
        self.output.close()
        with suppress(OSError):  # Closing flushes a request that the worker did not read.
            self.stream.close()


_workers: dict[tuple[str | None, Hashable], _WorkerProcess] = {}
"""The least recently used first."""
_lock = threading.Lock()
os.register_at_fork(after_in_child=_workers.clear)


def send_request(interpreter: str | None, isolation_key: Hashable, request: tuple[Any, ...]) -> tuple[str, Any]:
    """Return the response of `worker.handle_request(*request)`, or ("crash", cause) if the process ended.

    Requests share a process if they have the same `interpreter` and `isolation_key`. After any failure the process is
    discarded, so that one model cannot affect the next.
    """
    key = interpreter, isolation_key
    with _lock:
        try:
            process = _workers.pop(key, None) or _WorkerProcess(interpreter)
        except OSError as error:
            return "load_error", f"{interpreter or sys.executable} cannot be started: {error.strerror}"
        status = None
        try:
            status, value = process.send_request(request)
        finally:
            if status == "ok":
                _workers[key] = process
            else:
                process.stop()
        if len(_workers) > MAX_WORKER_COUNT:
            _workers.pop(next(iter(_workers))).stop()
    return status, value


@atexit.register
def stop_workers() -> None:
    """End all worker processes. A later request starts a new one."""
    with _lock:
        while _workers:
            _workers.popitem()[1].stop()
