"""Which step is running, for whoever listens: the terminal shows it."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def announce(step: str) -> None:
    """An empty text says that nothing is running."""
    if hear := listener.get():
        hear(step)
