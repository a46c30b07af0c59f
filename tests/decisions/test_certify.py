import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from benchmarks import triage
from timecut.decisions.certify import NEVER, cases_needed, certify


def lower_bound(right, cases):
    return binomtest(right, cases, alternative="greater").proportion_ci(0.95, "exact").low


def test_it_takes_59_right_answers_to_certify_95_percent():
    assert lower_bound(58, 58) < 0.95 <= lower_bound(59, 59)
    rare = certify(np.linspace(0.9, 1, 58), np.ones(58, bool), floor=0.95, delta=0.05)
    assert (rare.threshold, rare.cleared, rare.needed) == (NEVER, 0, 59)
    assert certify(np.linspace(0.9, 1, 59), np.ones(59, bool), floor=0.95, delta=0.05).cleared == 59


def test_cases_needed_reach_the_bound_at_that_accuracy():
    needed = cases_needed(0.95, 0.05, 0.97)
    assert lower_bound(int(needed * 0.97), needed) >= 0.95 > lower_bound(int(needed * 0.8 * 0.97), int(needed * 0.8))
    assert cases_needed(0.95, 0.05, 0.95) is None


@given(st.integers(0, 3000), st.integers(1, 4), st.integers(0, 1000))
def test_what_is_cleared_meets_the_clopper_pearson_bound_in_any_row_order(cases, digits, seed):
    rng = np.random.default_rng(seed)
    probability = rng.beta(8, 0.5, cases).round(digits)
    right = rng.random(cases) < probability
    found = certify(probability, right, floor=0.95, delta=0.05)
    cleared = right[probability >= found.threshold]
    assert (len(cleared), (~cleared).sum()) == (found.cleared, found.errors)
    assert not found.cleared or lower_bound(int(cleared.sum()), len(cleared)) >= 0.95
    assert certify(probability[::-1], right[::-1], floor=0.95, delta=0.05) == found


def test_errors_at_the_very_top_do_not_end_the_search():
    right = np.arange(5000) >= 5
    assert certify(np.linspace(1, 0.5, 5000), right, floor=0.95, delta=0.05).cleared == 5000


def test_a_class_whose_surest_answers_are_right_but_few_is_told_how_many_it_would_take():
    found = certify(np.linspace(1, 0.5, 100), np.arange(100) < 30, floor=0.95, delta=0.05)
    assert (found.cleared, found.needed) == (0, 197)  # 30% of 197 is the 59 that the bound needs.


def test_the_answers_needed_are_more_than_those_that_were_not_enough():
    right = (np.arange(1000) >= 6) & (np.arange(1000) < 400)  # Good only between two starts of the search.
    found = certify(np.linspace(1, 0.5, 1000), right, floor=0.95, delta=0.05)
    assert (found.cleared, found.needed) == (0, 1001)


def test_more_cases_are_not_promised_to_help_an_inaccurate_model():
    found = certify(np.linspace(1, 0.5, 1000), np.arange(1000) % 5 > 0, floor=0.95, delta=0.05)
    assert (found.cleared, found.needed) == (0, None)


@pytest.mark.parametrize("rates", [(0.9, 0.1), (0.7, 0.25, 0.05)])
def test_the_floor_holds_for_every_class_where_an_unguarded_search_breaks_it(rates):
    cases = triage.world(rates, 2.5, boldness=2, size=60_000)
    ours, usual = (triage.simulate(cases, fit, 5000, 200) for fit in (triage.certified, triage.unguarded))
    assert ours.any_broke <= 0.05
    assert ours.cleared.min() > 0.2
    assert usual.broke[-1] > 0.3


def test_the_floor_holds_where_every_threshold_would_break_it():
    assert triage.simulate(triage.at_the_edge(20_000), triage.certified, 2000, 500).any_broke <= 0.05
