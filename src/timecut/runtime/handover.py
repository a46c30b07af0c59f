"""What a Python caller hands to a flow. Prefect stores flow parameters, so specs and DataFrames go beside them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

lazy import pandas as pd

from timecut.spec import Spec

type CaseSource = pd.DataFrame | str | None
"""An alias is evaluated on demand; a dataclass evaluates its annotations at once, which would import pandas."""


@dataclass(frozen=True)
class Handover:
    spec: Spec
    data: CaseSource = None
    """In place of `data.path`."""


class Slot[Value]:
    """A context variable that pickles by name: Prefect sends a flow's globals to Dask, and a plain one would not go."""

    def __init__(self, name: str) -> None:
        self._variable: ContextVar[Value | None] = ContextVar(name, default=None)

    def get(self) -> Value | None:
        return self._variable.get()

    @contextmanager
    def holding(self, value: Value) -> Iterator[None]:
        token = self._variable.set(value)
        try:
            yield
        finally:
            self._variable.reset(token)

    def __reduce__(self) -> str:
        return self._variable.name


handed: Slot[Handover] = Slot("handed")
handed_options: Slot[Mapping[str, object]] = Slot("handed_options")
"""For each of many specs. A model's address among them may hold a password."""
