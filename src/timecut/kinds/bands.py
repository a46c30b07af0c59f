"""Scored bands as arrays, and the gate on them. Durations and amounts differ only in having a follow-up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from timecut.arrays import Floats, Ints, Mask
from timecut.gate import Check, count_check, threshold_check
from timecut.metrics.bands import Tail, coverage, gated_coverage, gated_tail, inside, interval_scores, tail
from timecut.metrics.estimate import Estimate, undefined
from timecut.metrics.survival import ROUNDING
from timecut.spec import Gate
from timecut.wording import percent, percentile, rough_percent

LEAST_CHECKABLE = 0.90
BEYOND_ANY = 1e100
EDGES = ("low", "middle", "high")
NAMES = {"lower": "below_band", "upper": "above_band"}
WHERE = {"lower": "below", "upper": "above"}


@dataclass(frozen=True)
class Bands:
    levels: tuple[float, float]
    outcome: Floats
    """NaN while a case is open."""
    low: Floats
    middle: Floats
    """NaN for bands that were stated without one."""
    high: Floats
    follow_up: Floats | None

    @classmethod
    def of(cls, frame: pd.DataFrame, levels: tuple[float, float]) -> Bands:
        outcome, low, middle, high, follow_up = (
            frame[name].to_numpy(np.float64) if name in frame else np.full(len(frame), np.nan)
            for name in ("outcome", *EDGES, "follow_up")
        )
        return cls(levels, outcome, low, middle, high, follow_up if "follow_up" in frame else None)

    def __len__(self) -> int:
        return len(self.outcome)

    def take(self, rows: Mask | Ints) -> Bands:
        follow_up = None if self.follow_up is None else self.follow_up[rows]
        return Bands(self.levels, self.outcome[rows], self.low[rows], self.middle[rows], self.high[rows], follow_up)

    @property
    def stated(self) -> float:
        return self.levels[1] - self.levels[0]

    @property
    def shares(self) -> tuple[float, float]:
        return self.levels[0], 1 - self.levels[1]

    @property
    def closed(self) -> Mask:
        return ~np.isnan(self.outcome)

    @property
    def time(self) -> Floats:
        return self.outcome if self.follow_up is None else np.fmin(self.outcome, self.follow_up)

    @cached_property
    def tails(self) -> tuple[Tail, Tail]:
        return (
            tail("lower", self.outcome, self.low, self.follow_up),
            tail("upper", self.outcome, self.high, self.follow_up),
        )

    @property
    def coverage(self) -> Estimate:
        return inside(*self.tails)

    @cached_property
    def scores(self) -> Floats:
        return interval_scores(self.outcome, self.low, self.high, self.levels, self.follow_up)

    @cached_property
    def centre(self) -> Floats:
        """What orders the cases by their expected outcome. Those beyond the data come last, by their lower edge."""
        given = np.where(np.isnan(self.middle), np.where(np.isinf(self.high), self.low, self.high), self.middle)
        return np.where(np.isposinf(given), BEYOND_ANY * (1 + self.low.clip(0)), given)

    @property
    def closed_only(self) -> tuple[Estimate, Estimate, Estimate]:
        """Coverage and the two tails as the closed cases alone would have them."""
        cases = self.take(self.closed & ~np.isnan(self.low) & ~np.isnan(self.high))
        if not len(cases):
            return (undefined("no case has closed"),) * 3
        below, above = tail("lower", cases.outcome, cases.low), tail("upper", cases.outcome, cases.high)
        return coverage(cases.outcome, cases.low, cases.high), below.estimate(), above.estimate()


def band_checks(bands: Bands, gate: Gate) -> list[Check]:
    checks = [_coverage_check(bands, gate.band_tolerance)]
    for edge, share, level in zip(bands.tails, bands.shares, bands.levels, strict=True):
        checks.append(_checkable_check(bands, edge, level))
        if edge.n:  # A checkable edge has cases, so without any the check above already stands in the way.
            checks.append(_tail_check(edge, share, gate.band_tolerance))
            checks.append(count_check(f"{edge.side}_cases", edge.n, f"cases for the {edge.side} tail", gate.min_cases))
    return checks


def _coverage_check(bands: Bands, tolerance: float) -> Check:
    found, stated = gated_coverage(*bands.tails, bands.shares), bands.stated
    if found.value is None or found.low is None or found.high is None:
        return Check("coverage", "too_few", f"Coverage cannot be computed: {found.reason}.")
    met = abs(found.value - stated) <= tolerance + ROUNDING
    gap = f"{100 * tolerance:g} points"
    standing = f"within {gap} of" if met else f"more than {gap} {'over' if found.value > stated else 'under'}"
    return threshold_check(
        "coverage",
        f"Coverage is {_as_read(found, bands.coverage)}, {standing} the {percent(stated)} stated",
        met=met,
        clear=max(stated - found.low, found.high - stated) <= tolerance + ROUNDING,
        beyond_chance=not found.low <= stated <= found.high,
    )


def _tail_check(edge: Tail, share: float, tolerance: float) -> Check:
    found = gated_tail(edge, share)
    assert found.value is not None and found.low is not None and found.high is not None  # noqa: PT018
    met = found.value <= share + tolerance + ROUNDING
    return threshold_check(
        NAMES[edge.side],
        f"The share {WHERE[edge.side]} the band is {_as_read(found, edge.estimate())}, "
        f"{'no ' if met else ''}more than {100 * tolerance:g} points over the {percent(share)} stated",
        met=met,
        clear=found.high <= share + tolerance + ROUNDING,
        beyond_chance=found.low > share,
    )


def _as_read(gated: Estimate, reported: Estimate) -> str:
    text = f"{gated.value:.1%} ({gated.low:.1%} to {gated.high:.1%})"
    if f"{gated.value:.1%}" == f"{reported.value:.1%}":
        return text
    return f"{text} with outcomes on an edge shared out ({reported.value:.1%} with them inside)"


def _checkable_check(bands: Bands, edge: Tail, level: float) -> Check:
    name, share = f"{edge.side}_checkable", float(edge.checkable.mean()) if len(bands) else 0.0
    what = f"{edge.side} edges ({percentile(level)}) are checkable"
    if share >= LEAST_CHECKABLE - ROUNDING:
        return Check(name, "clear", f"{rough_percent(share)} of the {what}.")
    edges = bands.low if edge.side == "lower" else bands.high
    causes = {
        "are open-ended, beyond the data": np.isinf(edges),
        "are missing": np.isnan(edges),
        "are beyond the follow-up of over nine holdout cases in ten": np.isfinite(edges) & ~edge.checkable,
    }
    why = "; ".join(f"{rough_percent(rows.mean())} {cause}" for cause, rows in causes.items() if rows.any())
    few = f"Only {percent(share)}" if share else "None"
    return Check(
        name,
        "too_few",
        f"{few} of the {what}, and the gate needs {percent(LEAST_CHECKABLE)}: {why or 'no cases'}.",
    )
