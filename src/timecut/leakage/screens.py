"""Screens for data that does not say when its values were recorded, which is most data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Days, Floats, Ints, Mask
from timecut.leakage.answers import Limits, gives_answer
from timecut.leakage.certainty import certain_range, merely_fast
from timecut.leakage.closing import filled_once_closed, follows_closing
from timecut.leakage.growth import LEAST_STRENGTH, grows_with_time, run_strength
from timecut.leakage.leak import Leak, first_for_each_column, first_rows, middle_row
from timecut.leakage.sample import MIN_CASES, Feature, Question, Sample, drawn_rows
from timecut.leakage.statistics import correlation
from timecut.leakage.together import give_answer_together

Outcomes = Mapping[str, "pd.Series[Any]"]
MAX_COMBINATIONS = 10
NEEDED = 11.0
"""The surprise that rules out chance for one feature and one question. It grows with the logarithm of their number."""
TOO_GOOD = Limits(auc=0.999, honest_auc=0.95, explained=0.999)
_OPENING = "the opening date"


@dataclass(frozen=True)
class Screened:
    every_leak: tuple[Leak, ...]
    """Each screen's first finding on each feature."""
    cases: int
    """How many were looked at."""
    outcomes: tuple[str, ...]
    """Those with enough known cases, and enough variety, to be screened against."""
    doubtful: tuple[str, ...] = ()
    """Features that rise with the length of a case, but not so as to tell a running total from an honest sign."""

    @property
    def leaks(self) -> tuple[Leak, ...]:
        """The first for each feature."""
        return first_for_each_column(self.every_leak)


def screen(
    features: pd.DataFrame,
    opened: Days,
    closed: Days | None = None,
    outcomes: Outcomes | None = None,
    *,
    cut: date | None = None,
    stated: pd.DataFrame | None = None,
    last_day: date | None = None,
) -> Screened:
    """Look for features that know how a case ended, among the cases opened before `cut` (all, if there is none).

    A feature is numbers, dates or categories. An outcome is 0 or 1, numbers or categories, and empty where it is not
    known. `closed` is NaT for a case that was open on `last_day`, by default the latest date. `stated` holds
    predictions, which may be as good as they like short of being the outcome.
    """
    sample = Sample.of(features, opened, closed, drawn_rows(opened, cut, features.shape[1]), last_day)
    if len(sample.rows) < MIN_CASES:
        return Screened((), len(sample.rows), ())
    questions = sample.questions(outcomes or {})
    needed = NEEDED + np.log(max(len(sample.features), 1) * (len(questions) + 1))
    leaks = [leak for feature in sample.features for leak in _leaks_of(feature, sample, questions, needed)]
    alone = {leak.columns[0] for leak in leaks}
    # Of a column that is read both as labels and as numbers, the numbers go on.
    rest = list({feature.name: feature for feature in sample.features if feature.name not in alone}.values())
    leaks += _combinations(rest, sample, questions)
    for name, column in () if stated is None else stated.items():
        prediction = Feature.of(str(name), column.iloc[sample.rows])
        leaks += first_for_each_column(_restates_outcome(prediction, sample, questions))
    screened = dict.fromkeys(question.target for question in questions if question.target is not None)
    blamed = {leak.columns[0] for leak in leaks}
    rising = (each.name for each in rest if each.name not in blamed and run_strength(each, sample) >= LEAST_STRENGTH)
    return Screened(tuple(leaks), len(sample.rows), tuple(screened), tuple(rising))


def _leaks_of(feature: Feature, sample: Sample, questions: Sequence[Question], needed: float) -> list[Leak]:
    if np.count_nonzero(feature.counts) < 2:
        return []
    found = [_gives_answer(feature, sample, questions), _certain(feature, sample, questions, needed)]
    if sample.closed is not None:
        found += [
            filled_once_closed(feature, sample, needed),
            grows_with_time(feature, sample),
            follows_closing(feature, sample),
        ]
    return [leak for leak in found if leak]


def _gives_answer(feature: Feature, sample: Sample, questions: Sequence[Question]) -> Leak | None:
    for question in questions:
        if figure := gives_answer(feature, question):
            evidence = f"{feature.name} by itself all but gives {question.what}: {figure}."
            return _about(question, sample, "gives_answer", (feature.name,), evidence)
    return None


def _certain(feature: Feature, sample: Sample, questions: Sequence[Question], needed: float) -> Leak | None:
    for question in questions:
        if (certain := certain_range(feature, question, needed)) and not merely_fast(certain.rows, question, sample):
            rows = sample.rows[certain.rows]
            return Leak(
                "certain_outcome", (feature.name,), len(rows), certain.evidence, first_rows(rows), question.target
            )
    return None


def _about(question: Question, sample: Sample, check: str, columns: tuple[str, ...], evidence: str) -> Leak:
    rows, answers = sample.rows[question.rows], question.answers
    examples = tuple(middle_row(rows[answers == answer]) for answer in (answers.max(), answers.min()))
    return Leak(check, columns, len(question.rows), evidence, examples, question.target)


def _combinations(features: list[Feature], sample: Sample, questions: Sequence[Question]) -> Iterator[Leak]:
    # A closing date that is written as a number gives the duration only with the opening date.
    opening = Feature.of_numbers(_OPENING, sample.opened.view(np.int64).astype(np.float64))
    features = [feature for feature in features if np.count_nonzero(feature.counts) > 1]
    for question in questions:
        for _ in range(MAX_COMBINATIONS):
            helpers = [opening] if question.target is None else []
            if not (found := give_answer_together([*helpers, *features], question)):
                break
            combination, figure = found
            suspects = [feature for feature in features if feature.name in combination.suspects]
            if not suspects:
                break
            blamed = max(suspects, key=lambda feature: abs(correlation(feature.ranks[question.rows], question.ranks)))
            features = [feature for feature in features if feature is not blamed]
            others = [name for name in combination.members if name != blamed.name]
            columns = (blamed.name, *(name for name in others if name != _OPENING))
            evidence = (
                f"{columns[0]} together with {' and '.join(others)} all but gives {question.what}, "
                f"as {combination.how}: {figure}."
            )
            yield _about(question, sample, "gives_answer_together", columns, evidence)


def _restates_outcome(stated: Feature, sample: Sample, questions: Sequence[Question]) -> Iterator[Leak]:
    for question in questions:
        if question.target is None or question.only_certainty:
            continue
        if _is_copy(stated.values[question.rows], question):
            evidence = f"{stated.name} is stated as a prediction, but it equals {question.what}."
            yield _about(question, sample, "stated_is_outcome", (stated.name,), evidence)
        elif figure := gives_answer(stated, question, TOO_GOOD):
            evidence = f"{stated.name} predicts {question.what} all but perfectly: {figure}."
            yield replace(_about(question, sample, "stated_is_outcome", (stated.name,), evidence), blocking=False)


def _is_copy(values: Floats, question: Question) -> bool:
    """Of the outcome, or of whether it was one option."""
    filled = np.isfinite(values)
    values, answers = values[filled], question.answers[filled]
    if len(values) < MIN_CASES:
        return False
    # Zeros alone all but equal a rare outcome, so the slips must also be few beside the other values.
    unusual = np.count_nonzero(values != np.median(values))
    originals: list[Mask | Ints | Floats] = [answers == at for at in range(len(question.classes))] or [answers]
    slips = min(np.count_nonzero(values != original) for original in originals)
    return bool(unusual and slips <= min(0.001 * len(values), 0.1 * unusual))
