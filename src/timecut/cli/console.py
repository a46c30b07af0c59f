"""Progress on long steps, in a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.live import Live
lazy from rich.spinner import Spinner

from timecut.runtime.progress import listener


@contextmanager
def progress() -> Iterator[None]:
    """A spinner with the step's name, from the first step on. It leaves nothing behind, and stays out of logs."""
    if not sys.stderr.isatty():
        yield
        return

    spinner = Spinner("dots")
    live = Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False)

    def hear(step: str) -> None:
        spinner.update(text=step)
        live.start() if step else live.stop()

    token = listener.set(hear)
    try:
        yield
    finally:
        listener.reset(token)
        live.stop()
