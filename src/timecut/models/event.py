"""Models that give the chance of an event."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from timecut.errors import CannotFit
from timecut.models.base import Fitted, Model, Training
from timecut.models.classifiers import Classifier, Fit
from timecut.models.recalibration import LEAST_OF_A_CLASS, Recalibrated, choose_method, fit_curve
from timecut.models.selection import select_classifier


@dataclass(frozen=True)
class BaseRate:
    rate: float
    name: str = "the base rate"

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"probability": np.full(len(inputs), self.rate)})


@dataclass(frozen=True)
class EventModel:
    classifier: Classifier

    @property
    def name(self) -> str:
        return self.classifier.name

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"probability": self.classifier.probabilities(inputs)[:, 1]})


def fit_event(training: Training, candidates: Mapping[str, Fit], *, windows: bool) -> Fitted:
    """The best of the candidates, recalibrated if its trials before the cut call for it."""
    codes = training.y.astype(np.int64)
    if min(events := int(codes.sum()), len(codes) - events) < LEAST_OF_A_CLASS:
        raise CannotFit(
            f"a model needs {LEAST_OF_A_CLASS} events and {LEAST_OF_A_CLASS} non-events before the cut, "
            f"and there are {events:,} and {len(codes) - events:,}"
        )
    chosen = select_classifier(training, codes, 2, candidates, windows=windows)
    model: Model = EventModel(chosen.classifier)
    outcome, stated = training.y[chosen.rows], chosen.probabilities[:, 1]
    if method := choose_method(outcome, stated, training.opened[chosen.rows], training.matures[chosen.rows]):
        with suppress(CannotFit):
            model = Recalibrated(model, fit_curve(method, outcome, stated))
    return Fitted(model, chosen.notes, chosen.exhibits)
