"""What became of routed cases: their figures, and the gate's checks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from timecut.arrays import Floats, Ints, Mask
from timecut.decisions.costs import break_even, case_costs
from timecut.decisions.routes import MODELS, NOT_YET, ROUTES
from timecut.decisions.sets import read_sets
from timecut.gate import Check, count_check, threshold_check
from timecut.metrics.choice import SLACK, share_of
from timecut.metrics.estimate import Estimate, mean_estimate
from timecut.metrics.selective import clearable_share, risk_coverage, risk_coverage_area
from timecut.models.answers import Answers, option_codes
from timecut.spec import Target
from timecut.wording import percent

CLEARABLE_AT = (90, 95, 99)
NONE_AUTOMATIC = f"{NOT_YET}: no case was decided alone"


@dataclass(frozen=True)
class Decisions:
    """A view of scored cases that have a decision and a route."""

    scored: pd.DataFrame
    target: Target

    @cached_property
    def answers(self) -> Answers:
        return Answers(self.scored)

    @cached_property
    def decision(self) -> Ints:
        return option_codes(self.scored["decision"], self.answers.options)

    @cached_property
    def right(self) -> Mask:
        right: Mask = self.decision == self.answers.truth
        return right

    @cached_property
    def route(self) -> Ints:
        return option_codes(self.scored["route"], ROUTES)

    @cached_property
    def automatic(self) -> Mask:
        automatic: Mask = self.route == 0
        return automatic

    @cached_property
    def floors(self) -> Floats:
        """The accuracy promised for each option: triage's floor, or the one under which automating loses money."""
        options, costs, triage = self.answers.options, self.target.costs, self.target.triage
        even = break_even(costs, options) if costs else np.zeros(len(options))
        return np.maximum(even, triage.accuracy_floor if triage else 0)

    @cached_property
    def costs(self) -> Floats | None:
        costs = self.target.costs
        return case_costs(costs, self.answers.options, self.decision, self.right, self.automatic) if costs else None

    def automatic_as(self, at: int) -> Mask:
        rows: Mask = self.automatic & (self.decision == at)
        return rows


def headline_metrics(decisions: Decisions) -> dict[str, Estimate]:
    automatic = decisions.automatic
    return {"auto_share": share_of(automatic), "auto_accuracy": share_of(decisions.right[automatic], NONE_AUTOMATIC)}


def decision_metrics(decisions: Decisions) -> dict[str, Estimate]:
    answers, right, automatic = decisions.answers, decisions.right, decisions.automatic
    curve = risk_coverage(answers.top, answers.right)
    metrics = {
        **headline_metrics(decisions),
        "errors_escaped": share_of(automatic & ~right),
        "errors_caught": share_of(~automatic[~right], "there were no errors"),
        "risk_coverage_area": risk_coverage_area(curve),
        **{f"clearable_{level}": clearable_share(curve, level / 100) for level in CLEARABLE_AT},
    }
    for at, name in enumerate(ROUTES[1:], 1):
        metrics[f"{name}_share"] = share_of(decisions.route == at)
        metrics[f"{name}_accuracy"] = share_of(right[decisions.route == at], "no case took this route")
    for at, option in enumerate(answers.options):
        metrics[f"auto_accuracy.{option}"] = share_of(right[decisions.automatic_as(at)], NONE_AUTOMATIC)
    if decisions.costs is not None:
        metrics["cost"] = mean_estimate(decisions.costs)
    return metrics | set_metrics(decisions) | cascade_metrics(decisions)


def set_metrics(decisions: Decisions) -> dict[str, Estimate]:
    if "set" not in decisions.scored:
        return {}
    answers = decisions.answers
    members = read_sets(decisions.scored["set"], answers.options)
    single = members.sum(axis=1) == 1
    return {
        "set_single_share": share_of(single),
        "set_single_accuracy": share_of((members.argmax(axis=1) == answers.truth)[single], "no set held one option"),
        **{
            f"set_coverage.{option}": share_of(members[answers.truth == at, at], "no case had this outcome")
            for at, option in enumerate(answers.options)
        },
    }


def cascade_metrics(decisions: Decisions) -> dict[str, Estimate]:
    cascade = decisions.target.cascade
    if cascade is None or "decided_by" not in decisions.scored:
        return {}
    by, right = option_codes(decisions.scored["decided_by"], MODELS), decisions.right
    return {
        "first_share": share_of(by == 0),
        "first_accuracy": share_of(right[by == 0], "the first model decided no case"),
        "second_share": share_of(by == 1),
        "second_accuracy": share_of(right[by == 1], "the second model answered no case"),
        "cascade_accuracy": share_of(right),
        "cascade_cost": mean_estimate(cascade.first_cost + cascade.second_cost * (by != 0), within=(0, np.inf)),
    }


def floor_checks(decisions: Decisions) -> list[Check]:
    """The floor, for each option that was decided alone. A model that decides nothing alone breaks no promise."""
    used = np.unique(decisions.decision[decisions.automatic]).tolist()
    if not used:
        return [Check("floor", "clear", f"{NONE_AUTOMATIC.capitalize()}, so every case goes to a person.")]
    checks = []
    for at in used:
        right, floor = decisions.right[decisions.automatic_as(at)], float(decisions.floors[at])
        met = bool(right.mean() >= floor - SLACK)
        # The chance of so many errors if accuracy were at the floor; the options share the level.
        chance = bdtrc(int((~right).sum()) - 1, len(right), 1 - floor)
        option = decisions.answers.options[at]
        checks.append(
            threshold_check(
                f"floor.{option}",
                f"Of {len(right):,} cases decided alone as {option}, {percent(float(right.mean()))} were right, "
                f"{'at or above' if met else 'under'} the floor of {percent(floor)}",
                met=met,
                clear=(share_of(right).low or 0) >= floor,
                beyond_chance=bool(chance < 0.025 / len(used)),
            )
        )
    least = decisions.target.gate.min_cases
    return [*checks, count_check("automatic", int(decisions.automatic.sum()), "cases decided alone", least)]


def decision_sentence(decisions: Decisions) -> str:
    if not decisions.automatic.any():
        return f"{NONE_AUTOMATIC.capitalize()}."
    share, accuracy = decisions.automatic.mean(), decisions.right[decisions.automatic].mean()
    figures = f"{share:.1%} of cases were decided alone, and {accuracy:.1%} of those rightly"
    if missed := [check.name.removeprefix("floor.") for check in floor_checks(decisions) if check.missed]:
        return f"{NOT_YET.capitalize()}: {figures}, but those for {', '.join(missed[:5])} fell under the floor."
    if (count := int(decisions.automatic.sum())) < decisions.target.gate.min_cases:
        cases = len(decisions.scored)
        return f"{NOT_YET.capitalize()}: only {count:,} of {cases:,} cases were decided alone, too few to judge."
    return f"{figures}."
