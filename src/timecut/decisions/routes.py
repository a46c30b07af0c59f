"""A model with a rule: each case gets a decision and one of three routes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from timecut.arrays import Floats, Ints, Mask
from timecut.decisions.cascade import Second
from timecut.decisions.certify import NEVER, Certificate
from timecut.decisions.rule import Rule, certified_rule, cost_rule
from timecut.decisions.sets import written_sets
from timecut.decisions.settings import PROBABILITY_FLOOR
from timecut.exhibits import Listing
from timecut.metrics.choice import SLACK
from timecut.metrics.estimate import share_estimate
from timecut.models.answers import Answers, as_labels
from timecut.models.base import Fitted, Model
from timecut.spec import Target
from timecut.wording import percent

ROUTES = ("automatic", "review", "below_floor")
MODELS = ("first", "second", "unanswered")
"""Which model of a cascade gave the decision. `unanswered`: the first passed it on, and the second had no answer."""
NOT_YET = "not automatable yet"


@dataclass(frozen=True)
class Routed:
    """Adds `decision` and `route` to the model's predictions; `set` with triage; `decided_by` with a cascade."""

    model: Model
    rule: Rule | None
    """None decides nothing alone."""
    probability_floor: float
    second: Second | None = None
    second_rule: Rule | None = None

    @property
    def name(self) -> str:
        return self.model.name + (f", then {self.second.name}" if self.second else "")

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        answers = Answers(self.model.predict(inputs))
        options, top = answers.options, answers.top.copy()
        rule = self.rule or Rule(np.full(len(options), NEVER))
        decision, automatic = rule.decide(answers.probabilities, np.where(np.isnan(top), -1, answers.chosen))
        more = {}
        if rule.cutoffs is not None:
            more["set"] = written_sets(answers.probabilities >= rule.cutoffs, options)
        if self.second and self.second_rule:
            decided_by = np.where(automatic, 0, 2)
            rows, probabilities = _ask(self.second, inputs, ~automatic & ~np.isnan(top), options)
            decision[rows], automatic[rows] = self.second_rule.decide(probabilities, probabilities.argmax(axis=1))
            top[rows], decided_by[rows] = probabilities.max(axis=1), 1
            more["decided_by"] = as_labels(decided_by, MODELS)
        route = np.where(automatic, 0, np.where(top >= self.probability_floor - SLACK, 1, 2))
        return answers.frame.assign(decision=as_labels(decision, options), route=as_labels(route, ROUTES), **more)


def _ask(second: Second, inputs: pd.DataFrame, passed: Mask, options: tuple[str, ...]) -> tuple[Ints, Floats]:
    """The positions of the passed cases that the second model answers, and its probabilities for them."""
    rows = np.flatnonzero(passed)
    probabilities = second.probabilities(inputs.iloc[rows], options)
    answered = ~np.isnan(probabilities).any(axis=1)
    return rows[answered], probabilities[answered]


def probability_floor(target: Target) -> float:
    given = (keys.probability_floor for keys in (target.triage, target.costs) if keys)
    return next((floor for floor in given if floor is not None), PROBABILITY_FLOOR)


def fit_routes(model: Model, scored: pd.DataFrame, inputs: pd.DataFrame, target: Target) -> Fitted:
    """`model` with the target's rule. `scored` has its predictions and the outcomes for `inputs`, all new to it."""
    answers, triage = Answers(scored), target.triage
    options = answers.options
    rule = cost_rule(target.costs, options)
    second = Second.of(target.cascade, options, tuple(inputs.columns)) if target.cascade else None
    routed = Routed(model, rule, probability_floor(target), second, rule if second else None)
    if triage is None:
        note = "The thresholds follow from the costs, and hold only as far as the probabilities are calibrated."
        return Fitted(routed, (note,), (_cost_listing(options, rule),))
    models = 2 if second else 1
    first, certificates = certified_rule(rule, answers.probabilities, answers.truth, triage, models=models)
    shown = dict(zip(options, certificates, strict=False))
    routed = replace(routed, rule=first)
    if second:
        passed = ~first.decide(answers.probabilities, answers.chosen)[1]
        rows, probabilities = _ask(second, inputs, passed, options)
        rule, certificates = certified_rule(rule, probabilities, answers.truth[rows], triage, models=models)
        shown |= {f"{option} (second model)": each for option, each in zip(options, certificates, strict=False)}
        routed = replace(routed, second_rule=rule)
    if triage.method == "sets":
        note = (
            f"A case is automatic if its conformal set, fitted on {len(scored):,} cases, holds one option. For "
            f"each option, {percent(triage.coverage)} of its cases have it in their set. The accuracy floor is not "
            "certified, only tested."
        )
        return Fitted(routed, (note,))
    note = (
        f"Thresholds were certified on {len(scored):,} cases that the model never saw. For cases like those, automatic "
        f"decisions of every option are at least {percent(triage.accuracy_floor)} right, with a chance of "
        f"{percent(triage.delta)} at most that one is not."
    )
    refusals = [f"{name}: {_finding(each)}." for name, each in shown.items() if not each.cleared]
    more = [f"{len(refusals) - 5} more options are {NOT_YET}."] if len(refusals) > 5 else []
    return Fitted(routed, (note, *refusals[:5], *more), (_certificate_listing(shown),))


def _finding(certificate: Certificate) -> str:
    if certificate.cleared:
        return "certified"
    if certificate.needed is None:
        return f"{NOT_YET}; even the surest of its {certificate.cases:,} answers are not accurate enough"
    return f"{NOT_YET}; it has {certificate.cases:,} answers, and it would take {certificate.needed:,} or more"


def _certificate_listing(certificates: dict[str, Certificate]) -> Listing:
    return Listing(
        "thresholds",
        "Certified thresholds",
        "For each predicted option, the lowest probability at which its answers were shown to keep the floor.",
        ("Option", "Answers", "Threshold", "Cleared", "Accuracy", "Finding"),
        tuple(
            (
                name,
                each.cases,
                each.threshold if each.cleared else None,
                each.cleared,
                share_estimate(1 - each.errors / each.cleared, each.cleared) if each.cleared else None,
                _finding(each),
            )
            for name, each in certificates.items()
        ),
        shares=("Accuracy",),
    )


def _cost_listing(options: tuple[str, ...], rule: Rule) -> Listing:
    return Listing(
        "thresholds",
        "Thresholds from cost",
        "The probability from which deciding an option alone costs less than a review.",
        ("Option", "Threshold"),
        tuple(zip(options, rule.thresholds.round(6).clip(0).tolist(), strict=True)),
    )
