"""Calibration on the log-odds scale (Cox 1958): are the probabilities too high or low, too bold or timid?"""

import numpy as np
from numpy.typing import ArrayLike

from timecut.arrays import Floats
from timecut.metrics.estimate import Estimate, normal_estimate, undefined
from timecut.metrics.forecast import binary_forecast, expit, logit


def calibration_intercept(y_true: ArrayLike, y_prob: ArrayLike) -> Estimate:
    """The shift in log-odds that fits the outcomes, with the slope held at 1. Above 0, events were understated."""
    outcome, log_odds = _on_log_odds(y_true, y_prob)
    return _last_term(logistic_fit(outcome, log_odds, slope=False), len(outcome))


def calibration_slope(y_true: ArrayLike, y_prob: ArrayLike) -> Estimate:
    """The slope of the outcomes on the stated log-odds. Below 1, the model is overconfident."""
    outcome, log_odds = _on_log_odds(y_true, y_prob)
    return _last_term(logistic_fit(outcome, log_odds), len(outcome))


def logistic_fit(
    outcome: Floats, log_odds: Floats, *, intercept: bool = True, slope: bool = True
) -> tuple[Floats, Floats] | None:
    """Maximum likelihood for logit P(event) = a + b * log_odds, by Newton's method; a term left out is 0 or 1.

    Gives the free terms and their standard errors, or None where no finite fit exists. scikit-learn has neither
    errors nor a term that is held fixed.
    """
    if not len(outcome) or outcome.min() == outcome.max():
        return None
    design = np.array([column for column, free in ((np.ones(len(outcome)), intercept), (log_odds, slope)) if free])
    offset = 0 if slope else log_odds
    terms = np.zeros(len(design))
    for _ in range(100):
        fitted = expit(terms @ design + offset)
        information = (design * (fitted * (1 - fitted))) @ design.T
        if np.linalg.cond(information) > 1e10:
            return None
        covariance = np.linalg.inv(information)
        step = covariance @ (design @ (outcome - fitted))
        terms += step / max(np.abs(step).max(), 1)  # A full step can overshoot far from the fit.
        if np.abs(step).max() < 1e-6:
            # The usual errors are too small where the line does not fit, as for a bold model's intercept (White 1982).
            robust = covariance @ ((design * (outcome - fitted) ** 2) @ design.T) @ covariance
            return terms, np.sqrt(np.maximum(np.diag(covariance), np.diag(robust)))
    return None


def _on_log_odds(y_true: ArrayLike, y_prob: ArrayLike) -> tuple[Floats, Floats]:
    """Probabilities of exactly 0 or 1 have no log-odds, and are left out; the figure's `n` shows it."""
    outcome, stated = binary_forecast(y_true, y_prob)
    inside = (stated > 0) & (stated < 1)
    return outcome[inside], logit(stated[inside])


def _last_term(fit: tuple[Floats, Floats] | None, n: int) -> Estimate:
    if fit is None:
        return undefined("the outcomes or the probabilities are all alike, or the probabilities part them perfectly", n)
    return normal_estimate(fit[0][-1], fit[1][-1], n)
