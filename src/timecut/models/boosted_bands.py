"""Gradient boosting for bands: of the hazard for durations, and of quantiles for amounts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
lazy from sklearn.ensemble import HistGradientBoostingRegressor

from timecut.arrays import Floats, Ints
from timecut.metrics.survival import ROUNDING, Curve, kaplan_meier, risk_table
from timecut.models.base import SEED
from timecut.models.classifiers import Classifier, fit_boosting
from timecut.models.encoder import Encoder
from timecut.models.group_curves import compact
from timecut.models.matrices import encoded
from timecut.models.quantiles import LEAST_CLOSED, Forecast, Sample, reach_of, require_closings, through
from timecut.models.threads import threads_for
from timecut.models.tree_export import export_trees, sample_rows, verify_export
from timecut.models.trees import TreeEnsemble

MAX_CASES = 150_000
STAGE_ENDS = np.array([0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.94])
"""Where the stages of a case's life end, as shares of all that the Kaplan-Meier curve sees close."""
LEVELS = (0.1, 0.5, 0.9)
LEAST_SPREAD = 0.02


@dataclass(frozen=True)
class BoostedHazard:
    """The hazard of all cases, times a ratio that trees learn from the features and the stage of a case's life."""

    encoder: Encoder
    trees: TreeEnsemble
    times: Floats
    hazard: Floats
    """Cumulative, at each of `times`."""
    starts: Floats
    """The cumulative hazard at the start of each stage."""
    reach: float
    name: str = "gradient-boosted hazard"

    def forecast(self, inputs: pd.DataFrame) -> Forecast:
        ratios = np.exp(self.trees.predict_raw_by_stage(self.encoder.matrix(inputs), len(self.starts)))
        own = np.zeros_like(ratios)
        np.cumsum(ratios[:-1] * np.diff(self.starts)[:, None], axis=0, out=own[1:])
        cases, times = np.arange(len(inputs)), np.append(self.times, np.inf)

        def quantile(level: float) -> Floats:
            needed = -np.log1p(-level)
            stage = (own[1:] < needed).sum(axis=0)
            common = self.starts[stage] + (needed - own[stage, cases]) / ratios[stage, cases]
            edges: Floats = times[np.searchsorted(self.hazard, common)]
            return edges

        return Forecast(quantile, self.reach)


def fit_boosted_hazard(sample: Sample) -> BoostedHazard:
    """Poisson boosting on a row for each stage that a case was seen in, so an open case counts as far as it goes."""
    sample, encoder, matrix = encoded(sample, MAX_CASES)
    require_closings(sample)
    time, observed = sample.time, sample.observed
    curve = kaplan_meier(time, observed)
    ends = np.unique(curve.quantile(STAGE_ENDS * curve.closed[-1]))
    ends = ends[ends < curve.times[-1]]
    times, at_risk, closings = risk_table(time, observed)
    expected = np.cumsum(closings / at_risk)
    limits = np.concatenate([[0], expected[np.searchsorted(times, ends)], [np.inf]])
    exposure = np.diff(np.minimum(expected[np.searchsorted(times, time), None], limits), axis=1)
    case, stage = np.nonzero(exposure > 0)
    closed = observed[case] & (stage == np.searchsorted(ends, time)[case])
    weight = exposure[case, stage]
    staged = np.column_stack([matrix[case], stage])
    trees = _fit_trees(staged, closed / weight, case, encoder, weight, loss="poisson")
    hazard = -np.log1p(-curve.closed.clip(max=1 - ROUNDING))
    starts = np.append(0, hazard[np.searchsorted(curve.times, ends)])
    return BoostedHazard(encoder, trees, curve.times, hazard, starts, reach_of(sample.follow_up))


