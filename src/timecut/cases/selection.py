"""Filters that read how a case ended."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from timecut.arrays import Mask
from timecut.cases.sources import ending_columns
from timecut.leakage.matching import with_columns
from timecut.reading import Table
from timecut.reading.expressions import written_names
from timecut.reading.names import folded
from timecut.spec import Spec


@dataclass(frozen=True)
class Selection:
    target: str | None
    """None for `data.where`."""
    endings: tuple[str, ...]
    """The columns that it reads and should not."""
    kept: Mask
    eligible: Mask
    """The cases that its other conditions let through."""


def selections(table: Table, spec: Spec, logged: Collection[str]) -> Iterator[Selection]:
    statuses = written_names(spec.data.open_when) if spec.data.open_when else ()
    unknown = {folded(name) for name in (*ending_columns(spec), *statuses)} - {folded(name) for name in logged}
    unknown -= {folded(spec.data.opened)}
    for target, where in [(None, spec.data.where), *((name, each.where) for name, each in spec.targets.items())]:
        read = dict.fromkeys(map(table.spelling, written_names(where))) if where else {}
        if where and (endings := tuple(name for name in read if folded(name) in unknown)):
            kept = table.matches(where)
            # What the filter would keep if every case had ended like one that it does keep.
            donors = np.resize(np.flatnonzero(kept) if kept.any() else np.arange(len(kept)), len(kept))
            alike = {name: table.frame[name].array[donors] for name in table.frame.columns if folded(name) in unknown}
            eligible = replace(table, frame=with_columns(table.frame, alike)).matches(where)
            yield Selection(target, endings, kept, kept | eligible)
