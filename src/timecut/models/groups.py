"""Groups within groups: judges in courts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from timecut.arrays import Ints
from timecut.models.encoder import common_levels, is_numeric, level_codes
from timecut.models.splits import thinned

NESTED_SHARE = 0.95
LEAST_MEAN_SIZE = 3
MAX_CASES = 100_000


@dataclass(frozen=True)
class Tier:
    """The groups at one depth. A group is a value within a parent, and an empty value is a value like any other."""

    column: str
    levels: tuple[str, ...]
    keys: Ints
    """Sorted; one for each group, from its parent and its value."""

    @property
    def parents(self) -> Ints:
        return self.keys // (len(self.levels) + 2)


def fit_tiers(inputs: pd.DataFrame, columns: Sequence[str]) -> tuple[Tier, ...]:
    tiers, parent = [], np.zeros(len(inputs), np.int64)
    for column in columns:
        levels = common_levels(inputs[column])
        keys, parent = np.unique(_keys(inputs, column, levels, parent), return_inverse=True)
        tiers.append(Tier(column, levels, keys))
    return tuple(tiers)


def memberships(tiers: Sequence[Tier], inputs: pd.DataFrame) -> list[Ints]:
    """Each case's group at each depth, from the one group of all cases down; -1 for a group never seen."""
    found = [np.zeros(len(inputs), np.int64)]
    for tier in tiers:
        found.append(pd.Index(tier.keys).get_indexer(pd.Index(_keys(inputs, tier.column, tier.levels, found[-1]))))
    return found


def _keys(inputs: pd.DataFrame, column: str, levels: Sequence[str], parent: Ints) -> Ints:
    return parent * (len(levels) + 2) + level_codes(inputs[column], levels) + 1


def default_groups(inputs: pd.DataFrame, features: Sequence[str]) -> tuple[str, ...]:
    """The categorical feature with the most values, which gains most from pooling, under those that it nests in."""
    inputs = inputs.iloc[thinned(np.arange(len(inputs)), MAX_CASES)]
    codes = {
        name: level_codes(inputs[name], common_levels(inputs[name])) + 1
        for name in features
        if not is_numeric(inputs[name])
    }
    sizes = {name: np.count_nonzero(np.bincount(code)) for name, code in codes.items()}
    chain: list[str] = []
    for name in sorted(sizes, key=lambda name: (-sizes[name], name)):
        if not 1 < sizes[name] <= len(inputs) / LEAST_MEAN_SIZE:
            continue
        if not chain or (sizes[name] < sizes[chain[0]] and _nests(codes[chain[0]], codes[name])):
            chain.insert(0, name)
    return tuple(chain)


def _nests(child: Ints, parent: Ints) -> bool:
    """Whether knowing the child removes nearly all the errors of guessing the commonest parent."""
    width = parent.max() + 1
    pairs, counts = np.unique(child * width + parent, return_counts=True)
    first_of_child = np.flatnonzero(np.diff(pairs // width, prepend=-1))
    errors = len(child) - np.maximum.reduceat(counts, first_of_child).sum()
    return bool(errors <= (1 - NESTED_SHARE) * (len(child) - np.bincount(parent).max()))
