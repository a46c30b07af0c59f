"""Screens for features that were written when a case closed. They need no outcome."""

from dataclasses import replace

import numpy as np
from scipy.special import kl_div

from timecut.arrays import Floats, Mask
from timecut.leakage.answers import Limits, gives_answer
from timecut.leakage.leak import Leak, first_rows, middle_row
from timecut.leakage.sample import MIN_CASES, Feature, Question, Sample
from timecut.likelihood import surprise

TELLS_STATE = Limits(auc=0.95, honest_auc=0.88, explained=1)
STRAY = 0.03
"""The share of open cases that may have a value, in a column that is otherwise filled in at closing."""
NEEDED_OPEN = 7
"""Where so many cases should be open, chance leaves none open about once in a thousand times."""
WEEK = 7


def filled_once_closed(feature: Feature, sample: Sample, needed: float) -> Leak | None:
    """Open cases all have one blank (empty, 0, "N") that closed ones lack; or the value tells the two apart."""
    is_open = sample.is_open
    if is_open.all() or not is_open.any():
        return None
    filled = feature.codes != np.bincount(feature.codes[is_open]).argmax()
    if filled[is_open].mean() <= STRAY and _blank_because_open(feature, sample, filled, needed):
        evidence = (
            f"{feature.name} is {feature.wording(~filled)} in {(is_open & ~filled).sum():,} of {is_open.sum():,} open "
            f"cases, but has another value in {filled[~is_open].mean():.0%} of closed ones: "
            "it looks filled in at closing."
        )
        return Leak("filled_once_closed", (feature.name,), int(filled.sum()), evidence, first_rows(sample.rows[filled]))
    if figure := _tells_state(feature, sample):
        evidence = f"{feature.name} tells open cases from closed ones ({figure}): it looks rewritten at closing."
        examples = (middle_row(sample.rows[is_open]), middle_row(sample.rows[~is_open]))
        return Leak("filled_once_closed", (feature.name,), len(is_open), evidence, examples)
    return None


def _blank_because_open(feature: Feature, sample: Sample, filled: Mask, needed: float) -> bool:
    is_open = sample.is_open
    # Only closed cases that opened next to an open one are compared, since a column may have been dropped one year.
    change = np.flatnonzero(np.diff(is_open))
    beside = np.union1d(change, change + 1)
    controls = beside[~is_open[beside]]
    compared = min(int(is_open.sum()), len(controls))
    stray, usual = filled[is_open].mean(), filled[controls].mean()
    if stray > usual / 10 or surprise(stray * compared, compared, usual * len(controls), len(controls)) < needed:
        return False
    # The values may mark a quick kind of case. Not so if, going by their own durations, some should still be open.
    should_be_open = _chance_open(filled, sample)[filled].sum()
    is_empty = feature.codes[(~filled).argmax()] == 0
    return bool(should_be_open >= max(4 if is_empty else NEEDED_OPEN, 10 * int((filled & is_open).sum())))


def _chance_open(kind: Mask, sample: Sample) -> Floats:
    """For every case, the chance that it would be open if it were of a kind, going by the closed ones of that kind."""
    took = np.sort(sample.run[kind & ~sample.is_open])
    return 1 - np.searchsorted(took, sample.age, "right") / len(took)


def _tells_state(feature: Feature, sample: Sample) -> str | None:
    if feature.levels is None:
        # A number's order may honestly tell slow cases from quick ones; being empty, or at its usual value, does not.
        codes = np.where(feature.codes == feature.counts[1:].argmax() + 1, 2, feature.codes > 0)
        feature = replace(feature, codes=codes, size=3, levels=("other", "usual"))
    is_open = sample.is_open
    state = Question(None, "", np.ones(len(is_open), bool), is_open.astype(np.int64), ("closed", "open"))
    figure = gives_answer(feature, state, TELLS_STATE)
    return figure if figure and not _marks_quick_cases(feature, sample) else None


def _marks_quick_cases(feature: Feature, sample: Sample) -> bool:
    """Among cases that opened lately, a quick kind has honestly closed while the others have not.

    Its youngest cases are then open too, whereas a value that is written at closing is missing from them.
    """
    is_open = sample.is_open
    quick = (np.bincount(feature.codes, is_open, feature.size) < is_open.mean() * feature.counts)[feature.codes]
    if sample.age.min() > np.median(sample.run[quick & ~is_open]) + WEEK:
        return False
    chance = _chance_open(quick, sample).mean()
    expected, still_open = (quick & ~is_open).sum() * chance / (1 - chance), (quick & is_open).sum()
    return bool(still_open > expected / 2 or kl_div(still_open, expected) < NEEDED_OPEN)


def follows_closing(feature: Feature, sample: Sample) -> Leak | None:
    """The closing date in disguise: its year, its month, a number given out in the order of closing."""
    assert sample.closed is not None
    by_closing = sample.closing_order[feature.codes[sample.closing_order] > 0]
    by_opening = np.flatnonzero(~sample.is_open & (feature.codes > 0))
    # Cases closed on one day may share an honest value, a court that sits on Tuesdays, so only changes of day count.
    closing_steps = np.diff(feature.codes[by_closing])[np.diff(sample.closed[by_closing]).astype(bool)] != 0
    opening_steps = np.diff(feature.codes[by_opening])[np.diff(sample.opened[by_opening]).astype(bool)] != 0
    if len(closing_steps) < MIN_CASES or np.count_nonzero(opening_steps) < MIN_CASES:
        return None
    by_close, by_open = closing_steps.mean(), opening_steps.mean()
    if by_close > by_open / 4 or by_open * len(closing_steps) < MIN_CASES:
        return None
    evidence = (
        f"{feature.name} follows the closing date: it changes between {by_close:.0%} of cases that closed one after "
        f"the other, and {by_open:.0%} of those that opened so."
    )
    return Leak("follows_closing", (feature.name,), len(by_closing), evidence, first_rows(sample.rows[by_closing]))
