"""Commands in processes of their own, forked from one that has done the imports, and the faults that befall them."""

import io
import json
import multiprocessing
import os
import resource
import signal
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from timecut.runtime.embedded import leave
from timecut.runtime.environment import variables
from timecut.runtime.progress import listener

PATIENCE = 300
_FORKS = multiprocessing.get_context("forkserver")


@dataclass(frozen=True)
class Fault:
    at_write: int | None = None
    """The process gets `signal` just before this write, counted from 0."""
    at_step: str | None = None
    """Or as this step begins."""
    signal: int = signal.SIGKILL
    file_size: int | None = None
    """No file can grow beyond it, from `at_write` on."""


@dataclass(frozen=True)
class Ended:
    code: int
    answer: dict
    writes: list


@dataclass(frozen=True)
class Forked:
    process: BaseProcess
    pipe: Connection

    def ended(self):
        messages = []
        try:
            while self.pipe.poll(PATIENCE):
                messages.append(self.pipe.recv())
        except EOFError:
            self.process.join(PATIENCE)
        finally:
            self.process.kill()
        answer = messages.pop() if messages and isinstance(messages[-1], dict) else {}
        return Ended(self.process.exitcode, answer, messages)


def start():
    _FORKS.set_forkserver_preload(["tests.faults.warm"])
    with variables({"PYTHONPATH": os.pathsep.join(sys.path)}):  # Python 3.11 preloads without the parent's path.
        forkserver.ensure_running()


def fork(folder, arguments, fault=None, **more):
    ours, theirs = _FORKS.Pipe(duplex=False)
    given = (folder, [*map(str, arguments)], fault or Fault(), os.environ | more, theirs)
    process = _FORKS.Process(target=_play, args=given)
    process.start()
    theirs.close()
    return Forked(process, ours)


def _play(folder, arguments, fault, environment, pipe):
    from timecut.cli.main import run

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    count = iter(range(10**9))

    def writing(what):
        pipe.send(what)
        if next(count) == fault.at_write:
            if fault.file_size is None:
                os.kill(os.getpid(), fault.signal)
            else:
                resource.setrlimit(resource.RLIMIT_FSIZE, (fault.file_size, fault.file_size))

    _watch_writes(folder, writing)
    listener.set(lambda step: step == fault.at_step and os.kill(os.getpid(), fault.signal))
    with redirect_stdout(io.StringIO()) as printed:
        code = run([*arguments, "--json"])
    pipe.send(json.loads(printed.getvalue()))
    leave(code)


def _watch_writes(folder, writing):
    """A write is a transaction that changes MLflow, a file put in place or removed, or a message sent."""
    from sqlalchemy import Engine, event

    @event.listens_for(Engine, "before_cursor_execute")
    def note(connection, cursor, statement, parameters, *_):
        if statement.startswith(("INSERT", "UPDATE", "DELETE")):
            connection.info.setdefault("changes", []).append(f"{statement.split('(')[0][:40]} {parameters!s:.80}")

    @event.listens_for(Engine, "commit")
    def commit(connection):
        if changes := connection.info.pop("changes", None):
            writing(f"commit {changes[-1]}")

    def audit(name, arguments):
        if name in ("os.rename", "shutil.rmtree"):
            path = Path(arguments[name == "os.rename"])
            if path.is_relative_to(folder) and "scratch" not in path.parts:
                writing(f"file {path.name}")
        elif name == "http.client.send" and arguments[1].startswith(b"POST /hook"):
            writing("send")

    sys.addaudithook(audit)
