import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn

from timecut.metrics import auc, brier, brier_parts, log_loss
from timecut.metrics.ranking import auc_difference, roc_curve

with_ties = st.lists(st.tuples(st.integers(0, 1), st.integers(1, 19).map(lambda k: k / 20)), max_size=28).map(
    lambda pairs: tuple(zip((0, 0.5), (1, 0.5), *pairs, strict=True))
)


def test_auc_and_its_interval_match_proc(real_data):
    table = pd.read_csv(real_data / "reference" / "asah.csv")
    figure = auc(table.poor_outcome, table.ndka)
    assert (figure.value, figure.low, figure.high) == pytest.approx((0.611957994580, 0.501244999272, 0.722670989888))


def test_brier_and_auc_match_the_r_package_calibrationcurves(real_data):
    table = pd.read_csv(real_data / "reference" / "calibrationcurves_test.csv")
    assert (brier(table.y, table.p).value, auc(table.y, table.p).value) == pytest.approx((0.17703339, 0.81426731))


@pytest.mark.parametrize(
    ("column", "expected"),
    [("ENS", (0.0660722, 0.0441153, 0.2442108)), ("Logistic", (0.0170761, 0.0555407, 0.2442108))],
)
def test_brier_parts_match_reliabilitydiag(real_data, column, expected):
    table = pd.read_csv(real_data / "reference" / "niamey_2016.csv")
    parts = brier_parts(table.obs, table[column])
    assert (parts.reliability.value, parts.resolution.value, parts.uncertainty.value) == pytest.approx(
        expected, abs=1e-7
    )


@given(with_ties)
def test_scores_match_scikit_learn(forecast):
    assert auc(*forecast).value == pytest.approx(sklearn.roc_auc_score(*forecast))
    assert brier(*forecast).value == pytest.approx(sklearn.brier_score_loss(*forecast))
    assert log_loss(*forecast).value == pytest.approx(sklearn.log_loss(*forecast))
    assert sklearn.auc(*roc_curve(*forecast)) == pytest.approx(auc(*forecast).value)


@given(with_ties)
def test_brier_parts_add_up(forecast):
    parts = brier_parts(*forecast)
    total = parts.reliability.value - parts.resolution.value + parts.uncertainty.value
    assert total == pytest.approx(brier(*forecast).value, abs=1e-12)


def test_with_one_class_auc_is_null_and_brier_stands():
    assert auc([0, 0, 0], [0.1, 0.2, 0.3]).reason == "no case had the event"
    assert brier([0, 0, 0], [0.1, 0.2, 0.3]).value == pytest.approx(0.0467, abs=5e-5)


def test_pending_cases_are_not_scored():
    figure = brier([0, 1, None, np.nan], [0.2, 0.8, 0.9, 0.7])
    assert (figure.value, figure.n) == (pytest.approx(0.04), 2)


def test_an_infinite_log_loss_is_null():
    figure = log_loss([1, 0], [0.0, 0.5])
    assert figure.value is None
    assert "infinite" in figure.reason


def test_a_perfect_ranking_of_few_cases_is_not_certain():
    assert auc([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9]).low < 0.5


def test_the_same_ranking_differs_by_nothing():
    random = np.random.default_rng(0)
    stated = random.random(200)
    difference = auc_difference(random.random(200) < stated, stated, stated**2)
    assert (difference.value, difference.low, difference.high) == (0, 0, 0)
