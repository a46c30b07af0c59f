"""Input signals: have the features, or the predictions, moved from the validated holdout's?

A column's gauges are shares of cases: on one side of each edge, or in each category; with a new value; empty.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from timecut.arrays import Floats, Ints, Mask
from timecut.drift.baseline import HISTORY_MONTHS, Baseline, fit_baseline
from timecut.drift.bins import Bins
from timecut.drift.locate import locate
from timecut.drift.months import span_name
from timecut.drift.observed import Counted, Observed, Profile
from timecut.drift.sequential import MIN_CASES, Change, Evidence, Windows, threshold
from timecut.findings import Finding
from timecut.likelihood import TINY, surprise
from timecut.wording import rough_percent

MATERIAL = 0.2
"""Cohen's h: 50% to 60%, 5% to 10%, or none to 1%. For a bell curve, a quarter of a standard deviation."""
NEARLY_ALL = 0.97
SHIFT_CHANCE = 0.05
"""That a validation reports a shift in some feature although there is none."""

NEXT_STEP = {
    "feature": "Check how the column is filled in and exported; if the change is real, validate at a later cut.",
    "prediction": "This is no proof that the model is wrong: see which features moved, and watch the outcomes.",
    "triage": "Check that the people who take these cases can keep up, and see which features moved.",
}


@dataclass(frozen=True)
class Shares:
    """A column's gauges since the watch began, against the holdout's. The arrays are [month, window, gauge]."""

    profile: Profile
    windows: Windows
    in_bins: Floats
    """[month, window, bin]: the cases in each bin."""
    cases: Floats
    now: Floats
    usual: Floats
    z: Floats
    size: Floats
    noise: Floats


def gauges_of(bins: Bins) -> Mask:
    """[bin, gauge]: the bins that each gauge counts."""
    member = np.eye(bins.count, dtype=bool)
    if bins.edges is None:
        return member
    edges = len(bins.edges)
    return np.column_stack([np.arange(bins.count)[:, None] <= np.arange(edges), member[:, bins.new :]])


def _tally(bins: Bins, counts: Floats) -> tuple[Floats, Floats]:
    """Each gauge's share and number of cases. All but the last, the empty share, are shares of the filled cases."""
    hits = counts @ gauges_of(bins)
    cases = np.repeat(counts.sum(axis=-1, keepdims=True), hits.shape[-1], axis=-1)
    cases[..., :-1] -= counts[..., -1:]
    return hits / np.maximum(cases, 1), cases


def _baseline(profile: Profile) -> Baseline:
    shares, cases = _tally(profile.bins, np.array(profile.counts, np.float64))
    recent = slice(-HISTORY_MONTHS, None)
    overall = ((shares * cases)[recent].sum(axis=0) + 0.5) / (cases[recent].sum(axis=0) + 1)
    return fit_baseline(np.array(profile.months), shares, cases, np.array(profile.held), overall * (1 - overall))


def _two_shares(now: Floats, cases: Floats, usual: Floats, behind: Floats, wander: Floats) -> tuple[Floats, Floats]:
    """The z score of the G test of two shares, lowered for `wander`, and their difference over MATERIAL."""
    exact = np.sqrt(2 * surprise(now * cases, cases, usual * behind, behind))
    # A share that nears 0 or 1 has less room to wander.
    middle = (now + usual) / 2
    room = np.minimum(middle * (1 - middle) / np.maximum(usual * (1 - usual), TINY), 1)
    z = exact / np.sqrt(1 + wander * room * exact**2 / np.maximum((now - usual) ** 2, TINY))
    size = 2 * (np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(usual))) / MATERIAL
    return np.sign(now - usual) * z, size


def measure(profile: Profile, counted: Counted, first: int, last: int) -> Shares:
    counts = counted.counts(profile.column, profile.bins, first).astype(np.float64)
    kept = (counted.calendar >= first) & (counted.calendar <= last) & counts.any(axis=1)
    windows, baseline = Windows.over(counted.calendar[kept]), _baseline(profile)
    in_bins, monthly = windows.total(counts[kept]), _tally(profile.bins, counts[kept])[1]
    now, cases = _tally(profile.bins, in_bins)
    season, season_error = windows.season(baseline, monthly)
    usual = (baseline.level + season).clip(0, 1)
    behind = baseline.weight / (1 + baseline.weight * season_error)
    z, size = _two_shares(now, cases, usual, behind, windows.wander(baseline, monthly))
    # A column that has gone constant has lost all its use, however rare its other values were.
    constant = np.count_nonzero(in_bins[..., :-1], axis=-1) == 1
    lost = constant[..., None] & (np.abs(now - usual) > 1e-4)
    lost[..., -2:] = False
    size = np.where(lost, np.sign(size) * np.maximum(np.abs(size), 1), size)
    swing = windows.variance(baseline.wander, monthly) / np.maximum(usual * (1 - usual), 0.01)
    noise = np.sqrt(1 / np.maximum(cases, TINY) + swing) / MATERIAL
    return Shares(profile, windows, in_bins, cases, now, usual, z, size, noise)


def column_evidence(
    signal: str, shares: Shares, counted: Counted, observed: Observed, *, first: int, columns: int
) -> Evidence:
    """`columns` share the signal's part of the budget."""
    name = shares.profile.column
    limit = threshold("feature" if signal == "feature" else "prediction", 2 * shares.z.shape[-1] * columns)
    return Evidence(
        signal,
        None if signal == "prediction" else name,
        name,
        shares.windows,
        tested=shares.cases >= MIN_CASES,
        strength=shares.z / limit,
        size=shares.size,
        noise=shares.noise,
        describe=lambda change: _sentence(shares, counted, change),
        next_step=NEXT_STEP[signal],
        where=lambda change: _where(shares, counted, observed, change, first),
    )


