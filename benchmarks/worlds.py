"""Simulated cases whose truth is known, and the monitor's core run on them without Prefect or MLflow."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd
from scipy.special import expit

from timecut.cases import build_cases, cohorts_of
from timecut.drift.observed import Observed, counted_features
from timecut.drift.reference import build_reference
from timecut.drift.review import judge_months
from timecut.drift.signals import Signals
from timecut.drift.watch import Watch
from timecut.freezing import freeze
from timecut.spec import load_spec

START = np.datetime64("2020-01")
"""The first month that is watched. Months are counted from it, so the validated ones are negative."""
NUMBERS = [f"x{at}" for at in range(14)]
CATEGORIES = {f"c{at}": levels for at, levels in enumerate((2, 2, 3, 5, 12, 40))}
FEATURES = [*NUMBERS, *CATEGORIES]


def first_day(month: int) -> date:
    return (START + np.timedelta64(month, "M")).astype("datetime64[D]").item()


def last_day(month: int) -> date:
    return first_day(month + 1) - timedelta(1)


def months_until(alert) -> int:
    """1 for an alert in the first month watched."""
    return int((np.datetime64(alert.month) - START).astype(int)) + 1


def docket(rng: np.random.Generator, monthly: int, first: int, last: int, *, features: bool = True) -> pd.DataFrame:
    """Cases with 20 features of many shapes and a true probability `p` (mean 0.37, AUC 0.76)."""
    month = np.repeat(np.arange(first, last + 1), monthly)
    n = len(month)
    days = (START + month.astype("timedelta64[M]")).astype("datetime64[D]") + rng.integers(0, 28, n).astype(
        "timedelta64[D]"
    )
    x = rng.standard_normal((len(NUMBERS) if features else 3, n), np.float32).astype(np.float64)
    log_odds = -0.7 + 0.85 * x[0] + 0.6 * x[1] + 0.4 * x[2]
    columns = {"id": np.arange(n), "month": month, "opened": days, "log_odds": log_odds, "p": expit(log_odds)}
    if features:
        x[8:10], x[10:12] = np.exp(x[8:10]), np.floor(np.exp(x[10:12]))
        x[12:][rng.random((2, n), np.float32) < 0.1] = np.nan
        for name, levels in CATEGORIES.items():
            shares = np.cumsum(1 / np.arange(1, levels + 1) ** (4 if name == "c0" else 1))
            codes = np.searchsorted(shares / shares[-1], rng.random(n))
            columns[name] = pd.Categorical.from_codes(codes, [f"v{level}" for level in range(levels)])
    return pd.DataFrame(columns | dict(zip(NUMBERS, x, strict=False)), copy=False)


def with_outcomes(rng: np.random.Generator, cases: pd.DataFrame, *, shift=0.0, slope=1.0, error=0.0) -> pd.DataFrame:
    """Outcomes known at once. `shift` and `slope` act from the first month watched; `error` acts all along."""
    log_odds = cases["log_odds"].to_numpy()
    truth = error + np.where(cases["month"] >= 0, shift - 0.7 + slope * (log_odds + 0.7), log_odds)
    return cases.assign(y=(rng.random(len(cases)) < expit(truth)).astype(np.float64))


def with_closings(
    rng: np.random.Generator, cases: pd.DataFrame, *, rise=1.0, new_only=False, shape=1.3
) -> pd.DataFrame:
    """Weibull closing times that make `p` the chance of closing within 24 months.

    From the first month watched the hazard is `rise` times as high: for every open case, or for new cases only.
    """
    opened, horizon = cases["opened"].to_numpy("datetime64[D]"), 730.5
    scale = -np.log1p(-cases["p"].to_numpy())
    before = scale * ((np.datetime64(first_day(0)) - opened).astype(np.float64).clip(0) / horizon) ** shape
    needed = rng.exponential(size=len(cases))
    sped = np.where(needed > before, before + (needed - before) / rise, needed)
    needed = np.where(cases["month"] >= 0, sped, needed) if new_only else sped
    days = np.floor(horizon * (needed / scale) ** (1 / shape))
    return cases.assign(
        closed=np.where(
            days < 3000,
            opened + days.clip(0, 3000).astype(np.int64).astype("timedelta64[D]"),
            np.datetime64("NaT", "D"),
        )
    )


@dataclass(frozen=True)
class World:
    """A spec's keys, for a model validated on the `holdout` months before the watch."""

    holdout: int = 12
    features: tuple[str, ...] = tuple(FEATURES)
    target: tuple[tuple[str, object], ...] = (
        ("kind", "event"),
        ("stated", "p"),
        ("outcome", "y"),
        ("horizon", "0 days"),
    )
    data: tuple[tuple[str, object], ...] = ()

    def spec(self, last: int) -> dict:
        data = {"id": "id", "opened": "opened", "features": self.features, "as_of": last_day(last), "complete": True}
        return {
            "name": "simulated",
            "cut": first_day(-self.holdout),
            "data": data | dict(self.data),
            "targets": {"target": dict(self.target)},
        }

    def watched(self, cases: pd.DataFrame, months: int = 12) -> Watch:
        return replay(self.spec(-1), cases, last_day(months - 1))

    def alerts(self, cases: pd.DataFrame, months: int = 12) -> list:
        return [episode.alert for episode in self.watched(cases, months).episodes]


LONG_HORIZON = World(
    holdout=30, target=(("kind", "event"), ("stated", "p"), ("horizon", "24 months")), data=(("closed", "closed"),)
)


def replay(spec: dict, data, *as_of: date, later=None) -> Watch:
    """Validate the spec's one target on `data`, then monitor it as of each day, on `later` if given."""

    def cohort_on(day, source):
        keys = load_spec(spec, as_of=day)
        (cohort,) = cohorts_of(build_cases(keys, source), keys.data.features).values()
        return cohort

    cohort = cohort_on(None, data)
    model = freeze(cohort).model
    holdout = cohort.predicted(model)
    reference, validated = build_reference(cohort, model, holdout), cohort.counts(holdout)
    watch = Watch(reference.first_month - 1, reference.as_of, reference.as_of)
    for day in as_of:
        cohort = cohort_on(day, data if later is None else later)
        observed = Observed(cohort, counted_features([cohort])[cohort.name], cohort.predicted(model))
        watch = judge_months(watch, Signals(reference, observed), validated)
    return watch
