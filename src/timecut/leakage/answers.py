"""The screen for one feature that all but gives the answer."""

from dataclasses import dataclass

import numpy as np

from timecut.arrays import Floats, Ints
from timecut.leakage.sample import MIN_CASES, Feature, Question
from timecut.leakage.statistics import auc_error, neighbour_agreement, table_auc


@dataclass(frozen=True)
class Limits:
    auc: float
    honest_auc: float
    """The measured AUC must also be above this one beyond chance."""
    explained: float
    """For an outcome that is a number: the share of the variance of its ranks."""


ALONE = Limits(auc=0.90, honest_auc=0.86, explained=0.95)
STANDARD_ERRORS = 2.0


def gives_answer(feature: Feature, question: Question, limits: Limits = ALONE) -> str | None:
    """The figure that shows it, if the feature is stronger than the limits."""
    if question.only_certainty:
        return None
    return (_gives_class if question.classes else _gives_number)(feature, question, limits)


def _gives_class(feature: Feature, question: Question, limits: Limits) -> str | None:
    """Each class against the others, weighted by its number of cases."""
    table = question.table(feature)
    cases = table.sum(axis=(0, 2))
    present = [1] if len(cases) == 2 else np.flatnonzero(cases).tolist()
    fits = [_best_order(feature, table[:, at], table.sum(axis=1) - table[:, at]) for at in present]
    auc = float(np.average([auc for auc, _ in fits], weights=cases[present]))
    error = auc_error(limits.honest_auc, cases.max(), cases.sum() - cases.max())
    beyond_chance = limits.honest_auc + STANDARD_ERRORS * error
    # The normal law overstates how often chance gives a perfect ranking.
    perfect = auc >= 0.995 and cases.sum() - cases.max() >= 10
    if auc < limits.auc or not (perfect or auc >= beyond_chance):
        return None
    codes = feature.codes[question.rows]
    agreement = [
        neighbour_agreement(score[codes], question.answers == at) for at, (_, score) in zip(present, fits, strict=True)
    ]
    return f"AUC {auc:.3f}" if np.average(agreement, weights=cases[present]) >= limits.auc - 0.1 else None


def _best_order(feature: Feature, hits: Floats, misses: Floats) -> tuple[float, Floats]:
    """The best AUC, and its score for each bin: a number's own order, or rates learned on the other half."""
    base = hits.sum() / (hits.sum() + misses.sum())
    rates = (hits + base) / (hits + misses + 1)
    crossed = np.mean([table_auc(rates[:, 1 - half], hits[:, half], misses[:, half]) for half in (0, 1)])
    fits = [(float(crossed), rates.mean(axis=1))]
    if feature.levels is None:
        for place_of_missing in (0, feature.size) if feature.counts[0] else (0,):
            order = np.append(place_of_missing, np.arange(1.0, feature.size))
            auc = table_auc(order, hits.sum(axis=1), misses.sum(axis=1))
            fits.append((auc, order) if auc > 0.5 else (1 - auc, -order))
    return max(fits, key=lambda fit: fit[0])


def _gives_number(feature: Feature, question: Question, limits: Limits) -> str | None:
    codes, outcome = feature.codes[question.rows], question.ranks
    explained, means = _explained(codes, outcome)
    if explained < limits.explained and feature.counts[0]:
        # A copy of the outcome with gaps in it is still a copy.
        codes, outcome = codes[codes > 0], outcome[codes > 0]
        if len(codes) >= 2 * MIN_CASES and outcome.var() > question.ranks.var() / 2:
            explained, means = _explained(codes, outcome)
    if explained < limits.explained or neighbour_agreement(means[codes], outcome) < 0.75:
        return None
    return f"it explains {explained:.1%} of the variation in rank"


def _explained(codes: Ints, outcome: Floats) -> tuple[float, Floats]:
    """R squared of the bins' means, adjusted for their number; and those means."""
    counts = np.bincount(codes)
    means = np.bincount(codes, outcome) / np.maximum(counts, 1)
    freedom = len(codes) - np.count_nonzero(counts)
    if freedom < MIN_CASES / 2:
        return 0.0, means
    within = (outcome @ outcome - counts @ means**2) / freedom
    return min(float(1 - within / outcome.var(ddof=1)), 1.0), means
