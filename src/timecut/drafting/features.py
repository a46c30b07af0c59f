"""Which columns can be features, and why each of the others cannot."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from timecut.arrays import Days
from timecut.cases import Cases
from timecut.cases.endings import endings_of, included
from timecut.drafting.columns import ID, Columns, says, words
from timecut.leakage.rules import dated_later
from timecut.leakage.sample import MIN_CASES, drawn_rows
from timecut.leakage.screens import screen
from timecut.spec import MAX_FEATURES

MAX_KIN = 4
MIN_GAPS = 10
MAX_SEGMENT_VALUES = 20
_GENERAL_WORDS = ("date", "dt", "d", "time", "case", "last", "next", "first", "end")


def unusable(columns: Columns, taken: Collection[str]) -> dict[str, str]:
    """The columns with no other part in the spec that could tell a model nothing, and why."""
    reasons = dict(columns.unreadable) | dict.fromkeys(
        columns.passages, "lists or long texts, which only the evidence model reads"
    )
    for name, values in columns.typed.items():
        if not values.notna().any():
            reasons[name] = "empty"
        elif (distinct := values.nunique(dropna=False)) == 1:
            reasons[name] = "the same for every case"
        elif distinct > max(len(values) / 2, MIN_CASES) and (
            name in columns.labels or says(name, "|".join(ID)) or columns.counts_rows(name)
        ):
            reasons[name] = "different for most cases, like an id"
    usable = [name for name in columns.typed if name not in reasons and name not in taken]
    reasons |= dict.fromkeys(usable[MAX_FEATURES:], f"past the limit of {MAX_FEATURES:,} features")
    return {name: reason for name, reason in reasons.items() if name not in taken}


def clocks(columns: Columns, opened: Days, features: list[str]) -> dict[str, str]:
    """Numbers that only rise with the opening day, such as its year. Later cases have values that no model met."""
    dated = np.flatnonzero(~np.isnat(opened))
    rows = dated[np.argsort(opened[dated])]
    firsts = np.unique(opened[rows], return_index=True)[1]
    found, numbers = [], columns.numbers
    for name in (name for name in features if name in numbers):
        least, most = (end.reduceat(numbers[name][rows], firsts) for end in (np.minimum, np.maximum))
        if (most[:-1] <= least[1:]).all() and len(np.unique(least)) > 2:
            found.append(name)
    return dict.fromkeys(found, "only rises with the opening date, like a year or a serial number")


def suspected_leaks(cases: Cases, features: list[str]) -> dict[str, str]:
    """The evidence against each feature that `check` would stop at. As there, the holdout is not screened."""
    among = included(cases)
    dated = (dated_later(name, days.take(among), cases.opened.take(among)) for name, days in cases.export.dates.items())
    leaks = {leak.columns[0]: leak.evidence for leak in dated if leak}
    # What a screen finds depends on which other features there are, so it runs until it finds no more.
    while kept := [name for name in features if name not in leaks]:
        rows = drawn_rows(cases.opened.days, cases.cut, len(kept), among)
        found = screen(
            cases.inputs[kept].iloc[rows].reset_index(drop=True),
            cases.opened.days[rows],
            None if cases.export.closed is None else cases.export.closed[rows],
            endings_of(cases, rows).columns,
            last_day=cases.export.last_day,
        ).leaks
        if not found:
            break
        leaks |= {leak.columns[0]: leak.evidence for leak in found}
    return leaks


def kin_of(suspects: Collection[str], columns: Columns, features: list[str]) -> dict[str, str]:
    """Features that seem to have been written along with a suspect column, though no screen can tell."""
    stems: dict[tuple[str, ...], str] = {}
    gaps: dict[bytes, str] = {}
    for name in suspects:
        stem, filled = _stem(name), columns.typed[name].notna().to_numpy()
        stems.setdefault(stem, name)
        # A late date's first word names something that happened later: hardship_start_date.
        if columns.typed[name].dtype.kind == "M" and stem and stem[0] not in _GENERAL_WORDS:
            stems.setdefault(stem[:1], name)
        if filled.mean() < 0.5:
            gaps.setdefault(filled.tobytes(), name)
    # Columns that are merely numbered, x1 to x50, have nothing else in common.
    sharing = Counter(_stem(name) for name in columns.typed)
    stems = {stem: name for stem, name in stems.items() if sharing[stem] <= MAX_KIN}
    kin = {}
    for name in features:
        if (stem := _stem(name)) and (like := stems.get(stem) or stems.get(stem[:1])):
            kin[name] = f"named like {like}"
        elif like := gaps.get(columns.typed[name].notna().to_numpy().tobytes()):
            kin[name] = f"filled in for the same cases as {like}"
    return kin


def written_with(outcome: str, columns: Columns, features: list[str]) -> dict[str, str]:
    """Features that are empty only where the outcome is, as a cancelled flight has no time in the air."""
    lacking = columns.typed[outcome].isna().to_numpy()
    gaps = {name: columns.typed[name].isna().to_numpy() for name in features}
    return {
        name: f"empty only where {outcome} is"
        for name, empty in gaps.items()
        if empty.sum() >= max(MIN_GAPS, lacking.sum() / 2) and lacking[empty].all()
    }


def _stem(name: str) -> tuple[str, ...]:
    return tuple(word for word in words(name).split() if not word.isdigit())[:2]


def likely_segment(columns: Columns, names: Collection[str]) -> str | None:
    """The first column of labels that parts the cases into a few groups."""
    for name, values in columns.labels.items():
        few = 2 <= len(values.cat.categories) <= MAX_SEGMENT_VALUES
        if name in names and few and values.notna().mean() > 0.95 and not columns.is_flag(name):
            return name
    return None
