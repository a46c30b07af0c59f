"""The errors that a user is meant to read. Each names the place, the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches

lazy from timecut.secrets import redact


class TimecutError(Exception):
    """Our fault or a service's."""

    exit_code = 1
    result: object = None
    """What the run did complete: one target's trouble does not stop the others."""


class InputError(TimecutError, ValueError):
    """A bad spec or bad input."""

    exit_code = 2


class ModelUnavailableError(InputError):
    """A model cannot be loaded, crashes, or no longer reproduces its stored predictions. It stops one target."""


class StoredFormatError(TimecutError):
    """A stored document does not conform to its format."""


class LeakError(TimecutError):
    """An input that was not known when its case opened, where there is no result to carry the finding."""

    exit_code = 3


class CannotFit(TimecutError):
    """The cases before the cut are too few, or too alike, for this model. It stops one target, not the run."""


def as_ours(error: Exception) -> TimecutError:
    """Any error as one that is safe to show and log. A library's message may quote an address with its password."""

    if isinstance(error, TimecutError):
        return error
    return TimecutError(redact(f"{type(error).__name__}: {error}")).with_traceback(error.__traceback__)


def suggestion(word: str, known: Iterable[str], *, likeness: float = 0.6) -> str:
    """A sentence that names the nearest known word, with a leading space; empty if none is near."""
    by_folded = {name.casefold(): name for name in known}
    near = get_close_matches(word.casefold(), by_folded, n=1, cutoff=likeness)
    return f" Did you mean {by_folded[near[0]]!r}?" if near else ""