def only_growth_of(evidence: Evidence, gauge: int) -> Evidence:
    growing = (np.arange(evidence.strength.shape[-1]) == gauge) & (evidence.strength > 0)
    return replace(evidence, strength=evidence.strength * growing)


def shift_findings(profiles: Sequence[Profile], target: str | None = None) -> list[Finding]:
    """The features whose holdout differs from the cases before the cut, materially and beyond chance."""
    findings = []
    for profile in profiles:
        counts, held = np.array(profile.counts, np.float64), np.array(profile.held)
        (now, cases), (usual, behind) = (_tally(profile.bins, counts[side].sum(axis=0)) for side in (held, ~held))
        z, size = _two_shares(now, cases, usual, behind, np.zeros(1))
        least = -ndtri(SHIFT_CHANCE / (2 * len(z) * len(profiles)))
        found = (np.abs(z) >= least) & (np.abs(size) >= 1) & (np.minimum(cases, behind) >= MIN_CASES)
        if found.any():
            gauge = int(np.argmax(np.abs(z) * found))
            what, turn = _gauge_name(profile.bins, gauge, usual[gauge])
            message = (
                f"{profile.column} is {what} in {rough_percent(turn(now[gauge]))} of the holdout, against "
                f"{rough_percent(turn(usual[gauge]))} of the cases before the cut. The figures include this shift, "
                "and the monitor compares later cases with the holdout."
            )
            findings.append(Finding("shift", profile.column, int(cases[-1]), False, message, target))
    return findings


def _gauge_name(bins: Bins, gauge: int, usual: float) -> tuple[str, Callable[[float], float]]:
    """What a gauge counts, told from its smaller side, and the function that gives that side's share."""
    if bins.edges is None or gauge >= len(bins.edges):
        return bins.label(gauge + (bins.edges is not None)), float
    above = bool(usual > 0.5)
    return bins.side(gauge, above=above), (lambda share: 1 - share) if above else float


def _sentence(shares: Shares, counted: Counted, change: Change) -> str:
    name, bins = shares.profile.column, shares.profile.bins
    now, usual, z, size = (
        array[change.at, change.window] for array in (shares.now, shares.usual, shares.z, shares.size)
    )
    # Of two categories that mirror each other, the rarer tells the story.
    mirrors = np.flatnonzero(np.isclose(np.abs(z), abs(z[change.gauge])))
    gauge = int(mirrors[usual[mirrors].argmin()]) if bins.edges is None else change.gauge
    if bins.edges is not None and size[-2] >= 1:  # Texts count as above every edge, which would mislead.
        gauge = len(now) - 2
    what, turn = _gauge_name(bins, gauge, usual[gauge])
    in_bins = shares.in_bins[change.at, change.window]
    text = (
        f"{counted.title(name)} is {what} in {rough_percent(turn(now[gauge]))} of the "
        f"{int(shares.cases[change.cell]):,} cases opened {span_name(change.first, change.last)}, "
        f"against {rough_percent(turn(usual[gauge]))} in the validated holdout."
    )
    values = counted.column(name, np.flatnonzero(counted.opened_in(change.first, change.last)))
    if size[-2] >= 1:
        text += f" New: {_new_levels(bins, values)}."
    if gauge != len(now) - 1 and abs(size[-1]) >= 1 and abs(z[-1]) > 3:
        text += f" It is empty in {rough_percent(now[-1])}, against {rough_percent(usual[-1])}."
    top, validated = int(in_bins.argmax()), np.array(shares.profile.counts)[np.array(shares.profile.held)].sum(axis=0)
    others, others_before = 1 - in_bins[top] / in_bins.sum(), 1 - validated[top] / validated.sum()
    single = bins.is_one_value(top) or values.nunique() == 1
    if others <= min(1 - NEARLY_ALL, others_before / 3) and single:
        value = bins.label(top) if bins.is_one_value(top) else str(values.dropna().iloc[0]).removesuffix(".0")
        text += f" It has {'all but ' if others else ''}gone constant ({value}), as if it had stopped being filled in."
    return text


def _new_levels(bins: Bins, values: pd.Series[Any]) -> str:
    counts = values[bins.codes(values) == bins.new].value_counts()
    counts = counts[counts > 0]
    named = [
        f"{str(level)[:60]!r} ({rough_percent(count / len(values))} of cases)"
        for level, count in counts.head(3).items()
    ]
    return ", ".join(named) + (f" and {len(counts) - 3:,} more" if len(counts) > 3 else "")


def _where(shares: Shares, counted: Counted, observed: Observed, change: Change, first: int) -> str:
    profile, now_share = shares.profile, shares.now[change.cell]
    if not 1 - NEARLY_ALL < now_share < NEARLY_ALL:  # It is the same everywhere now.
        return ""
    rows: Ints = np.arange(len(observed.held))
    cases = observed.held if counted is observed.features else rows
    counts = gauges_of(profile.bins)[:, change.gauge][profile.bins.codes(counted.column(profile.column))[cases]]
    now, before = counted.opened_in(change.first, change.last)[cases], counted.months[cases] < first
    return locate(observed, rows, counts.astype(np.float64), now, before, skip=profile.column)
