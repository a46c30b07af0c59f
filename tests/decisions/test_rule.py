import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks import triage
from timecut.decisions.costs import break_even
from timecut.decisions.rule import certified_rule, cost_rule
from timecut.decisions.sets import read_sets, set_cutoffs, written_sets
from timecut.decisions.settings import Costs, Triage

YES_NO = ("yes", "no")


def decided(yes, **costs):
    """For each probability of yes: the automatic decision, or None."""
    probabilities = np.column_stack([yes, 1 - np.array(yes)])
    decision, automatic = cost_rule(Costs(**costs), YES_NO).decide(probabilities, probabilities.argmax(axis=1))
    return [YES_NO[at] if alone else None for at, alone in zip(decision, automatic, strict=True)]


@pytest.mark.parametrize(("error", "threshold"), [(1, 0.5), (20, 0.952), (100, 0.990), (500, 0.998)])
def test_the_threshold_is_cost_over_value_plus_cost(error, threshold):
    assert break_even(Costs(error=error, value=1), YES_NO).round(3).tolist() == [threshold] * 2


def test_with_a_value_the_threshold_itself_is_not_enough():
    assert decided([0.95, 0.951, 0.05, 0.049], error=19, value=1) == [None, "yes", None, "no"]


def test_with_a_review_cost_the_threshold_itself_is_enough():
    assert decided([0.95, 0.949, 0.05, 0.051], error=100, review=5) == ["yes", None, "no", None]


def test_each_direction_has_its_own_threshold():
    assert decided([0.9, 0.1, 0.005], error={"yes": 10, "no": 100}, review=1) == ["yes", None, "no"]


def test_a_cheap_error_is_risked_even_against_the_top_label():
    assert decided([0.3], error={"yes": 1, "no": 100}, review=2) == ["yes"]


def test_triage_never_goes_under_the_threshold_from_cost():
    yes = np.linspace(0.5, 1, 4000)
    rule = cost_rule(Costs(error=99, value=1), YES_NO)
    rule, _ = certified_rule(rule, np.column_stack([yes, 1 - yes]), np.zeros(4000, int), Triage(accuracy_floor=0.9))
    assert 0.99 < rule.thresholds[0] < 0.991


def test_the_cutoff_is_the_conformal_order_statistic():
    own = np.arange(1, 20) / 20
    probabilities, truth = np.column_stack([own, 1 - own]), np.zeros(19, int)
    assert set_cutoffs(probabilities, truth, 0.9).tolist() == [0.1, 0]
    assert set_cutoffs(probabilities[:8], truth[:8], 0.9).tolist() == [0, 0]


def test_sets_cover_each_class_even_the_rare_one_of_an_overconfident_model():
    cases, rng, covered = triage.world((0.7, 0.25, 0.05), 1, boldness=3, size=50_000), np.random.default_rng(0), []
    for _ in range(200):
        cutoffs, (stated, truth) = set_cutoffs(*cases.draw(rng, 2000), 0.9), cases.draw(rng, 2000)
        covered.append([(stated[truth == at, at] >= cutoffs[at]).mean() for at in range(3)])
    assert np.mean(covered, axis=0) == pytest.approx([0.903] * 3, abs=0.01)


@given(arrays(bool, st.tuples(st.integers(0, 20), st.just(70))))
def test_sets_are_read_back_whatever_the_options_are_called(members):
    options = [f'a, "{at}" | é' for at in range(70)]
    assert np.array_equal(read_sets(pd.Series(written_sets(members, options)), options), members)
