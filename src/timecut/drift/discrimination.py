"""The discrimination signal: do the predictions still rank cases as well as they did at validation?"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from timecut.drift.baseline import fit_baseline
from timecut.drift.months import first_day, span_name
from timecut.drift.observed import Observed
from timecut.drift.sequential import MIN_CASES, Change, Evidence, Windows, threshold
from timecut.kinds.base import Kind

MATERIAL = 0.05
POOLED_ERROR = 0.07
"""Months are pooled until they hold enough cases for this standard error, at the validated figure."""
LARGEST_ERROR = 0.15
LONGEST_WAIT = 12


@dataclass(frozen=True)
class Ranking:
    """The figure for one month, or for several thin ones together."""

    first: int
    last: int
    cases: int
    value: float
    error: float


@dataclass(frozen=True)
class ValidatedRanking:
    unit: float
    """The figure's variance, times its number of cases."""
    readings: tuple[Ranking, ...]
    wait: int = 0
    """Without a horizon, the figure depends on the follow-up; so each month's cases are read this many months on."""


def validated_ranking(observed: Observed, first: int, last: int) -> ValidatedRanking | None:
    wait = 0 if observed.timeline.horizon is not None else min((last - first + 1) // 2, LONGEST_WAIT)
    parts = dict(_months(observed, first, observed.last_month if wait else last, wait))
    whole = observed.kind.discrimination(pd.concat(parts.values(), ignore_index=True)) if parts else None
    if whole is None or whole.value is None or not whole.error:
        return None
    cases = sum(map(len, parts.values()))
    unit = whole.error**2 * cases
    # Measured month by month like the later cases, since a figure for all months at once gains from their differences.
    readings = _pooled(observed.kind, parts.items(), unit)
    return ValidatedRanking(unit, readings or (Ranking(first, last, cases, whole.value, whole.error),), wait)


def rankings(observed: Observed, validated: ValidatedRanking, first: int, last: int) -> tuple[Ranking, ...]:
    return _pooled(observed.kind, _months(observed, first, last, validated.wait), validated.unit)


def _months(observed: Observed, first: int, last: int, wait: int) -> Iterator[tuple[int, pd.DataFrame]]:
    """The scored cases that are read in each month, with their outcomes as they stood at its end."""
    held = observed.held
    for month, rows in observed.scored_by_month(first - wait, last - wait).items():
        part = observed.scored.take(rows).reset_index(drop=True)
        if observed.timeline.horizon is None:
            then, _ = observed.cohort.outcomes(held[observed.scored_rows[rows]], before=first_day(month + wait + 1))
            part[then.columns] = then
        yield month + wait, part


def _pooled(kind: Kind, months: Iterable[tuple[int, pd.DataFrame]], unit: float) -> tuple[Ranking, ...]:
    readings, pool = [], {}
    for month, part in months:
        pool[month] = part
        if (cases := sum(map(len, pool.values()))) < max(unit / POOLED_ERROR**2, MIN_CASES):
            continue
        figure = kind.discrimination(pd.concat(pool.values(), ignore_index=True))
        if figure and figure.value is not None and figure.error is not None and figure.error < LARGEST_ERROR:
            readings.append(Ranking(min(pool), month, cases, figure.value, figure.error))
            pool = {}
    return tuple(readings)


def ranking_evidence(validated: ValidatedRanking, now: tuple[Ranking, ...]) -> Evidence:
    def table(readings: tuple[Ranking, ...]) -> tuple[np.ndarray, ...]:
        rows = np.array([(each.cases, each.value, each.error) for each in readings]).reshape(-1, 3, 1)
        return np.array([each.last for each in readings], np.int64), rows[:, 0], rows[:, 1], rows[:, 2]

    months, cases, values, _ = table(validated.readings)
    baseline = fit_baseline(months, values, cases / validated.unit, np.ones(len(months), bool))
    months, cases, values, errors = table(now)
    windows = Windows.over(months)
    value = windows.mean(values, cases)
    season, season_error = windows.season(baseline, cases)
    moved = value - baseline.level - season
    sampling = windows.variance(np.maximum(errors**2, validated.unit / cases), cases)
    z = moved / np.sqrt(sampling + 1 / baseline.weight + season_error + windows.wander(baseline, cases))

    def describe(change: Change) -> str:
        start = now[windows.starts[change.at, change.window]].first
        read = f"reached {validated.wait} months of follow-up" if validated.wait else "matured"
        return (
            f"The predictions rank cases less well: {value[change.cell]:.3f} on the "
            f"{int(windows.total(cases)[change.cell]):,} cases that {read} {span_name(start, change.last)}, against "
            f"{baseline.level[0]:.3f} in the validated months (0.5 is chance)."
        )

    return Evidence(
        "discrimination",
        None,
        "discrimination",
        windows,
        tested=np.ones(z.shape, bool),
        strength=np.minimum(z, 0) / threshold("discrimination", 1),
        size=moved / MATERIAL,
        noise=np.sqrt(sampling) / MATERIAL,
        describe=describe,
        next_step="Recalibrating cannot repair this: look for a feature that has broken, or validate at a later cut.",
    )
