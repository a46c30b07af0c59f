"""A band from a user's scikit-learn regressor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
lazy from sklearn.base import clone

from timecut.arrays import Floats
from timecut.models.encoder import Design, Encoder
from timecut.models.matrices import in_batches
from timecut.models.quantiles import Forecast, Sample, middle_level, require_closings, require_terms, through


@dataclass(frozen=True)
class GivenRegressor:
    name: str
    encoder: Encoder
    design: Design
    levels: tuple[float, float, float]
    estimators: tuple[Any, ...]
    """One for each level, or one for all, with `offsets` around it."""
    offsets: Floats
    least_spread: float

    def forecast(self, inputs: pd.DataFrame) -> Forecast:
        answers = np.array([in_batches(each.predict, self.encoder, self.design, inputs) for each in self.estimators])
        return Forecast(through(self.levels, answers + self.offsets[:, None], self.least_spread))


def fit_given_regressor(estimator: Any, band: tuple[float, float], sample: Sample) -> GivenRegressor:
    """A quantile regressor is fitted at each level. Any other gets the quantiles of its errors on unseen cases."""

    require_closings(sample)
    encoder = Encoder.fit(sample.inputs, sample.columns)
    matrix = encoder.matrix(sample.inputs)
    design = Design.fit(encoder, matrix)
    require_terms(design.width)
    x, y, levels = design.expand(matrix), sample.outcome, (band[0], middle_level(band), band[1])
    if key := _level_key(estimator.get_params()):
        estimators = tuple(clone(estimator).set_params(**{key: level}).fit(x, y) for level in levels)
        offsets = np.zeros(len(levels))
    else:
        unseen = np.arange(len(y)) % 4 == 1
        offsets = np.quantile(y[unseen] - clone(estimator).fit(x[~unseen], y[~unseen]).predict(x[unseen]), levels)
        estimators = (clone(estimator).fit(x, y),)
    least = float(np.mean(np.abs(y - np.median(y)))) / 1000
    return GivenRegressor(type(estimator).__name__, encoder, design, levels, estimators, offsets, least)


def _level_key(params: dict[str, Any]) -> str | None:
    """The parameter that sets a quantile regressor's level; None for a regressor of another kind."""
    if params.get("loss", params.get("objective", "quantile" if "quantile" in params else None)) != "quantile":
        return None
    return "quantile" if "quantile" in params else "alpha"
