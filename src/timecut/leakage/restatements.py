"""What changed between two exports of one table.

A *snapshot* is a DataFrame with a row for each case: `id`, `opened`, `closed` if the data has it, `input.NAME` as
exported, `outcome.KEY` where it was known, and `first.NAME`, the earliest value known, for an input that was ever
restated. Its `attrs`, which Parquet keeps, hold `as_of`, `definition`, `lag_days`, `one_in` and `from_run`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from timecut.arrays import Days, Ints, Mask
from timecut.leakage.hashing import id_hashes
from timecut.leakage.matching import Column, differs, is_labels, positions
from timecut.leakage.statistics import correlation, ranks
from timecut.models.encoder import as_numbers
from timecut.timerules import NO_DAY, latest_day

INPUT, OUTCOME, FIRST = "input.", "outcome.", "first."
KNOWN = "known."
"""For an input that runs have stopped reading: the cases whose first value is carried on."""
LATE_SHARE = 0.05
MIN_LATE = 5
MAX_CELLS = 10_000_000


@dataclass(frozen=True)
class Restatement:
    """Positions in the later snapshot, unless said otherwise."""

    since: date
    """The earlier snapshot's as-of date."""
    from_run: bool
    """It was kept by a run, and is not one of `data.earlier`."""
    one_in: int
    """Above 1, only one case in so many was kept to compare with, and all that follows is of those."""
    shared: Ints
    """The cases in both that opened on the same day in both."""
    shared_before: Ints
    """Their positions in the earlier snapshot."""
    changed: Mapping[str, Ints]
    """For each input that differs in some case."""
    relabelled: Ints
    """An outcome that was known is now another, or is gone."""
    added: Ints
    """New cases that opened early enough to have been in the earlier snapshot."""
    removed: Ints
    """Positions in the earlier snapshot."""
    reopened: Ints
    redated: Ints
    """The opening or the closing date is another."""
    closed_late: Ints
    """Shown as open, and now said to have closed by then."""
    lag_days: int | None
    """The time within which 95% of closings arrive; None if too few were late to tell."""

    @property
    def other_cases(self) -> bool:
        """Whether so much differs that the ids must stand for other cases now, as row numbers would."""
        many = 0.1 * len(self.shared)
        all_changed = len(self.changed) > 1 and all(len(rows) > many for rows in self.changed.values())
        return len(self.redated) > len(self.shared) / 2 or (all_changed and len(self.relabelled) > many)


def as_of(snapshot: pd.DataFrame) -> date:
    return date.fromisoformat(snapshot.attrs["as_of"])


