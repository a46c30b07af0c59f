"""Rising curves from stated to observed probability. Each keeps the order of the cases, and so the AUC."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Days, Floats, Ints
from timecut.errors import CannotFit, InputError, suggestion
from timecut.metrics.forecast import expit, logit
from timecut.metrics.logistic import logistic_fit
from timecut.metrics.scores import isotonic_bins
from timecut.models.base import Model
from timecut.models.trials import simplest_good

METHODS = ("base_rate", "temperature", "platt", "isotonic")
"""Simplest first."""
LEAST_FOR_ISOTONIC = 1000
LEAST_OF_A_CLASS = 20


@dataclass(frozen=True)
class LogOddsLine:
    method: str
    intercept: float
    slope: float
    margin: float = 0.0
    """What a stated 0 stands for."""

    def __call__(self, stated: Floats) -> Floats:
        return expit(self.intercept + self.slope * _log_odds(stated, self.margin))


@dataclass(frozen=True)
class IsotonicCurve:
    """Straight lines between the centres of the isotonic blocks."""

    stated: Floats
    observed: Floats
    method: str = "isotonic"

    def __call__(self, stated: Floats) -> Floats:
        # A trace of the stated probability keeps the flat ends rising.
        curve: Floats = 0.999 * np.interp(stated, self.stated, self.observed) + 0.001 * stated
        return curve


Curve = LogOddsLine | IsotonicCurve


@dataclass(frozen=True)
class Recalibrated:
    model: Model
    curve: Curve

    @property
    def name(self) -> str:
        return recalibrated_name(self.model, self.curve.method)

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        predictions = self.model.predict(inputs)
        return predictions.assign(probability=self.curve(predictions["probability"].to_numpy()))


def recalibrated_name(model: Model, method: str) -> str:
    return f"{model.name}, recalibrated ({method.replace('_', ' ').replace('platt', 'Platt')})"


def margin_of(probabilities: Floats) -> float:
    """What a stated 0 stands for: half the least probability above it, as if it had been rounded down.

    Taken at its word it has endless log-odds, and a few such cases would decide a whole curve.
    """
    return float(np.clip(probabilities.min(where=probabilities > 0, initial=1) / 2, 1e-6, 0.005))


def _log_odds(stated: Floats, margin: float) -> Floats:
    """Probabilities within two margins of 0 or 1 are pressed into the inner one, in their order."""
    return logit(stated.clip(margin + stated / 2, 1 - margin - (1 - stated) / 2))


def fit_curve(method: str, outcome: Floats, stated: Floats) -> Curve:
    """`base_rate` shifts the log-odds, `temperature` scales them, `platt` does both, `isotonic` takes any shape."""
    if method not in METHODS:
        raise InputError(f"{method!r} is no method; use one of {', '.join(METHODS)}.{suggestion(method, METHODS)}")
    if min(outcome.sum(), len(outcome) - outcome.sum()) < LEAST_OF_A_CLASS:
        raise CannotFit(f"recalibration needs {LEAST_OF_A_CLASS} events and {LEAST_OF_A_CLASS} non-events")
    if method == "isotonic":
        bins = isotonic_bins(outcome, stated)
        # The end blocks are small and often all of one outcome; half a case of each keeps them from claiming certainty.
        eased = (bins.observed * bins.cases + 0.5) / (bins.cases + 1)
        return IsotonicCurve(bins.stated, np.sort(eased))
    margin = margin_of(np.minimum(stated, 1 - stated))
    shifts, scales = method != "temperature", method != "base_rate"
    fit = logistic_fit(outcome, _log_odds(stated, margin), intercept=shifts, slope=scales)
    if fit is None or (scales and fit[0][-1] <= 0):
        raise CannotFit(f"no rising {method} curve fits these cases")
    terms = fit[0].tolist()
    return LogOddsLine(method, terms[0] if shifts else 0.0, terms[-1] if scales else 1.0, margin)


def choose_method(
    outcome: Floats | Ints,
    stated: Floats,
    opened: Days,
    matures: Days,
    *,
    fit: Callable[[str, Any, Floats], Callable[[Floats], Floats]] = fit_curve,
    losses: Callable[[Floats, Any], Floats] = lambda stated, outcome: (stated - outcome) ** 2,
) -> str | None:
    """The method that does best on the latest 40% of cases when fitted on those matured by then.

    None if no curve helps, or the cases span too short a time to tell. `fit` and `losses` are by default an event's.
    """
    if not len(outcome):
        return None
    cut = np.sort(opened)[int(0.6 * len(opened))]
    known, trial = matures < cut, opened >= cut
    tried = {"": losses(stated[trial], outcome[trial])}
    for method in METHODS if known.sum() >= LEAST_FOR_ISOTONIC else METHODS[:-1]:
        with suppress(CannotFit):
            tried[method] = losses(fit(method, outcome[known], stated[known])(stated[trial]), outcome[trial])
    return simplest_good(tried, errors=1.5) or None
