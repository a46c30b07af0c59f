"""The checks that need no statistics: a row breaks the rule, or it does not."""

from collections.abc import Collection, Sequence
from datetime import date

import numpy as np

from timecut.arrays import Days, Mask
from timecut.leakage.hashing import id_hashes
from timecut.leakage.leak import Leak, first_rows
from timecut.leakage.matching import Column
from timecut.reading.names import folded
from timecut.timerules import MAX_MISSING_SHARE, Moments, recorded_late

MAX_REPEATS_SHOWN = 10


def repeated_ids(ids: Column, among: Mask | None = None) -> Leak | None:
    """Its examples are the rows of the first id that is repeated."""
    rows = np.arange(len(ids)) if among is None else np.flatnonzero(among)
    ids = ids if len(rows) == len(ids) else ids.iloc[rows]
    hashes = np.sort(id_hashes(ids))
    if (hashes[1:] != hashes[:-1]).all() or not (twice := ids.duplicated(keep=False).to_numpy()).any():
        return None
    same = rows[twice][ids[twice].isin(ids[twice].iloc[:1]).to_numpy()]
    evidence = f"{twice.sum():,} rows share their id with another."
    return Leak("duplicate_id", (str(ids.name),), int(twice.sum()), evidence, tuple(same[:MAX_REPEATS_SHOWN].tolist()))


def closed_before_opened(name: str, closed: Days, opened: Days) -> Leak | None:
    return _where(closed < opened, "closed_before_opened", name, "cases closed before they opened")


def inputs_that_are_outcomes(inputs: Sequence[str], outcomes: Collection[str], rows: int) -> list[Leak]:
    endings = {folded(name) for name in outcomes}
    return [
        Leak("feature_is_outcome", (name,), rows, f"{name} is an input, but it is what says how or when a case ended.")
        for name in inputs
        if folded(name) in endings
    ]


def recorded_after_opened(name: str, filled: Mask, recorded: Moments, opened: Moments, among: Mask) -> list[Leak]:
    """Rule 6. A late date counts even beside an empty value: an overwritten value cannot be undone by blanking it."""
    late, undated = recorded_late(recorded, opened) & among, np.isnat(recorded.days) & filled & among
    found = (
        _where(late, "recorded_after_opened", name, f"cases have a {name} that was recorded after they opened"),
        _where(undated, "no_recorded_date", name, f"cases have a {name} with no recorded date", blocking=False),
    )
    return [leak for leak in found if leak]


def dated_later(name: str, dates: Moments, opened: Moments, among: Mask | bool = True) -> Leak | None:
    """A feature that is a date, and for some cases a later one than their opening."""
    late = recorded_late(dates, opened) & among
    if not late.any():
        return None
    evidence = f"{name} is later than the opening in {late.sum():,} cases."
    return Leak("date_after_opened", (name,), int(late.sum()), evidence, first_rows(late))


def selects_on_outcome(named: Sequence[str], outcomes: Collection[str], kept: Mask) -> Leak | None:
    """For a filter that reads the columns `named`. It blocks if it drops more than may be missing (rule 2)."""
    endings = {folded(name) for name in outcomes}
    if kept.all() or not (columns := tuple(name for name in named if folded(name) in endings)):
        return None
    dropped = int((~kept).sum())
    evidence = (
        f"where selects on {' and '.join(columns)}, which is not known at opening, and leaves out {dropped:,} cases "
        f"({dropped / len(kept):.1%}). The figures hold only for cases that end so."
    )
    blocking = dropped > MAX_MISSING_SHARE * len(kept)
    return Leak("where_selects_on_outcome", columns, dropped, evidence, first_rows(~kept), blocking=blocking)


def crossing_the_cut(trained: Mask, opened: Days, known: Days, cut: date) -> list[Leak]:
    """Rule 3, given the day on which each case's outcome is `known`."""
    day = np.datetime64(cut)
    found = (
        _where(trained & (opened >= day), "holdout_in_training", None, "training cases belong to the holdout"),
        _where(trained & ~(known < day), "training_outcome_after_cut", None, "training outcomes came too late"),
    )
    return [leak for leak in found if leak]


def _where(rows: Mask, check: str, column: str | None, what: str, *, blocking: bool = True) -> Leak | None:
    if not rows.any():
        return None
    count = int(rows.sum())
    return Leak(check, (column,) if column else (), count, f"{count:,} {what}.", first_rows(rows), blocking=blocking)
