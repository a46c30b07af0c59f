import numpy as np
import pytest
from sklearn.metrics import brier_score_loss

from timecut.metrics.choice import brier_losses, no_distribution, ranked_losses, two_compete, two_peaks


def test_brier_matches_scikit_learn():
    rng = np.random.default_rng(0)
    probabilities, truth = rng.dirichlet(np.ones(4), 200), rng.integers(4, size=200)
    assert brier_losses(probabilities, truth).mean() == pytest.approx(brier_score_loss(truth, probabilities))


def test_an_outcome_that_is_no_option_had_no_probability():
    assert brier_losses(np.array([[1.0, 0.0]]), np.array([2])).tolist() == [2]


def test_ranked_score_is_the_mean_brier_of_each_split_of_the_levels():
    rng = np.random.default_rng(0)
    probabilities, truth = rng.dirichlet(np.ones(4), 200), rng.integers(4, size=200)
    splits = [brier_score_loss(truth <= at, probabilities[:, : at + 1].sum(axis=1)) for at in range(3)]
    assert ranked_losses(probabilities, truth).mean() == pytest.approx(np.mean(splits))


@pytest.mark.parametrize(
    ("row", "compete"),
    [
        ([0.5, 0.5], True),
        ([0.48, 0.47, 0.05], True),
        ([0.4, 0.4, 0.2], True),
        ([0.34, 0.33, 0.33], False),
        ([0.36, 0.36, *[0.04] * 7], True),
        ([0.5, 0.1, *[0.05] * 8], False),
    ],
)
def test_two_options_compete_only_if_they_stand_out(row, compete):
    assert two_compete(np.array([row])).tolist() == [compete]


@pytest.mark.parametrize(
    ("row", "peaks"),
    [
        ([0.45, 0.1, 0.45], True),
        ([0.4, 0.2, 0.4], True),
        ([0.39, 0.22, 0.39], False),
        ([0.1, 0.1, 0.8], False),
        ([0.05, 0.4, 0.05, 0.1, 0.4], True),
        ([0.5, 0.5], False),
    ],
)
def test_two_peaks_need_a_dip_between_them(row, peaks):
    assert two_peaks(np.array([row])).tolist() == [peaks]


def test_a_distribution_may_be_rounded_but_not_short_or_negative():
    rows = np.array([[0.33, 0.33, 0.33], [0.5, 0.3, 0.1], [1.1, -0.1, 0], [np.nan] * 3])
    assert no_distribution(rows).tolist() == [False, True, True, False]
