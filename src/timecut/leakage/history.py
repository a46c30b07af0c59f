"""Rule 6 for a change log: each field's value as it stood when the case opened."""

from dataclasses import dataclass

import numpy as np

from timecut.arrays import Ints, Mask
from timecut.timerules import Moments, recorded_late


@dataclass(frozen=True)
class InForce:
    entries: Ints
    """For each case, the position of its last entry recorded by its opening; -1 if it has none."""
    tied: Ints
    """The other entries that were recorded at the very same time as one of those."""
    late: Mask
    """The entries that were recorded after their case opened."""


def in_force(cases: Ints, recorded: Moments, opened: Moments) -> InForce:
    """For one field's entries in any order, given as each one's case and the time at which it was recorded."""
    late = recorded_late(recorded, opened.take(cases))
    visible = np.flatnonzero(~late)
    times, cases = _microseconds(recorded)[visible], cases[visible]
    latest = np.full(len(opened.days), np.iinfo(np.int64).min)
    np.maximum.at(latest, cases, times)
    last = times == latest[cases]
    visible, cases = visible[last], cases[last]
    entries = np.full(len(opened.days), -1)
    entries[cases] = visible
    return InForce(entries, visible[entries[cases] != visible], late)


def _microseconds(moments: Moments) -> Ints:
    """A date without a time counts from the start of its day."""
    starts = moments.days.view(np.int64) * 86_400_000_000
    if moments.instants is None:
        return starts
    return np.where(np.isnat(moments.instants), starts, moments.instants.view(np.int64))
