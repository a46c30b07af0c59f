"""The same validation at earlier cuts, on the data from before the spec's cut alone. It spends no holdout."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from timecut.attempts import Terms
from timecut.backtest_exhibits import backtest_exhibits
from timecut.cases import Cohort
from timecut.errors import InputError
from timecut.freezing import Given, freeze
from timecut.judging import judge, outline
from timecut.kinds.base import scored_rows
from timecut.models.base import SEED, Training
from timecut.periods import DAYS_IN, as_date
from timecut.records import Retrial, Slice, TargetResult
from timecut.segments import slice_of
from timecut.spec import Spec

MAX_CUTS = 24
RANDOM_SHARE = 0.3
_OWN_STREAM = (SEED, 0x5EED)
"""Data simulated from a common seed would otherwise be split along its own first column."""


def before_cut(cohort: Cohort) -> Cohort:
    """The cohort as the data spoke of it on the day before its cut."""
    cases = cohort.cases
    day = min(cohort.cut - timedelta(1), cases.as_of)
    return replace(
        cohort, cases=replace(cases, as_of=day, excluded=cases.excluded | (cases.opened.days > np.datetime64(day)))
    )


def earlier_cuts(cohort: Cohort, asked: int | Sequence[date]) -> list[date]:
    """By default, firsts of months spread over the later 60% of the matured cases that a model could have met."""
    count = asked if isinstance(asked, int) else len(asked)
    if not 1 <= count <= MAX_CUTS:
        raise InputError(f"A backtest takes 1 to {MAX_CUTS} cuts, not {count}.")
    if not isinstance(asked, int):
        if max(asked) >= cohort.cut:
            raise InputError(f"{max(asked)} is not before the spec's cut, {cohort.cut}. A backtest sees nothing later.")
        return sorted(set(asked))
    opened = np.sort(cohort.timeline.opened[cohort.trained])
    first_known = np.append(cohort.timeline.matures[cohort.trained], np.datetime64(cohort.cut)).min()
    if (after := opened[opened > first_known]).size:  # An earlier cut would have nothing to train on.
        opened = after
    picks = opened[(np.linspace(0.4, 1, count, endpoint=False) * len(opened)).astype(int)] if len(opened) else opened
    return [as_date(month) for month in np.unique(picks.astype("datetime64[M]"))]


class _Timeless(Cohort):
    """Deals the training cases out over their dates at random, so that no choice about the model can use time."""

    def training(self, *, since: date | None = None, most: int | None = None) -> Training:
        training = super().training(most=most)
        if self.timeline.horizon is None:  # An open case's follow-up is tied to its date.
            return training
        dealt = training.take(np.random.default_rng(SEED).permutation(len(training)))
        return replace(dealt, opened=training.opened, matures=training.matures)


def retrial(spec: Spec, cohort: Cohort, cut: date | None, given: Given | None) -> Retrial:
    """The validation at an earlier cut; or, with none, on a random 30% of the cases after fitting on the rest."""
    fitted_on, scored_on = (replace(cohort, cut=cut),) * 2 if cut else _random_split(cohort)
    frozen = freeze(fitted_on, given)
    holdout = scored_on.predicted(frozen.model)
    result = judge(spec, scored_on, frozen, holdout, Terms())
    ages = _by_age(cohort, scored_rows(holdout), cut) if cut and frozen.model else ()
    trained, counts = int(fitted_on.trained.sum()), result.counts
    counts = replace(counts, trained=trained, excluded=counts.excluded + counts.trained - trained)
    return Retrial(cut, result.verdict, result.model, result.holdout, counts, result.metrics, ages)


def _random_split(cohort: Cohort) -> tuple[Cohort, Cohort]:
    cases = cohort.cases
    drawn = np.random.default_rng(_OWN_STREAM).random(len(cases)) < RANDOM_SHARE
    fitted, scored = (replace(cases, excluded=cases.excluded | out) for out in (drawn, ~drawn))
    first_day = as_date(cases.opened.days.min())
    return _Timeless(cohort.name, fitted, cohort.features, cohort.cut), replace(cohort, cases=scored, cut=first_day)


def summarise(spec: Spec, cohort: Cohort, retrials: Sequence[Retrial], random_split: Retrial) -> TargetResult:
    result = outline(spec, cohort, cohort.predicted(None))
    passed = sum(each.verdict == "pass" for each in retrials)
    sentence = (
        f"It would have passed at {passed} of {len(retrials)} earlier cuts; "
        f"a random split would have said {random_split.verdict}."
    )
    if modelless := sum(each.model is None for each in retrials):
        sentence += f" At {modelless} of them there was nothing to train on: the history before the cut is too short."
    exhibits = backtest_exhibits(result.headline, retrials, random_split)
    return replace(result, sentence=sentence, backtest=tuple(retrials), random_split=random_split, exhibits=exhibits)


def _by_age(cohort: Cohort, scored: pd.DataFrame, cut: date) -> tuple[Slice, ...]:
    """In steps that all cuts share: the shortest that gives the earliest possible cut at most about eight."""
    opened = cohort.timeline.opened[cohort.trained]
    if not len(scored) or not len(opened):
        return ()
    longest = (opened.max().item() - np.sort(opened)[int(0.4 * len(opened))].item()).days / DAYS_IN["months"]
    step = next((months for months in (1, 3, 6, 12, 24) if longest <= 8 * months), 60)
    ages = ((scored["opened"] - pd.Timestamp(cut)).dt.days / DAYS_IN["months"] // step).astype(int)
    return tuple(
        slice_of(cohort.kind, scored[ages == age].reset_index(drop=True), "age", f"{age * step} to {(age + 1) * step}")
        for age in sorted(set(ages))
    )
