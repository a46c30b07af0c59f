"""The screen for one case that is on both sides of the cut, under two ids."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from timecut.arrays import Days, Ints, Mask
from timecut.leakage.hashing import Hashes, row_hashes
from timecut.leakage.leak import Leak
from timecut.leakage.matching import Column
from timecut.leakage.sample import Feature, drawn_rows
from timecut.leakage.statistics import correlation
from timecut.likelihood import divergence, surprise

NEEDED = 9.0
SIFTING_FEATURES = 4
"""The most varied few tell nearly all cases apart, so the others are read only for the cases that are left."""


def same_case_twice(
    features: pd.DataFrame, opened: Days, endings: pd.DataFrame, cut: date, among: Mask | None = None
) -> Leak | None:
    """Pairs of cases that are alike in every feature and in `endings`, their outcomes, and like no third case.

    Cases are often alike by chance, and customers do come back. So the pairs count only if they lie across the cut
    more often than chance has it, or end alike more often than chance has it.
    """
    before = opened < np.datetime64(cut)
    rows = np.arange(len(before)) if among is None else np.flatnonzero(among)
    if before[rows].all() or not before[rows].any() or not (lasting := _lasting(features, opened)):
        return None
    first, second, crowds = _only_pairs([features[name] for name in lasting], rows)
    across = before[first] != before[second]
    if not across.any():
        return None
    ending = row_hashes((column for _, column in endings.items()), len(before))
    ended = [endings.iloc[side].notna().any(axis=1).to_numpy() for side in (first, second)]
    told = across & ended[0] & ended[1]
    unlike = ended[0] & ended[1] & (ending[first] != ending[second])
    found = across & ~unlike
    straddle = unlike[across].sum() <= 0.1 * told.sum() and _straddle(across[~unlike], before[rows].mean())
    # Where three are often alike, two are alike by chance, and end alike if the features are strong.
    distinctive = told.any() and crowds <= 0.25 * len(first)
    if not straddle and not (distinctive and _end_alike(~unlike[told], ending, first[told], second[told])):
        return None
    evidence = (
        f"{found.sum():,} cases opened from the cut on are each the same as one opened before it, in every feature "
        "and outcome, which is far more than chance: the model would be scored on cases that it was trained on."
    )
    return Leak("same_case_twice", (), int(found.sum()), evidence, (int(first[found][0]), int(second[found][0])))


def _lasting(features: pd.DataFrame, opened: Days) -> list[str]:
    """The most varied first, without those that follow the calendar: a case that is entered again gets new ones."""
    rows, alike = drawn_rows(opened, None, 1, most=2000), {}
    for name, column in features.items():
        feature = Feature.of(str(name), column.iloc[rows])
        same_bin = float(np.sum((feature.counts / len(rows)) ** 2))
        trend = abs(correlation(feature.ranks, np.arange(len(rows), dtype=np.float64)))
        if trend < 0.9 and np.mean(np.diff(feature.codes) != 0) >= (1 - same_bin) / 2:
            alike[feature.name] = same_bin
    return sorted(alike, key=alike.__getitem__)


def _only_pairs(columns: Sequence[Column], rows: Ints) -> tuple[Ints, Ints, int]:
    """The two rows of each set of values that occurs just twice among `rows`, and how many sets occur more often."""
    hashes = row_hashes(columns[:SIFTING_FEATURES], len(columns[0]))[rows]
    ordered = np.sort(hashes)
    rows = rows[pd.Series(hashes).isin(ordered[1:][ordered[1:] == ordered[:-1]])]
    hashes = row_hashes((column.iloc[rows] for column in columns), len(rows))
    values, counts = np.unique(hashes, return_counts=True)
    paired = np.flatnonzero(pd.Series(hashes).isin(values[counts == 2]))
    rows = rows[paired[np.argsort(hashes[paired], kind="stable")]]
    return rows[::2], rows[1::2], int((counts > 2).sum())


def _straddle(across: Mask, share_before: float) -> bool:
    chance = 2 * share_before * (1 - share_before)
    return bool(across.sum() >= 0.8 * len(across) > 0 and len(across) * divergence(across.mean(), chance) >= NEEDED)


def _end_alike(alike: Mask, ending: Hashes, first: Ints, second: Ints) -> bool:
    """Against the same cases paired at random. Features that merely predict well agree less than always."""
    shuffles = np.random.default_rng(0).choice(second, (10, len(second)))
    by_chance = ending[first] == ending[shuffles]
    misses, chance_misses = (~alike).mean(), (~by_chance).mean()
    return bool(
        misses <= chance_misses / 20
        and surprise(int(alike.sum()), len(alike), int(by_chance.sum()), by_chance.size) >= NEEDED
    )
