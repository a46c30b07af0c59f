"""What must be settled before the heavy libraries are imported."""

import ctypes
import gc
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

PRIVATE = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "GX_ANALYTICS_ENABLED": "false",
}
QUIET = {
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
PATIENCE = {
    # A server that has gone is tried for about a quarter of a minute; the libraries would take up to four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "4",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "60",
    "PREFECT_CLIENT_MAX_RETRIES": "3",
}
_MALLOC = {"MALLOC_TRIM_THRESHOLD_": (-1, 1 << 30), "MALLOC_MMAP_MAX_": (-4, 0), "MALLOC_ARENA_MAX": (-8, 1)}
"""glibc's settings: each one's variable, its number for `mallopt`, and its value."""
_ARROW = {"ARROW_DEFAULT_MEMORY_POOL": "system"}
ONE_HEAP = {name: str(value) for name, (_, value) in _MALLOC.items()} | _ARROW
"""What `reuse_memory` does, for a process that is yet to start."""
NO_PROFILE = {"PREFECT_PROFILES_PATH": os.devnull, "PREFECT_PROFILE": "ephemeral"}


def keep_private() -> None:
    """Turn off the libraries' usage reporting and chatter, and bound their retries, unless the user has set them."""
    set_defaults(PRIVATE | QUIET | PATIENCE)


def set_defaults(values: Mapping[str, str]) -> None:
    for name, value in values.items():
        os.environ.setdefault(name, value)


def get_cache_directory() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (a user may have no home)
    return Path(cache, "timecut")


def own_process() -> None:
    """For the command line: Prefect's profiles are for a shared server, and a broken one stops Prefect's import."""
    logging.raiseExceptions = False  # Else each log line that a failed server refuses is printed, with a traceback.
    if not os.environ.get("PREFECT_API_URL"):
        os.environ.update(NO_PROFILE)


def reuse_memory() -> None:
    """For the command line: one heap for NumPy and Arrow, whose freed blocks are used again.

    By default glibc returns each large array to the kernel, and faulting the next one in took a fifth of a large run.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_defaults(_ARROW)
        for option, value in _MALLOC.values():
            mallopt(option, value)


@contextmanager
def variables(values: Mapping[str, str | None]) -> Iterator[None]:
    """Set environment variables for a while. None removes one."""
    before = {name: os.environ.get(name) for name in values}
    _set(values)
    try:
        yield
    finally:
        _set(before)


def _set(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


@contextmanager
def importing() -> Iterator[None]:
    """Imports make a million lasting objects, and the garbage collector would spend a second revisiting them."""
    collecting, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules + 100:  # What is frozen is never freed, so not on a caller's every run.
            gc.freeze()
        if collecting:
            gc.enable()
