"""The built-in classifiers, for two classes or more. Classes are the codes 0, 1, 2, ..."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy.special import softmax
lazy from sklearn.ensemble import HistGradientBoostingClassifier
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.linear_model import LogisticRegression

from timecut.arrays import Floats, Ints
from timecut.errors import CannotFit, InputError
from timecut.metrics.forecast import expit
from timecut.models.base import SEED
from timecut.models.encoder import MAX_CELLS, Design, Encoder
from timecut.models.splits import thinned
from timecut.models.threads import threads_for
from timecut.models.tree_export import export_trees, sample_rows, verify_export
from timecut.models.trees import TreeEnsemble


class Classifier(Protocol):
    @property
    def name(self) -> str: ...

    def probabilities(self, inputs: pd.DataFrame) -> Floats:
        """A column for each class. A class that training never showed gets 0."""


class ProbabilityEstimator(Protocol):
    """The part of scikit-learn's classifier interface that prediction needs."""

    @property
    def classes_(self) -> Ints: ...

    def predict_proba(self, matrix: Floats) -> Floats: ...


@dataclass(frozen=True)
class LogisticEstimator:
    """A row of `coefficients` for each of `class_codes`; with two classes, one row for the second."""

    class_codes: Ints
    coefficients: Floats
    intercepts: Floats

    @property
    def classes_(self) -> Ints:
        return self.class_codes

    def predict_proba(self, matrix: Floats) -> Floats:
        return _convert_logits(matrix @ self.coefficients.T + self.intercepts)


@dataclass(frozen=True)
class BoostedEstimator:
    """An output of `trees` for each of `class_codes`; with two classes, one output for the second."""

    class_codes: Ints
    trees: TreeEnsemble

    @property
    def classes_(self) -> Ints:
        return self.class_codes

    def predict_proba(self, matrix: Floats) -> Floats:
        return _convert_logits(self.trees.predict_raw(matrix).T)


def _convert_logits(logits: Floats) -> Floats:
    """Return a probability for each class. A single column of `logits` is the log-odds of the second class."""
    if logits.shape[1] > 1:
        return np.asarray(softmax(logits, axis=1))
    probability = expit(logits[:, 0])
    return np.column_stack([1 - probability, probability])


@dataclass(frozen=True)
class Encoded:
    """An estimator, with the encoding of its features."""

    name: str
    encoder: Encoder
    design: Design | None
    """None for the built-in boosting, which takes categories and gaps as they are."""
    estimator: ProbabilityEstimator
    classes: int

    def probabilities(self, inputs: pd.DataFrame) -> Floats:
        answer = np.zeros((len(inputs), self.classes))
        if len(inputs):
            with threads_for(len(inputs) * len(self.encoder.levels)):
                parts = [self.estimator.predict_proba(matrix) for matrix in self.encoder.batches(inputs, self.design)]
            answer[:, self.estimator.classes_] = np.concatenate(parts)
        return answer


def fit_logistic(inputs: pd.DataFrame, codes: Ints, classes: int) -> Classifier:
    """Logistic regression with a light ridge penalty. Every column of `inputs` is a feature."""

    encoder, matrix, codes = _encoded(inputs, codes)
    design = _design(encoder, matrix)
    rows = thinned(np.arange(len(codes)), MAX_CELLS // design.width)
    solver = "newton-cholesky" if design.width * (classes - 1) <= 300 else "lbfgs"
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), threads_for(matrix.size):
        estimator = LogisticRegression(solver=solver, max_iter=200).fit(design.expand(matrix[rows]), codes[rows])
    exported = LogisticEstimator(estimator.classes_, estimator.coef_, estimator.intercept_)
    return Encoded("logistic regression", encoder, design, exported, classes)


def fit_boosting(inputs: pd.DataFrame, codes: Ints, classes: int) -> Classifier:
    """Gradient-boosted trees, smaller on fewer cases, stopped when a part of the training cases stops gaining."""

    encoder, matrix, codes = _encoded(inputs, codes)
    counts = np.bincount(codes)
    can_stop = bool(len(codes) >= 200 and counts[counts > 0].min() >= 10)
    estimator = HistGradientBoostingClassifier(
        max_iter=200 if can_stop else 30,
        learning_rate=0.1 if len(codes) < 10_000 else 0.2,
        max_leaf_nodes=int(np.clip(len(codes) ** (1 / 3) / 2, 4, 31)),
        l2_regularization=5,
        categorical_features=encoder.categorical,
        early_stopping=can_stop,
        n_iter_no_change=5,
        tol=1e-5,
        random_state=SEED,
    )
    with threads_for(matrix.size):
        estimator.fit(matrix, codes)
        exported, rows = BoostedEstimator(estimator.classes_, export_trees(estimator)), sample_rows(matrix)
        verify_export(exported.predict_proba(rows), estimator.predict_proba(rows))
    return Encoded("gradient boosting", encoder, None, exported, classes)


def fit_given(estimator: Any, inputs: pd.DataFrame, codes: Ints, classes: int) -> Classifier:
    """A user's unfitted classifier, on scaled numbers and flags, which any estimator can take."""
    if not hasattr(estimator, "predict_proba"):
        raise InputError(f"{type(estimator).__name__} gives labels, not probabilities. Use one with predict_proba.")
    encoder, matrix, codes = _encoded(inputs, codes, thin=False)
    design = _design(encoder, matrix)
    return Encoded(type(estimator).__name__, encoder, design, estimator.fit(design.expand(matrix), codes), classes)


Fit = Callable[[pd.DataFrame, Ints, int], Classifier]
BUILT_IN: dict[str, Fit] = {"logistic": fit_logistic, "boosting": fit_boosting}


def _encoded(inputs: pd.DataFrame, codes: Ints, *, thin: bool = True) -> tuple[Encoder, Floats, Ints]:
    most = MAX_CELLS * 2 // max(inputs.shape[1], 1)
    if thin and len(codes) > most:
        rows = thinned(np.arange(len(codes)), most)
        inputs, codes = inputs.iloc[rows], codes[rows]
    if np.count_nonzero(np.bincount(codes)) < 2:
        raise CannotFit("every training case had the same outcome")
    encoder = Encoder.fit(inputs, list(inputs.columns))
    if not encoder.levels:
        raise CannotFit("no feature has a value before the cut")
    return encoder, encoder.matrix(inputs), codes


def _design(encoder: Encoder, matrix: Floats) -> Design:
    design = Design.fit(encoder, matrix)
    if not design.width:
        raise CannotFit("no feature varies before the cut")
    return design
