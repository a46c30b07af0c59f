"""Thresholds from what an error costs, and the cost of a set of decisions."""

from collections.abc import Sequence

import numpy as np

from timecut.arrays import Floats, Ints, Mask
from timecut.decisions.settings import Costs
from timecut.errors import InputError
from timecut.metrics.choice import SLACK
from timecut.models.answers import option_key


def error_costs(costs: Costs, options: Sequence[str]) -> Floats:
    """The cost of wrongly deciding each option."""
    if not isinstance(costs.error, dict):
        return np.full(len(options), costs.error)
    given = {option_key(option): cost for option, cost in costs.error.items()}
    if not all(option_key(option) in given for option in options):
        raise InputError(
            f"costs.error names {', '.join(costs.error)}; give one number, or one for each of {', '.join(options)}."
        )
    return np.array([given[option_key(option)] for option in options])


def break_even(costs: Costs, options: Sequence[str]) -> Floats:
    """For each option, the probability p at which deciding it costs what a review does: (1 - p) C - p V = R.

    With no cost of review that is C / (V + C); with no value, 1 - R / C.

    >>> break_even(Costs(error={"yes": 20, "no": 1}, value=1), ["yes", "no"]).round(2)
    array([0.95, 0.5 ])
    """
    error = error_costs(costs, options)
    return ((error - costs.review) / (error + costs.value)).clip(0)


def cost_thresholds(costs: Costs, options: Sequence[str]) -> Floats:
    """The least probability at which each option is decided alone. To break even is enough only to save a review."""
    return break_even(costs, options) + (-SLACK if costs.review else SLACK)


def case_costs(costs: Costs, options: Sequence[str], decision: Ints, right: Mask, automatic: Mask) -> Floats:
    """What each case cost; a gain is negative. A review is taken to get its case right."""
    return np.where(automatic, np.where(right, -costs.value, error_costs(costs, options)[decision]), costs.review)
