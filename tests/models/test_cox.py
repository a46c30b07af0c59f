import numpy as np
import pandas as pd
import pytest

from timecut.models.cox import cox_regression

TIME = np.array([1, 1, 2, 2, 2, 3, 4, 4, 5, 6, 6, 8.0])
CLOSED = np.array([1, 1, 1, 0, 1, 1, 0, 1, 1, 1, 0, 0], bool)
X = np.array([[2, 1, 0, 1, 3, 1, 0, 2, 0, 1, -1, 0], [0, 1, 1, 0, 1, 0, 0, 1, 1, 0, 1, 0.0]]).T


def fitted(cases, time, event, terms):
    return cox_regression(cases[terms].to_numpy(float), cases[time].to_numpy(float), cases[event].to_numpy(bool))


def test_lung_gives_the_coefficients_of_rs_survival(real_data):
    fit = fitted(pd.read_csv(real_data / "reference" / "lung.csv"), "time", "event", ["age", "sex"])
    assert fit.coefficients == pytest.approx([0.017045, -0.513219], abs=1e-6)


def test_rossi_gives_the_published_coefficients(real_data):
    terms = ["fin", "age", "race", "wexp", "mar", "paro", "prio"]
    fit = fitted(pd.read_csv(real_data / "reference" / "rossi.csv"), "week", "arrest", terms)
    expected = [-0.3794222, -0.0574377, 0.3138998, -0.1497957, -0.4337039, -0.0848711, 0.0914971]
    assert fit.coefficients == pytest.approx(expected, abs=1e-7)


def test_ties_are_treated_as_in_lifelines():
    fit = cox_regression(X, TIME, CLOSED)
    assert fit.coefficients == pytest.approx([0.72715457, 0.60642874], abs=1e-6)


def test_a_repeated_term_shares_its_effect():
    assert cox_regression(X[:, [0, 0, 1]], TIME, CLOSED).coefficients == pytest.approx([0.3635773] * 2 + [0.6064287])


def test_a_term_that_orders_the_cases_perfectly_gets_a_finite_effect_from_the_ridge():
    assert -5 < cox_regression(TIME[:, None], TIME, CLOSED, ridge=2).coefficients[0] < -0.5
