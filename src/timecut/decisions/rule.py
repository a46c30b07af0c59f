"""The frozen rule that says which answers may be acted on alone, and how it is fitted."""

from dataclasses import dataclass, replace

import numpy as np

from timecut.arrays import Floats, Ints, Mask
from timecut.decisions.certify import Certificate, certify
from timecut.decisions.costs import cost_thresholds, error_costs
from timecut.decisions.sets import set_cutoffs
from timecut.decisions.settings import Costs, Triage


@dataclass(frozen=True)
class Rule:
    thresholds: Floats
    """For each option, the least probability at which it is decided alone."""
    error_costs: Floats | None = None
    """What a wrong decision for each option is worse than a right one by; None if that is the same for all."""
    cutoffs: Floats | None = None
    """Of the conformal sets."""
    by_sets: bool = False

    def propose(self, probabilities: Floats) -> tuple[Ints, Floats]:
        """The option that would be decided alone, and its probability: NaN if there is none.

        It is the top label; or, where errors differ in cost, the cheapest to risk; or the only one in the set.
        """
        risk = -probabilities if self.error_costs is None else (1 - probabilities) * self.error_costs
        option, single = risk.argmin(axis=1), np.ones(len(probabilities), bool)
        if self.by_sets and self.cutoffs is not None:
            members = probabilities >= self.cutoffs
            option, single = members.argmax(axis=1), members.sum(axis=1) == 1
        return option, np.where(single, probabilities[np.arange(len(option)), option], np.nan)

    def decide(self, probabilities: Floats, top_label: Ints) -> tuple[Ints, Mask]:
        """Each case's decision, and whether it is automatic. One that is not keeps its top label."""
        option, probability = self.propose(probabilities)
        automatic = probability >= self.thresholds[option]
        return np.where(automatic, option, top_label), automatic


def cost_rule(costs: Costs | None, options: tuple[str, ...]) -> Rule:
    if costs is None:
        return Rule(np.zeros(len(options)))
    stakes = error_costs(costs, options) + costs.value
    return Rule(cost_thresholds(costs, options), stakes if np.ptp(stakes) else None)


def certified_rule(
    rule: Rule, probabilities: Floats, truth: Ints, triage: Triage, *, models: int = 1
) -> tuple[Rule, tuple[Certificate, ...]]:
    """`rule`, tightened until these cases, which the model never saw, show that it keeps the floor.

    `delta` is shared between the options and the `models` of a cascade, so that all their floors hold at once.
    """
    by_sets = triage.method == "sets"
    rule = replace(rule, cutoffs=set_cutoffs(probabilities, truth, triage.coverage), by_sets=by_sets)
    if by_sets:
        return rule, ()
    option, probability = rule.propose(probabilities)
    delta, certificates = triage.delta / len(rule.thresholds) / models, []
    for at, least in enumerate(rule.thresholds):
        rows = (option == at) & (probability >= least)
        certificates.append(certify(probability[rows], truth[rows] == at, floor=triage.accuracy_floor, delta=delta))
    return replace(rule, thresholds=np.array([each.threshold for each in certificates])), tuple(certificates)
