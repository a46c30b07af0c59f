import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from timecut.metrics.selective import clearable_share, risk_coverage, risk_coverage_area


def curve_of(probability, right):
    return risk_coverage(np.array(probability, float), np.array(right, bool))


def test_area_is_the_mean_of_the_running_error_rates():
    area = risk_coverage_area(curve_of([0.9, 0.8, 0.7, 0.6], [1, 0, 1, 0]))
    assert area.value == pytest.approx((0 + 1 / 2 + 1 / 3 + 2 / 4) / 4)


def test_equal_probabilities_are_cleared_together():
    curve = curve_of([0.9, 0.9, 0.9, 0.6], [1, 1, 0, 1])
    assert clearable_share(curve, 0.9).value == 0
    assert clearable_share(curve, 0.75).value == 1


@given(st.lists(st.tuples(st.sampled_from([0.5, 0.7, 0.9, 1.0]), st.booleans()), min_size=2, max_size=40))
def test_figures_match_a_search_of_every_threshold(cases):
    probability, right = map(np.array, zip(*cases, strict=True))
    above = [right[probability >= each] for each in probability]
    curve = risk_coverage(probability, right)
    area, share = risk_coverage_area(curve), clearable_share(curve, 0.75)
    assert area.value == pytest.approx(np.mean([1 - each.mean() for each in above]))
    assert share.value == pytest.approx(max([len(each) for each in above if each.mean() >= 0.75] or [0]) / len(cases))
    assert area.low <= area.value <= area.high
    assert share.low <= share.value <= share.high


def test_intervals_cover_the_truth():
    # For p uniform on 0.5 to 1, the error rate of the surest share c is c / 4.
    rng, covered = np.random.default_rng(0), []
    for _ in range(500):
        probability = rng.uniform(0.5, 1, 1000)
        curve = risk_coverage(probability, rng.random(1000) < probability)
        area, share = risk_coverage_area(curve), clearable_share(curve, 0.9)
        covered.append([area.low <= 0.125 <= area.high, share.low <= 0.4 <= share.high])
    assert np.mean(covered, axis=0).min() >= 0.93


def test_no_cases_give_no_figure():
    curve = curve_of([], [])
    assert risk_coverage_area(curve).value is None
    assert clearable_share(curve, 0.9).value is None
