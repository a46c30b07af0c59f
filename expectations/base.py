"""What our expectations share: how they read a batch, and the shape of their results."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from great_expectations.expectations.expectation import BatchExpectation

from timecut.arrays import Days, Mask
from timecut.leakage.leak import Leak
from timecut.leakage.matching import Column, is_labels
from timecut.reading import Format, Table
from timecut.timerules import Moments

INSTANTS = " (UTC)"
"""A column of days may have a fellow with this suffix, which holds the instants of those values that have a time."""


@dataclass(frozen=True)
class Rows:
    """A batch's columns, typed as a spec's data would be."""

    frame: pd.DataFrame

    @cached_property
    def _table(self) -> Table:
        return Table("the batch", self.frame, np.arange(1, len(self.frame) + 1), Format(), "row")

    def moments(self, name: str) -> Moments:
        if name + INSTANTS in self.frame:
            return Moments(self.days(name), self.frame[name + INSTANTS].to_numpy("datetime64[us]"))
        return self._table.dates(name)

    def days(self, name: str) -> Days:
        return self._table.dates(name).days

    def column(self, name: str) -> Column:
        column = self.frame[name]
        is_typed = is_labels(column) or column.dtype.kind == "M" or column.dtype == np.float64
        return column if is_typed else self._table.feature(name)

    def columns(self, names: Sequence[str]) -> pd.DataFrame:
        return pd.DataFrame({name: self.column(name) for name in names}, self.frame.index, copy=False)

    def mask(self, name: str | None) -> Mask:
        return np.ones(len(self.frame), bool) if name is None else self.frame[name].to_numpy(bool)


def rows_of(execution_engine: Any, domain: Mapping[str, Any]) -> Rows:
    return Rows(execution_engine.get_domain_records(domain).reset_index(drop=True))


def result_of(leaks: Iterable[Leak | None], cases: int, **details: object) -> dict[str, Any]:
    """It does not pass where nothing was checked. `examples` are positions in the batch."""
    found = [leak for leak in leaks if leak]
    listed = [{**asdict(leak), "columns": list(leak.columns), "examples": list(leak.examples)} for leak in found]
    return {
        "success": cases > 0 and not any(leak.blocking for leak in found),
        "result": {
            "observed_value": " ".join(leak.evidence for leak in found) or f"Nothing found in {cases:,} cases.",
            "element_count": cases,
            "details": {"leaks": listed, **details},
        },
    }


def leaks_in(result: Mapping[str, Any]) -> list[Leak]:
    return [
        Leak(**{**leak, "columns": tuple(leak["columns"]), "examples": tuple(leak["examples"])})
        for leak in result["details"]["leaks"]
    ]


class RowsExpectation(BatchExpectation, ABC):
    """One call into the core, on the batch's rows."""

    @abstractmethod
    def _leaks(self, rows: Rows) -> Iterable[Leak | None]: ...

    def _validate(
        self, metrics: dict[str, Any], runtime_configuration: Any = None, execution_engine: Any = None
    ) -> dict[str, Any]:
        rows = rows_of(execution_engine, self._get_domain_kwargs())
        return result_of(self._leaks(rows), len(rows.frame))
