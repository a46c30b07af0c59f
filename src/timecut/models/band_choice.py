"""Choosing the band model by its interval score at earlier cuts, then fitting it and setting its edges."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from timecut.arrays import Floats
from timecut.errors import CannotFit
from timecut.exhibits import Listing
from timecut.metrics.bands import interval_scores
from timecut.metrics.estimate import mean_estimate
from timecut.models.base import Fitted, Training
from timecut.models.conformal import BandModel, conformal_band
from timecut.models.group_curves import fit_group_curves, fit_one_curve
from timecut.models.groups import default_groups
from timecut.models.quantiles import Fit, Sample
from timecut.models.splits import Split, thinned, time_splits
from timecut.models.trials import choose_window, in_window, windowed
from timecut.periods import DAYS_IN
from timecut.spec import Target
from timecut.timerules import Timeline, duration_outcomes
from timecut.wording import percent, percentile

MAX_TRIAL_CASES = 20_000
MOST_OPEN_IN_WINDOW = 0.02
"""Young trial cases cannot see that a short window has lost the upper edge, so such a window is not tried."""


def sample_of(training: Training, groups: tuple[str, ...] = ()) -> Sample:
    if not len(training):
        raise CannotFit("no case before the cut can be trained on")
    follow_up = training.outcomes["follow_up"].to_numpy(np.float64) if "follow_up" in training.outcomes else None
    return Sample(training.inputs, training.features, groups, training.y, follow_up)


def overall_band(training: Training, band: tuple[float, float]) -> BandModel:
    """One band for every case."""
    return conformal_band(fit_one_curve, sample_of(training), band, unseen=False)


def fit_band(training: Training, target: Target, candidates: Mapping[str, Fit]) -> Fitted:
    """The candidate with the best interval score before the cut; the first, if none can be tried."""
    sample = sample_of(training, target.groups or default_groups(training.inputs, training.features))
    # A duration's trial starts earlier, since only cases that have aged can tell good upper edges from bad.
    splits = time_splits(training, (0.5, 0.8) if sample.follow_up is None else (0.4, 0.7))

    def trial(fit: Fit, split: Split, *, most_open: float = 1) -> Floats:
        known = sample_before(training, sample, replace(split, fit=thinned(split.fit, MAX_TRIAL_CASES)), target.unit)
        later = sample.take(thinned(split.trial, MAX_TRIAL_CASES))
        forecast = fit(known).forecast(later.inputs)
        low, high = (forecast.at(level) for level in target.band)
        if np.isinf(high).mean() > most_open:
            raise CannotFit("these cases are too young for an upper edge")
        return interval_scores(later.outcome, low, high, target.band, later.follow_up)

    window = None
    if target.train_window is None:
        window = choose_window(training, splits, partial(trial, fit_group_curves, most_open=MOST_OPEN_IN_WINDOW))
    scores = {}
    for name, fit in candidates.items() if splits and len(candidates) > 1 else ():
        with suppress(CannotFit):
            scores[name] = np.concatenate([trial(fit, windowed(split, training, window)) for split in splits])
    kept = sample if window is None else sample.take(in_window(training.opened, training.cut, window))
    ranked = sorted(scores, key=lambda name: scores[name].mean()) or [next(iter(candidates))]
    best, model = _first_that_fits({name: candidates[name] for name in ranked}, kept, target.band)
    notes = []
    if scores:
        cuts = " and ".join(str(split.cut) for split in splits)
        notes.append(f"The model is the one with the best interval score at earlier cuts ({cuts}).")
    elif len(candidates) > 1:
        notes.append("The training period is too short to try models at an earlier cut, so all cases get one band.")
    if window:
        notes.append(f"It is fitted on the {window} before the cut, which did better there than using older cases too.")
    return Fitted(model, (*notes, *_edge_notes(model, kept)), (_listing(scores, best, kept),) if scores else ())


def _first_that_fits(ranked: Mapping[str, Fit], sample: Sample, band: tuple[float, float]) -> tuple[str, BandModel]:
    """A model that was fitted at an earlier cut may still find too little in a window, or in one of the folds."""
    (name, fit), *others = ranked.items()
    try:
        return name, conformal_band(fit, sample, band, unseen=fit is not fit_one_curve)
    except CannotFit:
        if not others:
            raise
        return _first_that_fits(dict(others), sample, band)


def sample_before(training: Training, sample: Sample, split: Split, unit: str) -> Sample:
    """The split's cases as they stood at its cut: a duration that ended later is open again."""
    known = sample.take(split.fit)
    if known.follow_up is None:
        return known
    opened = training.opened[split.fit]
    closed = opened + np.rint(known.outcome * DAYS_IN[unit]).astype("timedelta64[D]")
    then = duration_outcomes(Timeline(opened, closed, None, training.lag, training.cut).before(split.cut), unit)
    return replace(known, outcome=then["outcome"].to_numpy(), follow_up=then["follow_up"].to_numpy())


def _edge_notes(model: BandModel, sample: Sample) -> tuple[str, ...]:
    censoring = (
        ", and that when a case opened says nothing of how long it takes" if sample.follow_up is not None else ""
    )
    notes = [
        "The edges are conformal: each is set to miss its stated share of the cases before the cut. That carries "
        f"over if new cases are exchangeable with those{censoring}. The holdout tests this assumption."
    ]
    for side, stated, level in zip(("lower", "upper"), model.band, model.levels, strict=True):
        if level is None:
            notes.append(
                f"The {side} edge is open-ended: too few cases before the cut"
                f"{' were followed for long enough' if sample.follow_up is not None else ' are known'} "
                f"for any finite {percentile(stated)} to have that guarantee."
            )
        elif abs(level - stated) >= 0.0005:
            notes.append(f"The {side} edge is read at the model's {level:.1%} point, in place of {percent(stated)}.")
    return tuple(notes)


def _listing(scores: Mapping[str, Floats], best: str, sample: Sample) -> Listing:
    cut_off = " Durations and edges are cut off at each case's follow-up." if sample.follow_up is not None else ""
    return Listing(
        "candidates",
        "Models tried before the cut",
        "Each was frozen at an earlier cut and scored, before conformal adjustment, on the training cases that "
        f"opened after it. Lower is better.{cut_off}",
        ("Model", "Interval score", "Chosen"),
        tuple((name, mean_estimate(score), "yes" if name == best else "") for name, score in scores.items()),
    )
