import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from timecut.models import classifiers
from timecut.models.classifiers import fit_boosting
from timecut.models.encoder import Design, Encoder
from timecut.models.threads import threads_for
from timecut.models.tree_export import export_trees


def cases(count):
    random = np.random.default_rng(0)
    x = random.normal(size=count)
    inputs = pd.DataFrame(
        {"x": np.where(random.random(count) < 0.1, np.nan, x), "court": pd.Categorical(random.choice([*"abc"], count))}
    )
    return inputs, (x + (inputs["court"] == "a") + random.normal(size=count)).to_numpy()


@pytest.mark.parametrize(("seen", "classes"), [((0, 1), 2), ((0, 2), 3), ((0, 1, 2), 3)])
def test_boosting_gives_scikit_learns_probabilities_and_none_to_an_unseen_class(seen, classes, monkeypatch):
    estimators = []
    monkeypatch.setattr(classifiers, "export_trees", lambda fitted: estimators.append(fitted) or export_trees(fitted))
    inputs, score = cases(5000)
    model = fit_boosting(inputs, np.array(seen)[pd.qcut(score, len(seen), labels=False)], classes)
    expected = np.zeros((len(inputs), classes))
    expected[:, seen] = estimators[0].predict_proba(model.encoder.matrix(inputs))
    np.testing.assert_allclose(model.probabilities(inputs), expected, atol=1e-12)
    assert model.probabilities(inputs[:0]).shape == (0, classes)


def test_the_design_has_scaled_numbers_then_gaps_then_categories():
    inputs, _ = cases(10_000)
    encoder = Encoder.fit(inputs, ["x", "court"])
    matrix = encoder.matrix(inputs)
    held = inputs[["x"]].clip(*inputs["x"].quantile([0.001, 0.999]))
    scaled = np.nan_to_num(StandardScaler().fit_transform(held))
    expected = np.column_stack(
        [scaled, inputs["x"].isna(), pd.get_dummies(inputs["court"])[[*encoder.levels["court"]]]]
    )
    np.testing.assert_allclose(Design.fit(encoder, matrix).expand(matrix), expected, atol=1e-9)


def test_only_a_large_matrix_gets_more_than_one_thread():
    def threads(cells):
        with threadpool_limits(2), threads_for(cells):
            return {pool["num_threads"] for pool in threadpool_info() if "scikit_learn" in pool["filepath"]}

    assert (threads(1_999_999), threads(2_000_000)) == ({1}, {2})
