"""The screen for a value or range in which the outcome is all but certain, while next to it it is not."""

from dataclasses import dataclass
from math import log

import numpy as np

from timecut.arrays import Floats, Ints, Mask
from timecut.leakage.sample import Feature, Question, Sample
from timecut.likelihood import surprise

CERTAIN = 0.95
JUMP = 100
"""The least odds ratio against the neighbouring values. An honest yes-or-no feature of AUC 0.85 has 32."""
JUMP_TO_USUAL = 300
"""The same where the certain outcome is the usual one: "this hardly ever happens here" is often honest."""
MIN_DOUBT = 0.10
"""The least share of the neighbours that must have ended otherwise."""


@dataclass(frozen=True)
class Certainty:
    rows: Mask
    """The known cases that have the value."""
    evidence: str


@dataclass(frozen=True)
class _Counts:
    """Cases in each bin, and those of them that ended in one way."""

    hits: Floats
    cases: Floats

    @classmethod
    def of(cls, table: Floats, outcome: int) -> _Counts:
        return cls(table[:, outcome], table.sum(axis=1))

    def share(self, bins: Ints) -> float:
        """Kept off 0 and 1 by half a case."""
        return float((self.hits[bins].sum() + 0.5) / (self.cases[bins].sum() + 1))

    def nearest(self, bins: Ints, cases: float) -> Ints:
        return bins[: np.searchsorted(np.cumsum(self.cases[bins]), cases) + 1]

    def stands_out(self, bins: Ints, certain: float, jump: float, needed: float) -> bool:
        hits, cases = self.hits[bins].sum(), self.cases[bins].sum()
        rest_hits, rest = self.hits.sum() - hits, self.cases.sum() - cases
        return bool(
            hits >= certain * cases
            and _odds(self.share(bins)) >= jump * _odds((rest_hits + 0.5) / (rest + 1))
            and surprise(hits, cases, rest_hits, rest) >= needed
        )

    @property
    def gains(self) -> Floats:
        """Log likelihood, for each bin, of being all but certain over being like the whole."""
        base = min(self.hits.sum() / self.cases.sum(), CERTAIN)
        return self.hits * log(0.99 / base) + (self.cases - self.hits) * log(0.01 / (1 - base))

    def best_run(self) -> Ints:
        """The run of a number's bins with the greatest gain."""
        total = np.append(0, np.cumsum(self.gains[1:]))
        stop = int(np.argmax(total - np.minimum.accumulate(total)))
        return np.arange(int(np.argmin(total[: stop + 1])), stop) + 1


def certain_range(feature: Feature, question: Question, needed: float) -> Certainty | None:
    """`needed` is the surprise beyond which chance is ruled out."""
    if not question.classes:
        return None
    table = question.table(feature).sum(axis=2)
    # The rarest outcome first: that is the one a leak is usually about.
    for outcome in np.argsort(table.sum(axis=0), kind="stable"):
        if table[:, outcome].any() and (found := _certain_of(int(outcome), table, feature, question, needed)):
            return found
    return None


def merely_fast(rows: Mask, question: Question, sample: Sample) -> bool:
    """Whether the outcome is closing in time, and these cases are sure to only by being quick, as a court can be.

    Then they close sooner than the others that closed in time, yet some others are as quick. A mark left by closing
    in time has neither.
    """
    if sample.closed is None:
        return False
    inside, run = rows[question.rows], sample.run[question.rows]
    hit = question.answers == np.median(question.answers[inside])
    if hit.all() or not (hit & ~inside).any() or run[~hit].min() <= np.quantile(run[hit], 0.9):
        return False
    typical = np.median(run[inside])
    return bool(typical < 0.6 * np.median(run[hit & ~inside]) and (run[~inside] <= typical).mean() >= 0.01)


