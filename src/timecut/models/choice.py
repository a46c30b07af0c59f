"""Models that give a probability to each of several options, and their recalibration."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax
lazy from scipy.optimize import minimize

from timecut.arrays import Days, Floats, Ints
from timecut.errors import CannotFit
from timecut.metrics.choice import brier_losses
from timecut.models.answers import Answers, choice_columns
from timecut.models.base import Fitted, Model, Training
from timecut.models.classifiers import Classifier, Fit
from timecut.models.recalibration import LEAST_OF_A_CLASS, Curve, choose_method, fit_curve, margin_of, recalibrated_name
from timecut.models.selection import select_classifier
from timecut.models.splits import thinned

MAX_CURVE_CELLS = 500_000


@dataclass(frozen=True)
class BaseRates:
    options: tuple[str, ...]
    rates: Floats
    name: str = "the base rates"

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return choice_columns(np.tile(self.rates, (len(inputs), 1)), self.options)


@dataclass(frozen=True)
class StatedChoice:
    columns: dict[str, str]
    """Option = the data's column."""

    @property
    def name(self) -> str:
        return f"stated ({', '.join(self.columns.values())})"

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return choice_columns(inputs[[*self.columns.values()]].to_numpy(np.float64), [*self.columns])


@dataclass(frozen=True)
class ChoiceModel:
    classifier: Classifier
    options: tuple[str, ...]
    learned: Ints | None = None
    """The option that each class stands for, where the classes are numbered without those that no case had."""

    @property
    def name(self) -> str:
        return self.classifier.name

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        probabilities = self.classifier.probabilities(inputs)
        if self.learned is not None:
            probabilities = probabilities @ np.eye(len(self.options))[self.learned]
        return choice_columns(probabilities, self.options)


@dataclass(frozen=True)
class Softmax:
    """softmax(shifts + slope * log p)."""

    method: str
    shifts: Floats
    slope: float
    margin: float = 1e-6
    """What a stated 0 stands for."""

    def __call__(self, probabilities: Floats) -> Floats:
        logs: Floats = np.log(probabilities.clip(self.margin))
        return np.asarray(softmax(self.shifts + self.slope * logs, axis=1))


@dataclass(frozen=True)
class SharedCurve:
    """One rising curve for all options, after which they are scaled to add up to 1."""

    curve: Curve
    method: str = "isotonic"

    def __call__(self, probabilities: Floats) -> Floats:
        curved = self.curve(probabilities)
        scaled: Floats = curved / curved.sum(axis=1, keepdims=True)
        return scaled


@dataclass(frozen=True)
class RecalibratedChoice:
    model: Model
    curve: Softmax | SharedCurve

    @property
    def name(self) -> str:
        return recalibrated_name(self.model, self.curve.method)

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        answers = Answers(self.model.predict(inputs))
        return answers.frame.assign(**choice_columns(self.curve(answers.probabilities), answers.options))


def fit_choice(
    training: Training, codes: Ints, options: tuple[str, ...], candidates: Mapping[str, Fit], *, windows: bool
) -> Fitted:
    """The best of the candidates, recalibrated if its trials before the cut call for it."""
    _need_two_options(codes, "a model")
    chosen = select_classifier(training, codes, len(options), candidates, windows=windows)
    model: Model = ChoiceModel(chosen.classifier, options)
    truth, opened, matures = codes[chosen.rows], training.opened[chosen.rows], training.matures[chosen.rows]
    if method := choose_choice_method(truth, chosen.probabilities, opened, matures):
        with suppress(CannotFit):
            model = RecalibratedChoice(model, fit_choice_curve(method, truth, chosen.probabilities))
    return Fitted(model, chosen.notes, chosen.exhibits)


def fit_choice_curve(method: str, truth: Ints, probabilities: Floats) -> Softmax | SharedCurve:
    """`temperature` and `isotonic` keep every top label. `base_rate` shifts each option; `platt` scales them too.

    scikit-learn's calibration has no shifts, and takes an estimator where we have only its probabilities.
    """

    count = probabilities.shape[1]
    rows = thinned(np.flatnonzero(truth < count), MAX_CURVE_CELLS // count)
    probabilities, truth = probabilities[rows], truth[rows]
    _need_two_options(truth, "recalibration")
    happened = (truth[:, None] == np.arange(count)).astype(np.float64)
    if method not in ("base_rate", "temperature", "platt"):
        return SharedCurve(fit_curve(method, happened.ravel(), probabilities.ravel()))
    margin = margin_of(probabilities)
    logs = np.log(probabilities.clip(margin))

    def loss(terms: Floats) -> tuple[float, Floats]:
        # The light penalty keeps the shift of an option that never happened finite.
        shifts, fitted = terms[1:], log_softmax(terms[1:] + terms[0] * logs, axis=1)
        gaps = np.exp(fitted) - happened
        gradient = np.append((gaps * logs).sum(), gaps.sum(axis=0) + shifts / 10)
        return (shifts @ shifts / 20 - (fitted * happened).sum()) / len(truth), gradient / len(truth)

    slope = (1.0, 1.0) if method == "base_rate" else (0.0, 100.0)
    shift = (0.0, 0.0) if method == "temperature" else (-30.0, 30.0)
    terms = minimize(loss, np.append(1.0, np.zeros(count)), jac=True, bounds=[slope, *[shift] * count]).x
    if terms[0] <= 0:
        raise CannotFit(f"no rising {method} curve fits these cases")
    return Softmax(method, terms[1:], float(terms[0]), margin)


def choose_choice_method(truth: Ints, probabilities: Floats, opened: Days, matures: Days) -> str | None:
    return choose_method(truth, probabilities, opened, matures, fit=fit_choice_curve, losses=brier_losses)


def _need_two_options(codes: Ints, what: str) -> None:
    if len(codes) < 2 * LEAST_OF_A_CLASS or len(codes) - np.bincount(codes).max() < LEAST_OF_A_CLASS:
        raise CannotFit(
            f"{what} needs {2 * LEAST_OF_A_CLASS} cases, {LEAST_OF_A_CLASS} of them with another outcome than the "
            f"commonest, and there are {len(codes):,} and {len(codes) - np.bincount(codes).max(initial=0):,}"
        )
