"""Class-conditional split conformal sets: the options that cannot be ruled out (Sadinle, Lei and Wasserman 2019)."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Floats, Ints, Mask


def set_cutoffs(probabilities: Floats, truth: Ints, coverage: float) -> Floats:
    """For each option, the least probability at which it is in a set, so that `coverage` of its own cases hold it.

    An option with too few cases for that promise is in every set.
    """
    cutoffs = np.zeros(probabilities.shape[1])
    for option in range(len(cutoffs)):
        own = probabilities[truth == option, option]
        rank = math.floor((len(own) + 1) * (1 - coverage) + 1e-9)
        if 1 <= rank <= len(own):
            cutoffs[option] = np.partition(own, rank - 1)[rank - 1]
    return cutoffs


def written_sets(members: Mask, options: Sequence[str]) -> pd.Categorical:
    """Each case's set as a JSON array, such as `["billing", "sales"]`: any option's name can stand in one."""
    codes = np.zeros(len(members), np.int64)
    for byte in np.packbits(members, axis=1).T:
        codes = pd.factorize(codes * 256 + byte)[0]
    example = np.zeros(codes.max(initial=-1) + 1, np.int64)
    example[codes] = np.arange(len(codes))
    names = np.array(options, object)
    texts = pd.Index([json.dumps(names[row].tolist(), ensure_ascii=False) for row in members[example]], dtype="str")
    return pd.Categorical.from_codes(codes, texts).reorder_categories(texts.sort_values())


def read_sets(column: pd.Series[Any], options: Sequence[str]) -> Mask:
    """Whether each case's set holds each option."""
    sets = column.astype("category").cat
    held = [set(json.loads(text)) for text in sets.categories]
    table = np.array([[option in one for option in options] for one in [*held, set()]], bool)
    members: Mask = table[sets.codes.to_numpy()]
    return members
