"""Choosing the classifier and its training window, on earlier cuts inside the training period."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

import numpy as np

from timecut.arrays import Floats, Ints
from timecut.errors import CannotFit
from timecut.exhibits import Exhibit, Listing
from timecut.metrics.choice import brier_losses
from timecut.metrics.estimate import mean_estimate
from timecut.models.base import Training
from timecut.models.classifiers import Classifier, Fit, fit_logistic
from timecut.models.splits import Split, thinned, time_splits
from timecut.models.trials import choose_window, in_window, simplest_good, windowed
from timecut.periods import Period

MAX_TRIAL_CASES = 30_000


@dataclass(frozen=True)
class Selection:
    classifier: Classifier
    rows: Ints
    """The trial cases, as positions in the training cases; empty if the training period is too short for a trial."""
    probabilities: Floats
    """What the chosen recipe said of them when it was frozen before they opened."""
    notes: tuple[str, ...]
    exhibits: tuple[Exhibit, ...]


def select_classifier(
    training: Training, codes: Ints, classes: int, candidates: Mapping[str, Fit], *, windows: bool
) -> Selection:
    """Try the candidates, simplest first, then fit the best on all training cases (or the best window of them)."""
    features = training.inputs[[*training.features]]
    splits = [
        Split(split.cut, split.fit, thinned(split.trial, MAX_TRIAL_CASES))
        for split in time_splits(training, (0.5, 0.8))
    ]

    answers: dict[tuple[Fit, date, int], Floats] = {}

    def said(fit: Fit, split: Split) -> Floats:
        """The search for a window has already tried the logistic regression on the one that it chose."""
        if (key := (fit, split.cut, len(split.fit))) not in answers:
            rows = thinned(split.fit, MAX_TRIAL_CASES)
            answers[key] = fit(features.iloc[rows], codes[rows], classes).probabilities(features.iloc[split.trial])
        return answers[key]

    def quick_losses(split: Split) -> Floats:
        return _brier(said(fit_logistic, split), codes[split.trial])

    window = choose_window(training, splits, quick_losses) if windows else None
    rows = np.concatenate([split.trial for split in splits] or [np.zeros(0, np.int64)])
    tried = {}
    for name, fit in candidates.items() if splits else ():
        with suppress(CannotFit):
            tried[name] = np.concatenate([said(fit, windowed(split, training, window)) for split in splits])
    losses = {name: _brier(probabilities, codes[rows]) for name, probabilities in tried.items()}
    best = simplest_good(losses) if tried else next(iter(candidates))
    kept = slice(None) if window is None else in_window(training.opened, training.cut, window)
    classifier = candidates[best](features[kept], codes[kept], classes)
    if not tried:
        note = "The training period is too short to try anything on an earlier cut, so nothing was tuned."
        return Selection(classifier, rows[:0], np.zeros((0, classes)), (note,), ())
    return Selection(classifier, rows, tried[best], _notes(splits, window), (_listing(losses, best),))


def _brier(probabilities: Floats, codes: Ints) -> Floats:
    """Halved, so that with two classes it is the usual Brier score."""
    return brier_losses(probabilities, codes) / 2


def _notes(splits: list[Split], window: Period | None) -> tuple[str, ...]:
    cuts = " and ".join(str(split.cut) for split in splits)
    fitted = f"It is fitted on the {window} before the cut, which did better there than using older cases too."
    return (f"Every choice about the model was tried at earlier cuts ({cuts}).", *([fitted] if window else []))


def _listing(losses: Mapping[str, Floats], best: str) -> Listing:
    return Listing(
        "candidates",
        "Models tried before the cut",
        "Each was frozen at an earlier cut and scored on the training cases that opened after it. Lower is better.",
        ("Model", "Brier", "Chosen"),
        tuple((name, mean_estimate(loss), "yes" if name == best else "") for name, loss in losses.items()),
    )
