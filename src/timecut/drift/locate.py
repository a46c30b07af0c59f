"""Where among the cases a change lies."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.special import ndtri

from timecut.arrays import Floats, Ints, Mask
from timecut.drift.bins import sampled
from timecut.drift.observed import Observed, Profile
from timecut.kinds.base import SEGMENT

LEAST_CASES = 20
CHANCE = 0.02
"""That a place is named although the change is the same everywhere."""

Grouping = tuple[str, Ints, Callable[[int], str]]
"""A column, each case's group, and what a group is called."""


def locate(
    observed: Observed,
    rows: Ints,
    values: Floats,
    now: Mask,
    before: Mask,
    features: Sequence[Profile] = (),
    *,
    skip: str = "",
) -> str:
    """A sentence on the segments and features where `values` moved more than elsewhere.

    The arrays have an entry for each of the holdout's `rows`.
    """
    later, earlier = sampled(np.flatnonzero(now)), sampled(np.flatnonzero(before))
    picked = np.concatenate([later, earlier])
    groupings = [group for group in _groupings(observed, rows[picked], features) if group[0] != skip]
    if not groupings or not len(later):
        return ""
    scores = [_contrasts(codes, values[picked], len(later)) for _, codes, _ in groupings]
    least = -ndtri(CHANCE / max(sum(np.count_nonzero(score) for score in scores), 1))
    found = sorted(
        (
            (score.max(), f"{name} is {label(int(score.argmax()))}")
            for score, (name, _, label) in zip(scores, groupings, strict=True)
        ),
        reverse=True,
    )
    places = [place for score, place in found[:3] if score > least]
    if places:
        return f"The change is largest where {', and where '.join(places)}."
    return f"No segment{' or feature' if features else ''} stands out."


def _groupings(observed: Observed, rows: Ints, features: Sequence[Profile]) -> Iterator[Grouping]:
    segments = {name.removeprefix(SEGMENT): name for name in observed.holdout.columns if name.startswith(SEGMENT)}
    for name, column in segments.items():
        codes, levels = observed.holdout[column].iloc[rows].factorize(use_na_sentinel=False)
        yield name, codes, [repr(str(level)) for level in levels].__getitem__
    cases, counted = observed.held[rows], observed.features
    for profile in features:
        if profile.column not in segments and profile.column in counted.frame:
            values = counted.column(profile.column, cases)
            yield profile.column, profile.bins.codes(values).astype(np.int64), profile.bins.label


def _contrasts(codes: Ints, values: Floats, split: int) -> Floats:
    """For each group, the z score of its change against the others', in the direction of the whole change."""
    groups = int(codes.max()) + 1
    (count, total), (old_count, old_total) = (
        (np.bincount(codes[side], minlength=groups), np.bincount(codes[side], values[side], groups))
        for side in (slice(split), slice(split, None))
    )
    # One more case at the overall mean gives a group that is new a past to be compared with.
    usual = (old_total + old_total.sum() / max(int(old_count.sum()), 1)) / (old_count + 1)
    moved = total - count * usual
    own = np.bincount(codes[:split], (values[:split] - (total / np.maximum(count, 1))[codes[:split]]) ** 2, groups)
    past = values[split:].var() * count**2 / (old_count + 1) if old_count.any() else 0
    noise = np.maximum(own, count * values[:split].var()) + past
    inside, outside = np.maximum(count, 1), np.maximum(split - count, 1)
    contrast = moved / inside - (moved.sum() - moved) / outside
    error = np.sqrt(noise / inside**2 + (noise.sum() - noise) / outside**2 + 1e-12)
    scores: Floats = np.sign(moved.sum()) * contrast / error * (np.minimum(inside, outside) >= LEAST_CASES)
    return scores
