"""How many threads a model may use."""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

lazy from threadpoolctl import ThreadpoolController

LEAST_CELLS = 2_000_000


def threads_for(cells: int) -> AbstractContextManager[object]:
    """One thread for a matrix smaller than 100,000 cases by 20 features.

    More gain nothing there, and on a busy machine they spin while they wait for each other, which made a small fit
    eighty times as slow.
    """
    limit: AbstractContextManager[object] = (
        _get_controller("sklearn" in sys.modules).limit(limits=1) if cells < LEAST_CELLS else nullcontext()
    )
    return limit


@cache
def _get_controller(is_sklearn_imported: bool) -> Any:
    """A controller knows only the libraries loaded before it, so `is_sklearn_imported` is its cache key."""
    return ThreadpoolController()
