import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from timecut.errors import InputError
from timecut.metrics import calibration_intercept, calibration_slope, ece, ece_equal_mass, ece_if_perfect
from timecut.metrics.calibration import equal_mass, equal_width

forecasts = st.lists(st.tuples(st.integers(0, 1), st.floats(0, 1)), min_size=1, max_size=60)


def test_a_probability_of_one_is_in_the_top_bin():
    assert ece([1, 1, 1, 0], [0.92, 0.92, 1, 1]).value == pytest.approx(0.21)


def test_a_bin_is_judged_by_its_mean_not_its_midpoint():
    assert ece([0, 0], [0.11, 0.13]).value == pytest.approx(0.12)


def test_a_probability_on_an_edge_opens_its_bin():
    assert equal_width(np.array([0.3, 0.7, 1 - 0.9, 0.29999, 0.0])).tolist() == [3, 7, 1, 2, 0]


@given(st.permutations(range(6)))
def test_equal_mass_bins_keep_ties_together_in_any_order(order):
    stated, outcome = np.array([0.5] * 4 + [0.9] * 2)[order], np.array([0, 0, 1, 1, 1, 1])[order]
    assert len(set(equal_mass(stated, 3))) == 2
    assert ece_equal_mass(outcome, stated, bins=3).value == pytest.approx(0.1 / 3)


def test_one_probability_makes_one_equal_mass_bin():
    assert ece_equal_mass([1, 0, 0, 0], [0.8] * 4).value == pytest.approx(0.55)


def test_equal_mass_bins_show_what_one_wide_bin_hides():
    stated, outcome = [0.01] * 50 + [0.09] * 50, [1] * 4 + [0] * 46 + [1] + [0] * 49
    assert ece(outcome, stated).value == pytest.approx(0, abs=1e-12)
    assert ece_equal_mass(outcome, stated).value == pytest.approx(0.07)


@pytest.mark.parametrize(
    ("observed", "expected"),
    [([6, 14, 27, 33, 46, 57, 63, 76, 84, 93], 0.015535), ([16, 24, 32, 39, 47, 53, 59, 66, 72, 79], 0.063628)],
)
def test_a_worked_reliability_table(observed, expected):
    cases = np.array([120, 180, 240, 300, 320, 300, 260, 200, 140, 90])
    outcome = np.concatenate([np.arange(100 * n) < n * share for n, share in zip(cases, observed, strict=True)])
    stated = np.repeat(np.arange(10) / 10 + 0.05, 100 * cases)
    assert ece(outcome, stated).value == pytest.approx(expected, abs=5e-7)


def test_a_perfect_model_stays_under_its_95th_percentile_and_its_interval_reaches_zero():
    random = np.random.default_rng(1)
    stated = random.beta(2, 2, 500)
    level = ece_if_perfect(stated)
    seen = [ece(random.random(500) < stated, stated) for _ in range(2000)]
    assert np.mean([each.value > level.high for each in seen]) == pytest.approx(0.05, abs=0.015)
    assert np.mean([each.value for each in seen]) == pytest.approx(level.value, rel=0.03)
    assert np.mean([each.low == 0 for each in seen]) > 0.97


def test_slope_and_intercept_match_the_r_package_calibrationcurves(real_data):
    table = pd.read_csv(real_data / "reference" / "calibrationcurves_test.csv")
    assert calibration_intercept(table.y, table.p).value == pytest.approx(0.22404680, abs=1e-7)
    assert calibration_slope(table.y, table.p).value == pytest.approx(0.82278297, abs=1e-7)


@pytest.mark.parametrize(
    ("outcome", "stated"),
    [([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9]), ([0, 1, 0], [0.4] * 3), ([1, 1], [0.2, 0.6]), ([], [])],
)
def test_a_slope_with_no_finite_fit_is_null_with_a_reason(outcome, stated):
    slope = calibration_slope(outcome, stated)
    assert slope.value is None
    assert slope.reason


@given(forecasts)
def test_ece_lies_in_its_interval_and_ignores_row_order(pairs):
    outcome, stated = zip(*pairs, strict=True)
    figure = ece(outcome, stated)
    assert 0 <= figure.low <= figure.value <= figure.high + 1e-12 <= 1 + 1e-12
    assert ece(outcome[::-1], stated[::-1]).value == pytest.approx(figure.value)


@pytest.mark.parametrize(
    ("outcome", "stated", "cause"),
    [
        ([0, 1], [12, 80], "scale"),
        ([0, 2], [0.1, 0.2], "outcome is 2"),
        ([0], [0.1, 0.2], "y_true has shape"),
        ([0, 1], [0.1, None], "no probability"),
        (["a"], [0.1], "numbers"),
    ],
)
def test_bad_input_is_refused_with_its_cause(outcome, stated, cause):
    with pytest.raises(InputError, match=cause):
        ece(outcome, stated)
