"""Outcome signals: does what the predictions promise still happen as often as they say?

A claim has two gauges. The *level* is the share that happened less the share stated. The *slope* is how that gap
grows with the stated log-odds: one scoring step toward the calibration slope (Cox 1958), less one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from timecut.arrays import Floats
from timecut.drift.baseline import Baseline, fit_baseline
from timecut.drift.locate import locate
from timecut.drift.months import Months, month_numbers, slots_of, span_name
from timecut.drift.observed import Observed, Profile
from timecut.drift.sequential import MIN_CASES, Change, Evidence, Windows, threshold
from timecut.kinds.base import Claim
from timecut.likelihood import TINY, divergence
from timecut.metrics.logistic import calibration_slope
from timecut.timerules import MAX_MISSING_SHARE
from timecut.wording import rough_percent

LEVEL, SLOPE = 0, 1
PART = 65_536
SUREST = 0.001
"""Stated chances are held this far from 0 and 1, so that one surprise cannot outweigh a month."""
LOG_ODDS_PER_TOLERANCE = 5
"""A gap of 0.05 is a quarter in log-odds for an ordinary model. For rare events, the log-odds decide."""
LEAST_SPREAD = 0.1
LEAST_SLOPE_VARIANCE = 10

NEXT_STEP = {
    "calibration": "Do not price on these probabilities until the model is recalibrated or validated at a later cut.",
    "coverage": "Do not rely on these bands until the model is validated at a later cut.",
    "triage": "Send these cases for review until the model is validated at a later cut.",
}


@dataclass(frozen=True)
class Tally:
    """A claim's sums, for each month in which some of its answers fell due."""

    key: str
    months: tuple[int, ...] = ()
    cases: tuple[float, ...] = ()
    stated: tuple[float, ...] = ()
    happened: tuple[float, ...] = ()
    variance: tuple[float, ...] = ()
    """Of `happened`, if the claim is true."""
    score: tuple[float, ...] = ()
    information: tuple[float, ...] = ()
    """The score and the Fisher information of the calibration slope, at a slope of 1."""

    def gauges(self) -> tuple[Floats, Floats]:
        """[month, gauge]: the values, and their weights: one over the variance if the claim is true."""
        cases, information = np.array(self.cases), np.array(self.information)
        values = [np.subtract(self.happened, self.stated) / cases, self.score / np.maximum(information, TINY)]
        return np.column_stack(values), np.column_stack([cases**2 / self.variance, information])


def due_months(claim: Claim, observed: Observed) -> Months:
    """The month in which each scored case's answer became known; a month far off for those that say nothing yet."""
    says = np.ones(len(claim.stated), bool) if claim.weight is None else claim.weight > 0
    months = observed.matured_in
    if claim.known_after is not None:
        says &= np.isfinite(claim.known_after)
        waited = np.ceil(np.where(says, claim.known_after, 0).clip(0, 1e5)).astype("timedelta64[D]")
        opened = observed.timeline.opened[observed.held[observed.scored_rows]]
        months = month_numbers(observed.timeline.lag.after(opened + waited))
    return months if says.all() else np.where(says, months, np.iinfo(np.int32).max)


def tally(claim: Claim, months: Months, first: int, last: int) -> Tally:
    slots, count = slots_of(months, first, last), max(last - first + 1, 0)
    cases = np.bincount(slots, minlength=count)[:count]
    kept = np.flatnonzero(cases)

    def total(values: Floats, part: slice) -> Floats:
        return np.bincount(slots[part], values, count + 1)[kept].astype(np.float64)

    def sums_of(part: slice) -> Floats:
        said, seen = claim.stated[part], claim.happened[part]
        chance = said.clip(SUREST, 1 - SUREST)
        log_odds, variance = np.log(chance / (1 - chance)), chance * (1 - chance)
        terms = (said, seen, variance, variance * log_odds, (seen - said) * log_odds, variance * log_odds**2)
        return np.array([total(term, part) for term in terms])

    # In parts, since a dozen arrays as long as the holdout would be the monitor's peak of memory.
    parts = (slice(start, start + PART) for start in range(0, max(len(slots), 1), PART))
    stated, happened, variances, weighted, scored, squared = np.sum([sums_of(part) for part in parts], axis=0)
    centre = weighted / variances
    score = scored - centre * (happened - stated)
    information = squared - centre**2 * variances
    information[information < LEAST_SPREAD**2 * variances] = 0
    sums = (cases[kept].astype(np.float64), stated, happened, variances, score, information)
    return Tally(claim.key, tuple((first + kept).tolist()), *(tuple(part.tolist()) for part in sums))


def validated_level(baseline: Baseline, tolerance: Floats) -> tuple[Floats, Floats]:
    """What the holdout shows the model's standing error to be, and the variance of that.

    A small holdout is drawn toward no error at all. An error beyond the tolerance is never taken as normal.
    """
    measured = 1 / np.maximum(baseline.weight, TINY) + baseline.level_wander
    trust = (tolerance / 2) ** 2 / ((tolerance / 2) ** 2 + measured)
    return np.clip(trust * baseline.level, -tolerance, tolerance), trust * measured


