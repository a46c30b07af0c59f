"""A full disk or a service that has gone, told in plain words. The libraries' own messages run to pages."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from timecut.errors import TimecutError, as_ours
from timecut.secrets import redact

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NO_ROOM_SAID = re.compile(r"database or disk is full|disk I/O error|No space left on device|File too large")
_MLFLOW_GONE = re.compile(r"API request to .* failed with (exception|timeout|error code 50[234])|OperationalError")


class Outage(TimecutError):
    """It would stop every later step too, so the run ends at once."""


class PrefectOutage(Outage):
    pass


def explained(error: Exception) -> TimecutError:
    """Any error as one that is safe to show and log."""
    if isinstance(error, TimecutError):
        return error
    library, text = type(error).__module__.partition(".")[0], str(error)
    if getattr(error, "errno", None) in _NO_ROOM or _NO_ROOM_SAID.search(text):
        cause = "A write failed: the disk is full, or a limit on the size of files was reached. Make room and run again"
    elif library == "mlflow" and _MLFLOW_GONE.search(text) and (uri := os.environ.get("MLFLOW_TRACKING_URI")):
        cause = f"MLflow at {redact(uri)} does not answer. Run again once it is up"
    else:
        return as_ours(error)
    return Outage(f"{cause}; the next run tidies up.").with_traceback(error.__traceback__)


@contextmanager
def explaining() -> Iterator[None]:
    """Prefect logs and stores whatever a task or flow raises, and a library's message may quote a password."""
    try:
        yield
    except Exception as error:
        raise explained(error) from None
