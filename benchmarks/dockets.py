"""Simulated dockets whose true quantiles are known, for the band benchmarks and tests."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from timecut.models.base import Training
from timecut.periods import Period
from timecut.timerules import Timeline, duration_outcomes

CUT = date(2020, 1, 1)
COURT_EFFECTS = np.linspace(-1, 1, 8)


@dataclass(frozen=True)
class Docket:
    inputs: pd.DataFrame
    quantile: Callable
    """Each case's true quantile, at one level or at a level for each."""
    outcome: np.ndarray


def _docket(rng, inputs, quantile):
    return Docket(inputs, quantile, quantile(rng.uniform(size=len(inputs))))


def _features(rng, n):
    size, age, court = rng.normal(size=n), rng.uniform(-1, 1, n), rng.integers(8, size=n)
    inputs = pd.DataFrame({"size": size, "age": age, "noise": rng.normal(size=n), "court": labels("c", court)})
    return inputs, size.clip(-2, 2), age, COURT_EFFECTS[court]


def labels(prefix, codes):
    return pd.Categorical.from_codes(codes, [f"{prefix}{at}" for at in range(codes.max() + 1)])


def proportional(rng, n):
    """Weibull days with one shape, so hazards are proportional."""
    inputs, size, age, court = _features(rng, n)
    scale = 500 * np.exp(0.2 * size + 0.15 * age + 0.2 * court)
    return _docket(rng, inputs, lambda level: np.ceil(scale * (-np.log1p(-level)) ** (1 / 1.8)))


def accelerated(rng, n):
    """Log-normal days, whose hazard ratios fade with time."""
    inputs, size, age, court = _features(rng, n)
    centre = 6 + 0.25 * size + 0.15 * age + 0.2 * court
    return _docket(rng, inputs, lambda level: np.ceil(np.exp(centre + 0.5 * ndtri(level))))


def crossing(rng, n):
    """Effects that bend and interact, and a spread that differs by court, so that the curves cross."""
    inputs, size, age, court = _features(rng, n)
    centre, spread = 5.7 + 0.35 * np.abs(size) + 0.3 * age * (size > 0), 0.42 + 0.2 * court
    return _docket(rng, inputs, lambda level: np.ceil(np.exp(centre + spread * ndtri(level))))


def payouts(rng, n):
    """About half are zero, and the rest have a long tail."""
    inputs, size, age, court = _features(rng, n)
    zero, centre = expit(1.2 * age - 0.5 * court), 9.5 + 0.6 * size + 0.3 * court

    def quantile(level):
        within = ((level - zero) / (1 - zero)).clip(0, 1)
        return np.round(np.exp(centre + 1.2 * ndtri(within)))

    return _docket(rng, inputs, quantile)


def courts(rng, sizes, effects):
    """Log-normal outcomes that differ only by court."""
    court = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    inputs = pd.DataFrame({"court": labels("c", court)})
    return _docket(rng, inputs, lambda level: np.ceil(np.exp(6 + effects[court] + 0.6 * ndtri(level))))


def ages(rng, durations, open_share, span=3650):
    """Each case's days of follow-up, oldest first. Filings grow at the rate that leaves this share of cases open."""
    draws = np.sort(rng.uniform(size=len(durations)))[::-1]
    slow, fast = -20.0, 40.0
    for _ in range(30):
        growth = (slow + fast) / 2
        days = np.floor(-np.log1p(draws * np.expm1(-growth)) / growth * span)
        slow, fast = (growth, fast) if (durations > days).mean() < open_share else (slow, growth)
    return days


def duration_training(docket, follow_up, unit="days"):
    """The docket as a model frozen at the cut knows it."""
    opened = np.datetime64(CUT) - (follow_up + 1).astype("timedelta64[D]")
    timeline = Timeline(opened, opened + docket.outcome.astype("timedelta64[D]"), None, Period(), date(2100, 1, 1))
    outcomes = duration_outcomes(timeline.before(CUT), unit)
    return Training(docket.inputs, tuple(docket.inputs), opened, opened, outcomes, CUT, Period())


def amount_training(inputs, outcome):
    opened = np.datetime64(CUT) - np.linspace(2000, 1, len(inputs)).astype("timedelta64[D]")
    return Training(inputs, tuple(inputs), opened, opened, pd.DataFrame({"outcome": outcome}), CUT, Period())


def holdout(docket, low, high, follow_up=None):
    """Scored cases, as a kind of target is given them."""
    frame = pd.DataFrame({"outcome": docket.outcome, "low": low, "middle": docket.quantile(0.5), "high": high})
    if follow_up is None:
        return frame
    return frame.assign(outcome=frame["outcome"].where(docket.outcome <= follow_up), follow_up=follow_up)
