"""Running flows against the embedded or a shared Prefect server, so that all is recorded and nothing printed."""

import logging
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

lazy import httpx
lazy from prefect.context import SettingsContext, get_settings_context
lazy from prefect.events.worker import EventsWorker
lazy from prefect.logging.handlers import APILogWorker
lazy from prefect.settings import Settings

from timecut.runtime.embedded import HOST, Server, inside_a_flow, start
from timecut.runtime.environment import NO_PROFILE, variables
from timecut.runtime.outages import PrefectOutage

_NEEDED_LATER = ("mlflow.store.tracking.sqlalchemy_store", "sklearn.linear_model", "sklearn.ensemble")


@contextmanager
def prefect_session(home: Path) -> Iterator[None]:
    """Flows called inside are recorded, whole, on the embedded or the shared server, and print nothing.

    Inside a caller's own flow they are its subflows, on its server.
    """
    if inside_a_flow():
        yield
        return
    if server := start(home):
        server.meanwhile(_NEEDED_LATER)
    with connected(server), quiet("prefect", "prefect._internal", "EventsWorker", "urllib3"):
        try:
            yield
        finally:
            drain()


def server_variables(server: Server | None) -> dict[str, str]:
    """For ours, or else for the shared one. Prefect logs its address, so a password in it moves to its own setting."""
    if server:
        # A proxy in the environment must not be asked for our own loopback server.
        bypass = os.environ.get("no_proxy", os.environ.get("NO_PROXY", ""))
        if HOST not in bypass:
            os.environ["no_proxy"] = ",".join(filter(None, (bypass, HOST)))
        return server.variables | NO_PROFILE
    address = urlsplit(os.environ["PREFECT_API_URL"])
    login, _, host = address.netloc.rpartition("@")
    plain = {"PREFECT_API_URL": address._replace(netloc=host).geturl()}
    return plain | ({"PREFECT_API_AUTH_STRING": unquote(login)} if login else {})


@contextmanager
def connected(server: Server | None) -> Iterator[None]:
    """Prefect's settings, read afresh for our `server` or the shared one: its import may have come before them."""

    with variables(settings := server_variables(server)):
        context = _fresh_settings()
    try:
        with context:
            yield
    except Exception as error:
        causes = (error, error.__cause__)
        refused = any(isinstance(each, httpx.HTTPStatusError) and each.response.status_code == 401 for each in causes)
        if not refused and not any(isinstance(each, httpx.HTTPError) for each in causes):
            raise
        if server:
            raise PrefectOutage(f"The embedded Prefect server failed. Is the disk full? See {server.log}.") from None
        trouble = "refuses us. Check PREFECT_API_AUTH_STRING" if refused else "does not answer. Run again once it is up"
        raise PrefectOutage(
            f"Prefect at {settings['PREFECT_API_URL']} {trouble}. `timecut status` shows what is recorded."
        ) from None


def drain() -> None:
    """Send the task records and logs that this process still holds."""

    with ThreadPoolExecutor() as threads:  # Where an event loop runs, as in a notebook, they would only promise to.
        for worker in (EventsWorker, APILogWorker):
            threads.submit(worker.drain_all, 10)


def _fresh_settings() -> AbstractContextManager[object]:

    return SettingsContext(profile=get_settings_context().profile, settings=Settings())


@contextmanager
def quiet(*names: str) -> Iterator[None]:
    """Prefect puts a handler on the root logger, which would print what it and other libraries log."""
    before = {logger: (logger.propagate, logger.handlers) for logger in map(logging.getLogger, names)}
    for logger in before:
        logger.propagate, logger.handlers = False, [logging.NullHandler()]
    try:
        yield
    finally:
        for logger, was in before.items():
            logger.propagate, logger.handlers = was
