"""Whether being restated goes with the outcome. If so, values that were restated unseen carry the outcome too."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.special import ndtri

from timecut.arrays import Days, Floats, Ints, Mask
from timecut.leakage.leak import Leak, first_rows
from timecut.leakage.matching import Column, differs
from timecut.leakage.sample import Feature, Question, questions_about
from timecut.leakage.together import coarse

PERIODS = 10
CHANCE = 0.0001
"""Of blocking one input whose restatements have nothing to do with the outcome."""
MATERIAL = 0.15
"""The least gap between restated cases and others, in standard deviations of the outcome."""
MIN_RESTATED = 5


def restated_with_outcome(
    name: str, first: Column, latest: Column, opened: Days, outcomes: Mapping[str, Column]
) -> Leak | None:
    """For cases that were seen twice, with an input's `first` and `latest` values."""
    restated = differs(first, latest)
    period = np.argsort(np.argsort(opened, kind="stable")) * PERIODS // max(len(opened), 1)
    old, new = coarse(Feature.of(name, first)), coarse(Feature.of(name, latest))
    measures = [
        (question, what, score)
        for target, outcome in outcomes.items()
        for question in questions_about(target, outcome)
        if question.answerable and restated[question.rows].sum() >= MIN_RESTATED
        for what, score in _scores(question)
    ]
    needed = -ndtri(CHANCE / 2 / max(len(measures), 1))
    for question, what, score in measures:
        rows, changed = question.rows, restated[question.rows]
        if _beyond_chance(changed, score, period[rows]) >= needed:
            how = what.format(f"{score[changed].mean():.0%}", f"{score[~changed].mean():.0%}")
        elif _told(new[rows][changed], score[changed]) - _told(old[rows][changed], score[changed]) >= needed:
            how = "the new values say far more of it than the first ones did"
        else:
            continue
        evidence = f"Having {name} restated goes with {question.what}: {how}."
        return Leak("restated", (name,), int(restated.sum()), evidence, first_rows(restated), question.target)
    return None


def _scores(question: Question) -> Iterator[tuple[str, Floats]]:
    if not question.classes:
        yield "those cases rank above {} of all on average, against {} for the others", question.ranks
    for at in range(len(question.classes) == 2, len(question.classes)):
        ended = question.classes[at].replace("{", "{{").replace("}", "}}")
        yield f"{{}} of those cases {ended}, against {{}} of the others", (question.answers == at).astype(np.float64)


def _beyond_chance(changed: Mask, score: Floats, period: Ints) -> float:
    """Mantel and Haenszel's statistic within periods of opening, since recent cases are restated most; 0 if slight."""
    cases = np.maximum(np.bincount(period), 1)
    residual = score - (np.bincount(period, score) / cases)[period]
    share = np.bincount(period, changed) / cases
    gap, weight = abs(residual @ changed), (cases * share * (1 - share)).sum()
    variance = (share * (1 - share) * np.bincount(period, residual**2) * cases / np.maximum(cases - 1, 1)).sum()
    if not variance or gap < MATERIAL * score.std() * weight:
        return 0.0
    # Less one case's worth, or a single rare outcome among a few restated cases would count for too much.
    return float((gap - np.abs(residual).max()) / np.sqrt(variance))


def _told(codes: Ints, score: Floats) -> float:
    """The root of the chi-squared between bins, in standard errors, and no less than chance gives."""
    if not score.var():
        return 0.0
    counts = np.bincount(codes)
    between = (np.bincount(codes, score - score.mean()) ** 2 / np.maximum(counts, 1)).sum() / score.var()
    return float(np.sqrt(max(between, np.count_nonzero(counts))))
