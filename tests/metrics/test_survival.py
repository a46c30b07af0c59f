import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from timecut.metrics.survival import kaplan_meier


def test_lung_medians_are_the_published_ones(real_data):
    lung = pd.read_csv(real_data / "reference" / "lung.csv")
    groups = (lung[lung["ph_ecog"] == score] for score in (0, 1, 2))
    curves = (kaplan_meier(each["time"].to_numpy(float), each["event"].to_numpy(bool)) for each in groups)
    assert [curve.quantile(np.array([0.5]))[0] for curve in curves] == [394, 306, 199]


def test_the_curve_is_lifelines_and_has_no_quantile_past_its_end():
    time = np.array([1, 1, 2, 2, 2, 3, 4, 4, 5, 6, 6, 8.0])
    curve = kaplan_meier(time, np.array([1, 1, 1, 0, 1, 1, 0, 1, 1, 1, 0, 0], bool))
    expected = [0, 0.16666667, 0.33333333, 0.42857143, 0.52380952, 0.64285714, 0.76190476, 0.76190476]
    assert curve.at(np.arange(8.0)) == pytest.approx(expected)
    assert curve.quantile(np.array([1 / 3, 0.76, 0.77])).tolist() == [2, 6, np.inf]


@given(st.lists(st.integers(-5, 20), min_size=1, max_size=40))
def test_without_open_cases_its_quantiles_are_numpys(values):
    shares = np.array([0.125, 0.25, 0.5, 0.875])
    found = kaplan_meier(np.array(values, float), np.ones(len(values), bool)).quantile(shares)
    assert found.tolist() == np.quantile(values, shares, method="inverted_cdf").tolist()