@dataclass(frozen=True)
class BoostedQuantiles:
    """The chance of a zero, and quantile regressions of the other amounts on a scale that tames their tail."""

    encoder: Encoder
    zero: Classifier | None
    ensembles: tuple[TreeEnsemble, ...]
    """One for each of `LEVELS`."""
    amounts: Curve
    name: str = "gradient-boosted quantiles"

    def forecast(self, inputs: pd.DataFrame) -> Forecast:
        matrix = self.encoder.matrix(inputs)
        score_at = through(LEVELS, np.vstack([trees.predict_raw(matrix) for trees in self.ensembles]), LEAST_SPREAD)

        def amount(level: Floats | float) -> Floats:
            return self.amounts.quantile(ndtr(score_at(np.clip(level, ROUNDING, 1 - ROUNDING))))

        if self.zero is None:
            return Forecast(amount)
        zero = self.zero.probabilities(inputs)[:, 1].clip(max=1 - ROUNDING)

        def quantile(level: float) -> Floats:
            # The zeros sit between the negative amounts and the positive ones.
            positive = np.where(level > zero, amount((level - zero) / (1 - zero)), 0).clip(0)
            if self.amounts.times[0] > 0:
                return positive
            edges: Floats = positive + np.where(level < 1 - zero, amount(level / (1 - zero)), 0).clip(max=0)
            return edges

        return Forecast(quantile)


def fit_boosted_quantiles(sample: Sample) -> BoostedQuantiles:
    sample, encoder, matrix = encoded(sample, MAX_CASES)
    zeros, zero = sample.outcome == 0, None
    if zeros.sum() >= LEAST_CLOSED:
        zero = fit_boosting(sample.inputs[[*sample.columns]], zeros.astype(np.int64), 2)
        sample, matrix = sample.take(~zeros), matrix[~zeros]
    require_closings(sample)
    amounts = kaplan_meier(sample.outcome, sample.observed)
    middles = amounts.closed - np.diff(amounts.closed, prepend=0) / 2
    scores, case = ndtri(middles)[np.searchsorted(amounts.times, sample.outcome)], np.arange(len(sample))
    ensembles = tuple(
        _fit_trees(matrix, scores, case, encoder, None, loss="quantile", quantile=level) for level in LEVELS
    )
    return BoostedQuantiles(encoder, zero, ensembles, compact(amounts))


def _fit_trees(x: Floats, y: Floats, case: Ints, encoder: Encoder, weight: Floats | None, **loss: Any) -> TreeEnsemble:
    """Small trees, stopped when one case in seven, kept out with all its rows, stops gaining."""

    cases = int(case[-1]) + 1
    estimator = HistGradientBoostingRegressor(
        max_iter=150 if cases >= 200 else 20,
        learning_rate=0.1 if cases < 5000 else 0.15,
        max_leaf_nodes=int(np.clip(cases ** (1 / 3) / 1.6, 4, 20)),
        min_samples_leaf=int(np.clip(len(y) // 50, 5, 30)),
        l2_regularization=30 if weight is not None else 0,
        categorical_features=encoder.categorical + [False] * (x.shape[1] - len(encoder.levels)),
        max_bins=max(64, *(len(levels or ()) + 1 for levels in encoder.levels.values())),
        early_stopping=cases >= 200,
        n_iter_no_change=8,
        tol=1e-5,
        random_state=SEED,
        **loss,
    )
    kept = case % 7 == 3
    with threads_for(x.size):
        if not estimator.early_stopping or not y[kept].any() or not y[~kept].any():
            estimator.set_params(early_stopping=False, max_iter=20).fit(x, y, weight)
        else:
            rest, trial = (None, None) if weight is None else (weight[~kept], weight[kept])
            estimator.fit(x[~kept], y[~kept], rest, X_val=x[kept], y_val=y[kept], sample_weight_val=trial)
        trees, rows = export_trees(estimator), sample_rows(x)
        raw_predictions = trees.predict_raw(rows)[0]
        verify_export(
            np.exp(raw_predictions) if estimator.loss == "poisson" else raw_predictions, estimator.predict(rows)
        )
    return trees
