"""Spreading tasks over Dask workers. They get cases and give results; the store stays with the flow."""

import inspect
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

from timecut import __version__
from timecut.errors import InputError, TimecutError
from timecut.runtime.connection import drain, quiet
from timecut.runtime.embedded import HOST
from timecut.runtime.outages import Outage
from timecut.tasks.step import Step

MAX_WORKERS = 256
_DASK = {
    "distributed.worker.profile.enabled": False,
    "distributed.comm.timeouts.tcp": "300s",  # A busy worker that reads nothing for 30 seconds would be dropped.
    "distributed.scheduler.no-workers-timeout": "60s",  # Else a run whose workers have all died waits for ever.
}


@dataclass
class Pool:
    dask: Any = None
    client: Any = None
    """Connected by the first task, so that a blocked run starts no workers."""

    def begin[**Arguments, Answer](
        self, step: Step[Arguments, Answer], /, *arguments: Arguments.args, **options: Arguments.kwargs
    ) -> Callable[[], Answer]:
        """Calling what this returns gives the task's answer. Without Dask, that is also when the task runs."""
        if self.dask is None:
            return partial(step, *arguments, **options)
        self.client = self.client or _connect(self.dask)
        parameters = inspect.signature(step.task.fn).bind(*arguments, **options).arguments
        answer: Callable[[], Answer] = self.dask.submit(step.task, parameters).result
        return answer


@contextmanager
def pool_of(workers: int | str | None) -> Iterator[Pool]:
    """None is this process; a number, so many processes on this machine; else a Dask scheduler's address."""
    if workers is None:
        yield Pool()
        return
    runner = _runner(str(workers).strip())
    import dask

    with dask.config.set(_DASK), quiet("distributed"), runner:
        yield (pool := Pool(runner))
        if pool.client and not runner.address:  # Our workers are about to be stopped.
            pool.client.run(drain)


def _connect(runner: Any) -> Any:
    try:
        client = runner.client
    except OSError:
        raise Outage(f"No Dask scheduler answers at {runner.address}. Check --workers.") from None
    try:
        releases = set(client.run(_get_ready).values())
    except ImportError:
        releases = {None}
    if releases - {__version__}:
        raise TimecutError(f"Every Dask worker needs timecut {__version__}, as here. Install it on them.")
    return client


def _get_ready() -> str:
    """On each worker. It would else do its imports in the middle of receiving its first cases."""
    import_module("timecut.flows.validate")
    return __version__


def _runner(workers: str) -> Any:
    local = workers.isdecimal() and 1 <= int(workers) <= MAX_WORKERS
    if not local and not re.fullmatch(r"((tcp|tls)://)?[\w.\[\]:-]+:\d+", workers):
        raise InputError(f"--workers takes a number from 1 to {MAX_WORKERS}, or an address such as tcp://dask:8786.")
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise InputError("--workers needs Dask. Install timecut with its extra `dask`.") from None
    if not local:
        return DaskTaskRunner(address=workers)
    return DaskTaskRunner(
        cluster_kwargs={
            "n_workers": int(workers),
            "threads_per_worker": 1,
            "memory_limit": 0,  # Dask would restart a worker at its equal share, while others' shares lie idle.
            "host": HOST,
            "security": True,  # A scheduler runs whatever it is sent, so other users of this machine are kept out.
            "dashboard_address": None,
            "scheduler_kwargs": {"dashboard_address": f"{HOST}:0"},
            "silence_logs": logging.CRITICAL,
            "env": {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL", "PYTHONWARNINGS": "ignore"},
        }
    )