def _certain_of(outcome: int, table: Floats, feature: Feature, question: Question, needed: float) -> Certainty | None:
    counts = _Counts.of(table, outcome)
    jump = JUMP_TO_USUAL if counts.hits.sum() > counts.cases.sum() / 2 else JUMP
    alone = np.array([0 if feature.levels is None else counts.gains.argmax()])
    if counts.stands_out(alone, CERTAIN, jump, needed):
        beside = _likest_levels(counts, alone) if feature.levels else np.arange(1, feature.size)
        if _jumps(counts, alone, beside, jump):
            return _between_neighbours(outcome, feature, question, alone, counts.share(beside))
    # The coarse bins say cheaply whether the exact edges of a range are worth finding.
    if feature.levels is not None or not counts.stands_out(counts.best_run(), CERTAIN - 0.1, jump / 10, needed / 2):
        return None
    counts = _Counts.of(question.table(feature.exact).sum(axis=2), outcome)
    run = counts.best_run()
    if not counts.stands_out(run, CERTAIN, jump, needed):
        return None
    beside_share = _beside_run(counts, run, jump)
    return None if beside_share is None else _between_neighbours(outcome, feature.exact, question, run, beside_share)


def _odds(share: float) -> float:
    return share / (1 - share)


def _width(counts: _Counts, bins: Ints) -> float:
    return float(np.clip(counts.cases[bins].sum() / 2, 30, 200))


def _jumps(counts: _Counts, bins: Ints, beside: Ints, jump: float) -> bool:
    share = counts.share(beside)
    return share <= 1 - MIN_DOUBT and _odds(counts.share(bins)) >= jump * _odds(share)


def _likest_levels(counts: _Counts, level: Ints) -> Ints:
    """Categories have no order, so a level's neighbours are those that come nearest to being certain."""
    doubtful = np.setdiff1d(np.flatnonzero(counts.hits < CERTAIN * counts.cases), level)
    rates = (counts.hits + 10 * counts.hits.sum() / counts.cases.sum()) / (counts.cases + 10)
    return counts.nearest(doubtful[np.argsort(-rates[doubtful], kind="stable")], _width(counts, level))


def _beside_run(counts: _Counts, run: Ints, jump: float) -> float | None:
    """The outcome's share next to a range, if it falls at once on every side. A trend is alike across an edge."""
    width = _width(counts, run)
    sides = [(run, np.arange(run[0] - 1, 0, -1)), (run[::-1], np.arange(run[-1] + 1, len(counts.cases)))]
    edges = [(counts.nearest(inner, width), counts.nearest(outer, width)) for inner, outer in sides]
    edges = [(inner, outer) for inner, outer in edges if counts.cases[outer].sum() >= 10]
    rest = counts.share(np.r_[1 : run[0], run[-1] + 1 : len(counts.cases)])
    for inner, outer in edges:
        # The edge was put where the outcomes look most unlike, which flatters the end of a steep trend.
        least = 10 * jump if _odds(counts.share(outer)) > 2 * _odds(rest) else jump
        if not _jumps(counts, run, outer, least) or 1 - counts.share(inner) > 0.15 * (1 - counts.share(outer)):
            return None
    return max((counts.share(outer) for _, outer in edges), default=counts.share(np.array([0])))


def _between_neighbours(
    outcome: int, feature: Feature, question: Question, bins: Ints, beside: float
) -> Certainty | None:
    """The finding, if the gap also shows between cases opened one after the other, and so is not the calendar's."""
    rows = question.known & (feature.codes >= bins[0]) & (feature.codes <= bins[-1])
    inside, hit = rows[question.rows], question.answers == outcome
    crossing = np.diff(inside.astype(np.int64))
    telling = crossing @ np.diff(hit.astype(np.int64))
    if telling < max(8, MIN_DOUBT * np.count_nonzero(crossing)):
        return None
    return Certainty(
        rows,
        f"Where {feature.name} is {feature.wording(rows)}, {hit[inside].sum():,} of {inside.sum():,} cases "
        f"{question.classes[outcome]}, against {beside:.0%} of the nearest others, going by {question.what}.",
    )
