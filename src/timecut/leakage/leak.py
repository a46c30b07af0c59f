"""What a check says about rows of a frame, before they are given lines and ids."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from timecut.arrays import Ints, Mask

EXAMPLES = 3


@dataclass(frozen=True)
class Leak:
    check: str
    columns: tuple[str, ...]
    """The column to blame comes first."""
    rows: int
    evidence: str
    examples: tuple[int, ...] = ()
    """Positions of a few rows that show it."""
    target: str | None = None
    blocking: bool = True


def first_rows(rows: Ints | Mask) -> tuple[int, ...]:
    positions = np.flatnonzero(rows) if rows.dtype == bool else np.sort(rows)
    return tuple(positions[:EXAMPLES].tolist())


def middle_row(rows: Ints) -> int:
    """Of rows in the order of opening: the first and the last are seldom typical."""
    return int(rows[len(rows) // 2])


def first_for_each_column(leaks: Iterable[Leak]) -> tuple[Leak, ...]:
    """One reason to drop a column is enough; one that blocks comes before one that does not."""
    first: dict[tuple[str, ...], Leak] = {}
    for leak in sorted(leaks, key=lambda leak: not leak.blocking):
        first.setdefault(leak.columns[:1], leak)
    return tuple(first.values())