def comparable(earlier: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame | None:
    """What `later` can be compared with: nothing if it is a replay of an older file.

    If the spec has since named or read ids or dates otherwise, it is the inputs alone, and those only if most cases
    still have their id and their opening day.
    """
    if as_of(earlier) > as_of(later):
        return None
    if earlier.attrs["definition"] == later.attrs["definition"]:
        return earlier
    inputs = earlier[[name for name in earlier.columns if name != "closed" and not name.startswith(OUTCOME)]]
    return inputs if len(compare(inputs, later).shared) > len(inputs) / 2 else None


def thinned(snapshot: pd.DataFrame) -> pd.DataFrame:
    """Small enough to keep after every run. The cases are picked by id, so each run keeps the same ones."""
    one_in = 1 << int(np.ceil(np.log2(max(snapshot.size / MAX_CELLS, 1))))
    kept = (snapshot if one_in == 1 else snapshot[_picked(snapshot, one_in)]).reset_index(drop=True)
    kept.attrs = {**snapshot.attrs, "one_in": one_in, "from_run": True}
    return kept


def _picked(snapshot: pd.DataFrame, one_in: int, rows: Ints | slice = slice(None)) -> Mask:
    ids = snapshot["id"].iloc[rows]
    if one_in == 1:
        return np.ones(len(ids), bool)
    return np.asarray((id_hashes(ids) >> np.uint64(32)) % one_in == 0)


def compare(earlier: pd.DataFrame, later: pd.DataFrame) -> Restatement:
    """Only the inputs and outcomes that both hold are compared."""
    before = positions(later["id"], earlier["id"])
    both = np.flatnonzero(before >= 0)
    opened, opened_before = _days(later, "opened"), _days(earlier, "opened")
    same_day = opened[both] == opened_before[before[both]]
    rows, old = both[same_day], before[both[same_day]]
    has_closings = "closed" in earlier and "closed" in later
    closed, closed_before = (
        _days(each, "closed") if has_closings else np.full(len(each), NO_DAY) for each in (later, earlier)
    )
    now, then, since = closed[rows], closed_before[old], np.datetime64(as_of(earlier))
    reopened, due = np.isnat(now) & ~np.isnat(then), now <= since

    def changes(name: str) -> Mask:
        return differs(earlier[name].iloc[old], later[name].iloc[rows])

    names = [str(name) for name in later if name in earlier]
    changed = {name.removeprefix(INPUT): rows[changes(name)] for name in names if name.startswith(INPUT)}
    relabelled = np.zeros(len(rows), bool)
    for name in (name for name in names if name.startswith(OUTCOME)):
        relabelled |= changes(name) & earlier[name].notna().to_numpy()[old] & ~reopened
    added = (before < 0) & (opened < np.datetime64(latest_day(opened_before, as_of(earlier)), "D"))
    if not np.isnat(closed_before).any():
        # A file of closed cases gains each one as it closes.
        added &= closed < since
    if earlier.attrs["one_in"] > 1 and (earlier["id"].dtype.kind in "iu") != (later["id"].dtype.kind in "iu"):
        added[:] = False  # Numbers and texts hash differently, so nothing says which cases the sample would have held.
    gone = np.ones(len(earlier), bool)
    gone[before[both]] = False
    new, lost = np.flatnonzero(added), np.flatnonzero(gone)
    return Restatement(
        since=as_of(earlier),
        from_run=earlier.attrs["from_run"],
        one_in=max(earlier.attrs["one_in"], later.attrs["one_in"]),
        shared=rows,
        shared_before=old,
        changed={name: where for name, where in changed.items() if len(where)},
        relabelled=rows[relabelled],
        added=new[_picked(later, earlier.attrs["one_in"], new)],
        removed=lost[_picked(earlier, later.attrs["one_in"], lost)],
        reopened=rows[reopened],
        redated=np.union1d(both[~same_day], rows[(now < then) | (now > then)]),
        closed_late=rows[due & np.isnat(then)],
        lag_days=measured_lag((since - now[due]).view(np.int64), np.isnat(then[due])),
    )


def _days(snapshot: pd.DataFrame, column: str) -> Days:
    return snapshot[column].to_numpy("datetime64[D]")


def measured_lag(age: Ints, missing: Mask) -> int | None:
    """From closings that were `age` days old at an export, and whether it lacked them.

    The share missing at an age is the chance of a longer delay. Its falling (isotonic) fit crosses 5% where the
    running sum of the excess over 5% is greatest.
    """
    if missing.sum() < MIN_LATE:
        return None
    excess = np.cumsum(np.bincount(age, missing - LATE_SHARE))
    return int(np.append(0, excess).argmax())


def recoded(old: Column, new: Column) -> bool:
    """Whether most values changed and yet say the same: another unit, or other names for the same categories."""
    old, new = old.iloc[:100_000], new.iloc[:100_000]
    filled = old.notna().to_numpy()
    if filled.sum() < 30 or not np.array_equal(filled, new.notna()) or old.nunique() < 2:
        return False
    old, new = old[filled], new[filled]
    if differs(old, new).mean() <= 0.5:
        return False
    if not is_labels(old) and not is_labels(new):
        return abs(correlation(ranks(as_numbers(old)), ranks(as_numbers(new)))) > 0.9999
    pairs = len(pd.DataFrame({"old": old.array, "new": new.array}).drop_duplicates())
    return old.nunique() == pairs == new.nunique() and pairs < len(old) / 2
