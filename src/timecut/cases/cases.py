"""The data as every later step sees it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import pandas as pd

from timecut.arrays import Days, Ints, Mask
from timecut.cases.selection import Selection
from timecut.findings import Finding
from timecut.kinds.base import Kind
from timecut.leakage.restatements import Restatement
from timecut.periods import Period
from timecut.reading import Table
from timecut.records import Source
from timecut.timerules import Moments


@dataclass(frozen=True)
class TargetColumns:
    kind: Kind
    outcome: pd.Series[Any] | None
    """As saved; empty for a case that closed after the as-of date."""
    horizon: Days | None
    kept: Mask
    """By the target's own `where`."""
    exported: pd.Series[Any] | None
    """The outcome whatever the as-of date. For the leakage checks only."""


@dataclass(frozen=True)
class Restated:
    exported: pd.Series[Any]
    """The input as the file has it, where the cases have its earliest value."""
    seen: Mask
    """The cases that were in an earlier export or run."""


@dataclass(frozen=True)
class Export:
    """The file whatever the as-of date, for the checks: a leak was written when the file was, so it shows there."""

    last_day: date
    closed: Days | None
    wanted: Mask
    """By `data.where`."""
    selections: tuple[Selection, ...]
    line_word: str
    dates: Mapping[str, Moments]
    """The features that are dates, and have no record of when they were set."""
    logged: tuple[str, ...]
    """The inputs that come from `data.history`."""
    restated: Mapping[str, Restated]
    compared: tuple[Restatement, ...]
    """With each earlier export and run, the latest first."""
    snapshot: pd.DataFrame | None
    """What a later run needs to see what was restated, to keep with `to_parquet`. None without `data.id`."""
    table: Table | None
    """Every row and column as read, if the spec names suites of the user's own."""


@dataclass(frozen=True)
class Cases:
    """A row for each case that was not rejected, in the file's order. Frames are on a RangeIndex."""

    source: Source
    ids: pd.Series[Any]
    """Without `data.id`, a number made from the case's opening day and inputs."""
    lines: Ints
    opened: Moments
    closed: Days | None
    """NaT for a case that was open on the as-of date."""
    inputs: pd.DataFrame
    categories: tuple[str, ...]
    """The inputs that the spec says are labels."""
    segments: pd.DataFrame
    recorded: Mapping[str, Moments]
    targets: Mapping[str, TargetColumns]
    excluded: Mask
    """By `data.where`, by rule 8, or for opening after the as-of date."""
    as_of: date
    cut: date
    lag: Period
    rejected_rows: int
    findings: tuple[Finding, ...]
    export: Export

    def __len__(self) -> int:
        return len(self.lines)
