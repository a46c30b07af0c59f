"""Cox's proportional hazards model, with Efron's treatment of ties. The fit in lifelines is many times as slow."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy from scipy.sparse import csr_array

from timecut.arrays import Floats, Mask
from timecut.errors import CannotFit
from timecut.models.matrices import RIDGE, Linear, terms_of
from timecut.models.quantiles import Forecast, Sample, reach_of, require_closings, require_terms

MAX_STEPS = 50
SETTLED = 1e-12
"""The gain in log likelihood, for each closing, under which Newton's method has arrived."""


@dataclass(frozen=True)
class CoxFit:
    coefficients: Floats
    times: Floats
    hazard: Floats
    """Cumulative, at each of `times`, for a case whose terms are at their means."""


def cox_regression(x: Floats, time: Floats, observed: Mask, *, ridge: float = 0.0) -> CoxFit:
    """Maximise the partial likelihood (Cox 1972; Efron 1977) by Newton's method, at O(n p²) a step."""

    x = np.subtract(x, x.mean(axis=0), order="C")
    times = np.unique(time[observed])
    # A case is at risk at every closing time up to its `last`; 0 stands for the time before the first.
    last = np.searchsorted(times, time, side="right")
    ties = np.bincount(last[observed], minlength=len(times) + 1)[1:]
    at = np.repeat(np.arange(len(times)), ties)
    gone = (np.arange(len(at)) - (np.cumsum(ties) - ties)[at]) / ties[at]
    cell, cases, total = 2 * last + observed, np.arange(len(x) + 1), observed @ x
    shape = (len(x), 2 * len(times) + 2)

    def split(sums: Floats) -> tuple[Floats, Floats]:
        """From sums by cell: at each closing time, the sum over the cases at risk and over those that close."""
        return np.cumsum((sums[2::2] + sums[3::2])[::-1], axis=0)[::-1], sums[3::2]

    def likelihood(beta: Floats) -> tuple[float, Floats, Floats]:
        risk = np.exp((x @ beta).clip(-200, 200))
        at_risk, closing = split(np.bincount(cell, risk, shape[1]).astype(np.float64))
        left = at_risk[at] - gone * closing[at]
        return float(total @ beta - np.log(left).sum() - ridge * beta @ beta / 2), risk, 1 / left

    beta = np.zeros(x.shape[1])
    value, risk, inverse = likelihood(beta)
    for _ in range(MAX_STEPS):
        steps, spared, a, b, c = (
            np.bincount(at, term)
            for term in (inverse, gone * inverse, inverse**2, gone * inverse**2, (gone * inverse) ** 2)
        )
        expected = risk * (np.append(0, np.cumsum(steps))[last] - observed * np.append(0, spared)[last])
        at_risk, closing = split(np.asarray(csr_array((risk, cell, cases), shape=shape).T @ x, np.float64))
        mixed = (at_risk.T * b) @ closing
        scaled = x * np.sqrt(expected)[:, None]
        information = scaled.T @ scaled - (at_risk.T * a) @ at_risk + mixed + mixed.T - (closing.T * c) @ closing
        gradient = total - expected @ x - ridge * beta
        step = np.linalg.pinv(information + ridge * np.eye(len(beta)), hermitian=True) @ gradient
        if gradient @ step < SETTLED * len(at):
            return CoxFit(beta + step, times, np.cumsum(steps))
        while (tried := likelihood(beta + step))[0] < value:
            step /= 2
        beta, (value, risk, inverse) = beta + step, tried
    raise CannotFit("the Cox model did not converge")


@dataclass(frozen=True)
class Cox:
    linear: Linear
    centre: float
    times: Floats
    hazard: Floats
    reach: float
    name: str = "Cox proportional hazards"

    def forecast(self, inputs: pd.DataFrame) -> Forecast:
        slowness, times = np.exp(self.centre - self.linear(inputs)), np.append(self.times, np.inf)
        return Forecast(lambda level: times[np.searchsorted(self.hazard, -np.log1p(-level) * slowness)], self.reach)


def fit_cox(sample: Sample) -> Cox:
    terms = terms_of(sample.inputs, sample.columns)
    sample = sample.take(terms.rows)
    require_closings(sample)
    require_terms(terms.design.width)
    fit = cox_regression(terms.x, sample.time, sample.observed, ridge=RIDGE)
    centre = float(terms.x.mean(axis=0) @ fit.coefficients)
    return Cox(terms.weighted(fit.coefficients), centre, fit.times, fit.hazard, reach_of(sample.follow_up))
