from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from timecut.errors import TimecutError
from timecut.models import classifiers, trees
from timecut.models.tree_export import export_trees


def make_features(generator, row_count, codes):
    """Return a number with missing values, a category with codes past one 32-bit word, a constant, and a stage."""
    numbers, stages = generator.normal(size=row_count).round(1), generator.choice([0, 1, 3], row_count)
    matrix = np.column_stack([numbers, generator.choice(codes, row_count), np.ones(row_count), stages])
    matrix[:, :2][generator.uniform(size=(row_count, 2)) < 0.1] = np.nan
    return matrix


def make_outcome(matrix):
    return np.nan_to_num(matrix[:, 0], nan=2) * matrix[:, 3] + np.nan_to_num(np.sin(matrix[:, 1]), nan=-1)


@pytest.mark.parametrize("categorical", [[1], None])
@pytest.mark.parametrize("min_samples_leaf", [5, 5000], ids=["full trees", "trees of one leaf"])
def test_export_matches_predict_with_missing_and_unseen_values(categorical, min_samples_leaf, monkeypatch):
    monkeypatch.setattr(trees, "BLOCK_ROW_COUNT", 256)
    generator = np.random.default_rng(0)
    training, new = make_features(generator, 3000, np.arange(0, 100, 2)), make_features(generator, 700, np.arange(101))
    estimator = HistGradientBoostingRegressor(
        max_iter=12, max_leaf_nodes=32, min_samples_leaf=min_samples_leaf, categorical_features=categorical
    ).fit(training, make_outcome(training))
    ensemble = export_trees(estimator)
    by_stage = [estimator.predict(np.column_stack([new[:, :-1], np.full(len(new), stage)])) for stage in range(5)]
    np.testing.assert_allclose(ensemble.predict_raw_by_stage(new[:, :-1], 5), by_stage, atol=1e-12)
    np.testing.assert_allclose(ensemble.predict_raw(new), [estimator.predict(new)], atol=1e-12)
    assert ensemble.predict_raw(new[:0]).shape == (1, 0)


@given(st.integers(0, 2**16), st.integers(2, 4), st.sampled_from([[1], [1, 3], [3], None]))
def test_export_matches_decision_function_for_any_class_count(seed, class_count, categorical):
    generator = np.random.default_rng(seed)
    training, new = (make_features(generator, 200, generator.choice(251, 12)) for _ in range(2))
    labels = pd.qcut(make_outcome(training) + generator.normal(size=200), class_count, labels=False)
    estimator = HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=5, categorical_features=categorical)
    rows = np.vstack([training, new])
    expected = estimator.fit(training, labels).decision_function(rows).reshape(len(rows), -1)
    np.testing.assert_allclose(export_trees(estimator).predict_raw(rows).T, expected, atol=1e-12)


def test_fit_rejects_export_that_differs_from_estimator(monkeypatch):
    def export_with_wrong_missing_rule(estimator):
        ensemble = export_trees(estimator)
        return replace(ensemble, missing_goes_right=~ensemble.missing_goes_right)

    monkeypatch.setattr(classifiers, "export_trees", export_with_wrong_missing_rule)
    inputs = pd.DataFrame({"x": np.linspace(0, 1, 300)})
    with pytest.raises(TimecutError, match="exported from scikit-learn"):
        classifiers.fit_boosting(inputs, (inputs["x"] > 0.5).to_numpy(np.int64), 2)
