import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import mean_pinball_loss

from benchmarks.band_intervals import AMOUNT, BANDS, DURATION, hit_rates
from timecut.errors import InputError
from timecut.metrics.bands import coverage, duration_coverage, gated_coverage, gated_tail, interval_scores, tail

OPEN = np.nan


def floats(*values):
    return np.array(values, float)


def test_covid_forecasts_hold_704_of_887_with_scipys_wilson_interval(real_data):
    log = pd.read_csv(real_data / "covid_forecasts.csv")
    found = coverage(log["observed"], log["p10"], log["p90"])
    assert (found.value, found.n) == (704 / 887, 887)
    assert (found.low, found.high) == pytest.approx(tuple(binomtest(704, 887).proportion_ci(method="wilson")))


def test_an_outcome_on_an_edge_is_inside_and_a_pending_one_is_not_counted():
    found = coverage([1, 9, 0.999, 9.001, None], [1] * 5, [9] * 5)
    assert (found.value, found.n) == (0.5, 4)


def test_no_cases_give_no_figure_and_a_reason():
    for found in (coverage([], [], []), duration_coverage([], [], [], [])):
        assert (found.value, found.reason) == (None, "there are no cases")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [0], [3, 3]), "low has shape"),
        (([1], [3], [2]), "low above high"),
        (([1], [None], [2]), "missing edge"),
        ((["a"], [0], [2]), "y must hold numbers"),
    ],
)
def test_broken_bands_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        coverage(*arguments)


def test_time_spans_count_days_and_an_empty_one_is_an_open_case():
    duration, follow_up = (pd.Series(pd.to_timedelta(days, "D")) for days in ([1, 2, 3, None], [9] * 4))
    assert duration_coverage(duration, follow_up, [1] * 4, [5] * 4).value == 0.75


def test_a_duration_longer_than_its_follow_up_is_refused():
    with pytest.raises(InputError, match="no shorter than its duration"):
        duration_coverage([5], [4], [1], [9])


def test_a_case_counts_if_its_follow_up_reaches_its_edge_weighted_by_one_over_the_share_that_do():
    follow_up = floats(10, 10, 4, 4)
    found = tail("upper", floats(OPEN, 1, 2, 1), floats(8, 3, 3, 8), follow_up)
    # The last case closed inside its band, but one like it that was still open could not have been judged.
    assert found.weight.tolist() == [2, 1, 1, 0]
    assert (found.estimate().value, found.estimate().n) == (0.5, 3)


def test_an_open_case_followed_exactly_to_its_edge_is_above_it_and_not_below():
    assert tail("upper", floats(OPEN), floats(5), floats(5)).estimate().value == 1
    assert tail("lower", floats(OPEN), floats(5), floats(5)).estimate().value == 0


@pytest.mark.parametrize(("reaching", "checkable"), [(10, True), (9, False)])
def test_an_edge_is_checkable_from_a_tenth_of_the_cases(reaching, checkable):
    follow_up = np.where(np.arange(100) < reaching, 20.0, 5.0)
    found = tail("upper", np.full(100, OPEN), np.full(100, 20.0), follow_up)
    assert found.checkable.tolist() == [checkable] * 100
    assert (found.estimate().value is not None) == checkable


def test_an_open_ended_edge_is_never_checkable():
    assert not tail("upper", floats(1, 2), floats(np.inf, np.inf)).checkable.any()
    assert "open-ended" in duration_coverage([1, 2], [9, 9], [0, 0], [np.inf, np.inf]).reason


def test_weights_recover_an_overrun_that_closed_cases_and_unweighted_ones_hide():
    rng = np.random.default_rng(0)
    slow = rng.uniform(size=200_000) < 0.5
    duration, follow_up = rng.exponential(np.where(slow, 30, 2)), rng.uniform(0, 40, len(slow))
    edge, seen = np.where(slow, 34.0, 6.0), np.where(duration <= follow_up, duration, OPEN)
    truth, found = np.mean(duration > edge), tail("upper", seen, edge, follow_up)
    assert found.estimate().value == pytest.approx(truth, abs=0.005)
    assert found.beyond.sum() / found.n < truth - 0.08
    assert np.mean(seen[~np.isnan(seen)] > edge[~np.isnan(seen)]) < truth - 0.13


@pytest.mark.parametrize(("below", "on", "gated"), [(0, 60, 0.1), (2, 3, 0.05), (20, 30, 0.2), (4, 0, 0.04)])
def test_the_gates_tail_is_nearest_its_share_between_beyond_and_on_or_beyond(below, on, gated):
    edge = tail("lower", np.repeat([-1.0, 0, 1], [below, on, 100 - below - on]), np.zeros(100))
    assert edge.estimate().value == below / 100
    assert gated_tail(edge, 0.1).value == pytest.approx(gated)
    assert edge.as_gated(0.1).estimate().value == pytest.approx(gated)


def test_with_many_zeros_the_gates_coverage_is_as_unsure_as_the_upper_tail_alone():
    outcome = np.repeat([0.0, 1, 9], [240, 120, 40])
    lower, upper = tail("lower", outcome, np.zeros(400)), tail("upper", outcome, np.full(400, 5.0))
    found, above = gated_coverage(lower, upper, (0.1, 0.1)), upper.estimate()
    assert (found.value, found.low, found.high) == pytest.approx((0.8, 0.9 - above.high, 0.9 - above.low))


def test_the_interval_score_is_the_sum_of_scikit_learns_pinball_losses_over_their_shares():
    outcome, low = np.random.default_rng(0).normal(size=(2, 500))
    expected = mean_pinball_loss(outcome, low, alpha=0.1) + mean_pinball_loss(outcome, low + 1, alpha=0.9)
    assert interval_scores(outcome, low, low + 1, (0.1, 0.9)).mean() == pytest.approx(expected / 0.1)


def test_under_censoring_the_true_quantiles_still_have_the_best_interval_score():
    rng = np.random.default_rng(0)
    duration, follow_up = rng.exponential(1, 100_000), rng.uniform(0, 4, 100_000)
    seen = np.where(duration <= follow_up, duration, OPEN)

    def score(low, high):
        return interval_scores(seen, -np.log1p(-floats(low)), -np.log1p(-floats(high)), (0.1, 0.9), follow_up).mean()

    assert score(0.1, 0.9) < min(score(0.1, 0.85), score(0.1, 0.95), score(0.05, 0.9), score(0.15, 0.9))


@given(st.lists(st.tuples(*[st.integers(0, 6)] * 4), min_size=1, max_size=30), st.randoms())
def test_coverage_lies_in_its_interval_whatever_the_order_of_cases(cases, random):
    def figure():
        duration, follow_up, low, width = np.array(cases, float).T
        found = duration_coverage(np.where(duration <= follow_up, duration, OPEN), follow_up, low, low + width)
        return found.low, found.value, found.high

    first = figure()
    random.shuffle(cases)
    assert figure() == pytest.approx(first, abs=1e-7)
    assert first[1] is None or 0 <= first[0] <= first[1] <= first[2] <= 1


@pytest.mark.parametrize(("kind", "band"), [(DURATION, "too narrow (P25 to P75)"), (AMOUNT, "right")])
def test_intervals_hold_the_truth(kind, band):
    rates = hit_rates(kind, 300, BANDS[band], runs=400, followed=1100)
    # Two standard errors of 400 runs under 93%; the benchmark has the full count.
    assert min(rates.values()) >= 0.905, rates
    assert np.mean([*rates.values()]) >= 0.93