def claim_evidence(
    claim: Claim,
    observed: Observed,
    validated: Tally,
    now: Tally,
    *,
    first: int,
    claims: int,
    features: Sequence[Profile],
) -> Evidence:
    """`claims` share the budget. A change must take the gap away from zero, and past the least that is material."""
    windows = Windows.over(np.array(now.months, np.int64))
    values, weights = now.gauges()
    cases, stated, variance, information = np.moveaxis(
        windows.total(np.column_stack([now.cases, now.stated, now.variance, now.information])), -1, 0
    )
    pooling = np.column_stack([now.cases, now.information])
    value = windows.mean(values, pooling)
    sampling = windows.variance(1 / np.maximum(weights, TINY), pooling)

    tolerance, material = _least_material(claim.tolerance, validated if validated.months else now)
    held = np.ones(len(validated.months), bool)
    baseline = fit_baseline(np.array(validated.months, np.int64), *validated.gauges(), held)
    level, doubt = validated_level(baseline, tolerance)
    season, season_error = windows.season(baseline, pooling)
    usual = level + season
    wander = windows.variance(baseline.wander, pooling)
    doubt = doubt + season_error + wander

    moved = value - usual
    z = moved / np.sqrt(sampling + TINY)
    # For the level, the root of the deviance takes its place, which holds for few events too.
    share = (stated / cases).clip(SUREST, 1 - SUREST)
    expected = (share + usual[..., LEVEL]).clip(SUREST, 1 - SUREST)
    deviance = 2 * cases**2 * share * (1 - share) / variance * divergence(stated / cases + value[..., LEVEL], expected)
    z[..., LEVEL] = np.sign(moved[..., LEVEL]) * np.sqrt(deviance)
    # Doubt about the usual value lowers z. But a standing error is within the tolerance however little the holdout
    # showed, so the part of the move that lies beyond the tolerance counts in full.
    unexplained = (1 - (tolerance - np.sign(moved) * level) / np.maximum(np.abs(moved), TINY)).clip(0)
    z *= np.sqrt(
        sampling * np.maximum(1 / (sampling + doubt), unexplained**2 / (sampling + wander + season_error + TINY))
    )
    if claim.only_excess:
        z = z.clip(0) * [1, 0]
    sides = 1 if claim.only_excess else 2
    strength = z / [threshold("level", sides * claims), threshold("slope", 2 * claims)]
    needed = np.maximum(material - np.sign(moved) * usual, material / 2)
    enough = cases >= MIN_CASES
    tested = np.stack([enough, enough & (variance >= LEAST_SLOPE_VARIANCE) & (information > 0)], axis=-1)

    def describe(change: Change) -> str:
        cell, up = change.cell[:2], moved[change.cell] > 0
        text = f"Of the {int(cases[cell]):,} cases that fell due {span_name(change.first, change.last)}, "
        said = stated[cell] / cases[cell]
        text += f"{rough_percent(said + value[cell][LEVEL])} {claim.description}, against {rough_percent(said)} stated"
        if change.gauge == SLOPE:
            text += (
                f", and the probabilities are too {'timid' if up else 'extreme'}: "
                f"the calibration slope is {_slope(claim.key, observed, change.first, change.last)}, where 1 is right"
            )
        if validated.months:
            then = (
                _slope(claim.key, observed, min(validated.months), first - 1)
                if change.gauge == SLOPE
                else _shares(validated)
            )
            text += f" (at validation: {then})"
        missing = observed.matured_as("missing", change.first, change.last)
        if missing > MAX_MISSING_SHARE * (missing + cases[cell]):
            text += f". Another {missing:,} could not be scored yet, and may differ"
        return f"{text}."

    return Evidence(
        claim.signal,
        None,
        claim.key,
        windows,
        tested,
        strength,
        size=moved / needed,
        noise=np.sqrt(sampling + wander) / needed,
        describe=describe,
        next_step=NEXT_STEP[claim.signal],
        where=lambda change: _where(claim.key, observed, change, first, features),
    )


def _in_all_months(key: str, observed: Observed) -> tuple[Claim, Months]:
    claim = next(claim for claim in observed.kind.claims(observed.scored) if claim.key == key)
    return claim, due_months(claim, observed)


def _slope(key: str, observed: Observed, first: int, last: int) -> str:
    """Fitted, since the gauge is one step from a slope of 1, and overshoots a slope that is far from it."""
    claim, months = _in_all_months(key, observed)
    inside = (months >= first) & (months <= last)
    slope = calibration_slope(claim.happened[inside], claim.stated[inside]).value
    return "not measurable" if slope is None else f"{slope:.2f}"


def _where(key: str, observed: Observed, change: Change, first: int, features: Sequence[Profile]) -> str:
    claim, months = _in_all_months(key, observed)
    gaps = claim.happened - claim.stated
    inside = (months >= change.first) & (months <= change.last)
    if change.gauge == SLOPE:
        gaps = gaps * np.sign(claim.stated - claim.stated[inside].mean())
    return locate(observed, observed.scored_rows, gaps, inside, months < first, features)


def _least_material(tolerance: float, sums: Tally) -> tuple[Floats, Floats]:
    """For each gauge: the value at which the mean gap is the claim's tolerance, and the least that is material."""
    if not sum(sums.information):
        return np.array([tolerance, 1]), np.array([tolerance, 1])
    variance = sum(sums.variance) / sum(sums.cases)
    mean_distance = np.sqrt(2 / np.pi * sum(sums.information) / sum(sums.variance))
    limits = np.array([tolerance, tolerance / variance / mean_distance])
    return limits, limits * min(LOG_ODDS_PER_TOLERANCE * variance, 1)


def _shares(validated: Tally) -> str:
    cases = sum(validated.cases)
    return f"{rough_percent(sum(validated.happened) / cases)} against {rough_percent(sum(validated.stated) / cases)}"
