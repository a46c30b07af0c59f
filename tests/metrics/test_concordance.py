import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from timecut.errors import InputError
from timecut.metrics.concordance import concordance, uno_concordance


def test_whas500_gives_the_published_figures(real_data):
    cases = pd.read_csv(real_data / "reference" / "whas500_predictions.csv")
    arguments = cases["time"], cases["event"], -cases["risk"]
    assert concordance(*arguments).value == pytest.approx(57_849 / (57_849 + 17_300), abs=1e-12)
    assert uno_concordance(*arguments).value == pytest.approx(0.7929275, abs=1e-7)


def test_ties_of_every_kind_count_as_in_scikit_survival():
    time, observed = [1, 1, 2, 2, 2, 3, 4, 4, 5, 6, 6, 8], [1, 1, 1, 0, 1, 1, 0, 1, 1, 1, 0, 0]
    predicted = -np.array([2, 1, 0, 1, 3, 1, 0, 2, 0, 1, -1, 0])
    assert concordance(time, observed, predicted).value == pytest.approx(0.7403846153846154)
    assert uno_concordance(time, observed, predicted).value == pytest.approx(0.7886158475426279)


def test_two_closings_at_one_time_are_no_pair():
    found = concordance([7, 7, 20], [1, 1, 1], [9, 5, 30])
    assert found.value == 1
    assert found.low < 0.5


@pytest.mark.parametrize("figure", [concordance, uno_concordance])
@pytest.mark.parametrize("arguments", [([], [], []), ([1, 2], [0, 0], [1, 2]), ([3, 3], [1, 1], [1, 2])])
def test_without_a_pair_there_is_no_figure(figure, arguments):
    assert figure(*arguments).reason == "no pair of cases has a known order"


def test_a_prediction_of_never_comes_last():
    assert concordance([1, 2, 3], [1, 1, 0], [5, np.inf, np.inf]).value == pytest.approx(2.5 / 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(([1, None], [1, 0], [1, 2]), "time must"), (([1], [2], [1]), "observed must"), (([1], [1], [None]), "missing")],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        concordance(*arguments)


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.integers(0, 12)), max_size=40))
def test_it_equals_the_count_over_all_pairs(cases):
    pairs = [
        (np.sign(later_said - said) + 1) / 2
        for time, closed, said in cases
        for later, later_closed, later_said in cases
        if closed and (time < later or (time == later and not later_closed))
    ]
    found = concordance(*np.array(cases, float).reshape(-1, 3).T)
    assert found.value == (pytest.approx(np.mean(pairs)) if pairs else None)


def test_unos_figure_does_not_move_with_censoring_as_harrells_does():
    rng = np.random.default_rng(0)
    predicted = np.exp(1.5 * rng.normal(size=20_000))
    duration = np.minimum(rng.exponential(predicted), 4)
    follow_up = rng.exponential(1.5, len(duration))
    whole = concordance(duration, duration < 4, predicted).value
    seen = np.minimum(duration, follow_up), duration < np.minimum(follow_up, 4), predicted
    assert uno_concordance(*seen).value == pytest.approx(whole, abs=0.004)
    assert concordance(*seen).value > whole + 0.01
