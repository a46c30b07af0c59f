"""How often the monitor cries wolf, and how soon it notices a real change.

python -m benchmarks.alerts [--years 1000] [steady] [shifts] [early]
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.printing import heading, row
from benchmarks.worlds import LONG_HORIZON, World, docket, months_until, with_closings, with_outcomes

SIZES = (100, 500, 5000)
THREE = ("x0", "x1", "x2")


def year(seed: int, monthly: int, **change: float) -> pd.DataFrame:
    """A year before the cut, a validated year and a watched year. The peers are given the same ones."""
    rng = np.random.default_rng([seed, monthly])
    return with_outcomes(rng, docket(rng, monthly, -24, 11), **change)


def seasonal_year(seed: int) -> pd.DataFrame:
    """A feature, and with it the predictions, swings by half a standard deviation each year."""
    rng = np.random.default_rng(seed)
    cases = docket(rng, 500, -36, 11)
    swing = 0.5 * np.sin(cases["month"] * np.pi / 6)
    log_odds = cases["log_odds"] + 0.85 * swing
    return with_outcomes(rng, cases.assign(x0=cases["x0"] + swing, log_odds=log_odds, p=1 / (1 + np.exp(-log_odds))))


def long_year(seed: int, *, features: bool = False, **change: float) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    return with_closings(rng, docket(rng, 500, -66, 11, features=features), **change)


def moved_feature(seed: int, by: float) -> pd.DataFrame:
    cases = year(seed, 500)
    return cases.assign(x3=cases["x3"] + by * (cases["month"] >= 0))


def year_with_gaps(seed: int, monthly: int, share: float) -> pd.DataFrame:
    """Outcomes are missing at random, as often in the watched year as in the validated one."""
    cases = year(seed, monthly)
    return cases.assign(y=cases["y"].mask(np.random.default_rng(seed).random(len(cases)) < share))


def steady(years: int) -> None:
    heading("Nothing changes", "Years", "With any alert", "By signal")
    rows: list[tuple[str, World, Callable[[int], pd.DataFrame], int]] = [
        *((f"{size:,} cases a month", World(), lambda seed, size=size: year(seed, size), years) for size in SIZES),
        ("500 a month, 3 validated months", World(holdout=3), lambda seed: year(seed, 500), years // 3),
        ("500 a month, a model 0.04 off all along", World(), lambda seed: year(seed, 500, error=0.21), years // 3),
        ("500 a month, with seasons", World(), seasonal_year, years // 3),
        ("500 a month, 4% of outcomes missing", World(), lambda seed: year_with_gaps(seed, 500, 0.04), years // 3),
        ("20 a month, 4% of outcomes missing", World(), lambda seed: year_with_gaps(seed, 20, 0.04), years),
        (
            "100 a month, 20% of outcomes missing, 1 validated month",
            World(holdout=1),
            lambda seed: year_with_gaps(seed, 100, 0.2),
            years,
        ),
        ("500 a month, 24-month horizon", LONG_HORIZON, lambda seed: long_year(seed, features=True), years // 3),
    ]
    for name, world, make, count in rows:
        found = [
            {"early" if alert.early else alert.signal for alert in world.alerts(make(seed))} for seed in range(count)
        ]
        signals = Counter(signal for each in found for signal in each)
        parts = ", ".join(f"{signal} {times / count:.1%}" for signal, times in signals.most_common())
        row(name, f"{count:,}", f"{np.mean([bool(each) for each in found]):.1%}", parts)


def caught(
    world: World, make: Callable[[int], pd.DataFrame], years: int, signal: str, *, early: bool = False
) -> np.ndarray:
    """For each year, the month in which the alert opened; 99 if it did not."""
    found = (
        [alert for alert in world.alerts(make(seed)) if (alert.signal, alert.early) == (signal, early)]
        for seed in range(years)
    )
    return np.array([months_until(alerts[0]) if alerts else 99 for alerts in found])


def _caught_by(name: str, months: np.ndarray, by: tuple[int, ...]) -> None:
    row(name, f"{len(months):,}", *(f"{np.mean(months <= month):.1%}" for month in by))


def shifts(years: int) -> None:
    heading("Change", "Years", "Caught in month 1", "By month 2", "By month 6")
    few = World(features=THREE)
    for name, world, make, signal, count in (
        ("+0.4 log-odds, 500 a month", few, lambda seed: year(seed, 500, shift=0.4), "calibration", years),
        ("-0.4 log-odds, 500 a month", few, lambda seed: year(seed, 500, shift=-0.4), "calibration", years),
        (
            "+0.4, 6 validated months",
            replace(few, holdout=6),
            lambda seed: year(seed, 500, shift=0.4),
            "calibration",
            years // 3,
        ),
        ("+0.4 log-odds, 100 a month", few, lambda seed: year(seed, 100, shift=0.4), "calibration", years // 3),
        ("Slope falls to 0.6, 500 a month", few, lambda seed: year(seed, 500, slope=0.6), "calibration", years // 3),
        ("AUC falls to 0.67, 500 a month", few, lambda seed: year(seed, 500, slope=0.6), "discrimination", years // 3),
        (
            "1 of 20 features moves 0.5 SD, 500 a month",
            World(),
            lambda seed: moved_feature(seed, 0.5),
            "feature",
            years // 3,
        ),
    ):
        _caught_by(name, caught(world, make, count, signal), (1, 2, 6))


def early(years: int) -> None:
    heading("Hazard up by half, 24-month horizon", "Years", "By month 3", "By month 6", "By month 9")
    for name, change in (
        ("For every open case", {}),
        ("For new cases only", {"new_only": True}),
        ("For new cases only, with events that come late (Weibull shape 2)", {"new_only": True, "shape": 2.0}),
    ):
        world = replace(LONG_HORIZON, features=THREE)
        months = caught(
            world,
            lambda seed, change=change: long_year(seed, rise=1.5, **change),
            years // 3,
            "calibration",
            early=True,
        )
        _caught_by(name, months, (3, 6, 9))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (steady, shifts, early)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=1000)
    parser.add_argument("tables", nargs="*", default=list(tables))
    options = parser.parse_args()
    for table in options.tables:
        tables[table](options.years)
