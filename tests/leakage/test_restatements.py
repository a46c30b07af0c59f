import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from timecut.leakage import restatements
from timecut.leakage.association import restated_with_outcome
from timecut.leakage.matching import differs, overlaid
from timecut.leakage.restatements import compare, measured_lag, thinned

COLUMNS = st.one_of(
    st.lists(st.sampled_from([np.nan, 1.0, 2.5]), min_size=5, max_size=5).map(pd.Series),
    st.lists(st.sampled_from([None, "a", " A", "1"]), min_size=5, max_size=5).map(pd.Categorical).map(pd.Series),
    st.lists(st.sampled_from(["NaT", "2020-01-01"]), min_size=5, max_size=5).map(
        lambda days: pd.Series(days, dtype="M8[s]")
    ),
)


@given(COLUMNS, COLUMNS, st.sets(st.integers(0, 4)))
def test_old_values_can_be_laid_over_a_column_of_any_type(new, old, rows):
    rows = np.array(sorted(rows), np.int64)
    mixed = overlaid(new, rows, old.iloc[rows])
    assert not differs(mixed, old)[rows].any()
    assert not np.delete(differs(mixed, new), rows).any()


def test_spelling_and_rounding_are_no_change_but_a_large_count_moving_by_one_is():
    assert not differs(pd.Series(["Bronx", "7"], dtype="category"), pd.Series([" bronx", "7"], dtype="category")).any()
    assert differs(pd.Series([0.1 + 0.2, 1e12, np.nan, np.nan]), pd.Series([0.3, 1e12 + 1, np.nan, 0])).tolist() == [
        False,
        True,
        False,
        True,
    ]


def test_the_lag_is_the_95th_percentile_of_the_delays():
    rng = np.random.default_rng(0)
    age, delay = rng.integers(0, 700, 1_000_000), rng.exponential(20, 1_000_000)
    assert measured_lag(age, delay > age) == pytest.approx(-20 * np.log(0.05), abs=3)
    assert measured_lag(age, np.arange(1_000_000) < 4) is None
    assert measured_lag(age, (age > 100) & (rng.random(1_000_000) < 0.01)) == 0


def test_no_case_counts_as_added_to_a_sample_when_ids_turn_from_numbers_to_texts(monkeypatch):
    monkeypatch.setattr(restatements, "MAX_CELLS", 500)
    earlier = pd.DataFrame({"id": range(1000), "opened": pd.date_range("2015", periods=1000)})
    earlier.attrs = {"as_of": "2020-01-01", "one_in": 1}
    assert not len(compare(thinned(earlier), earlier.astype({"id": str})).added)


def restated(seed, chance, change=lambda old, won: old + 1, size=2000):
    rng = np.random.default_rng(seed)
    era = rng.random(size)
    old = rng.normal(size=size)
    won = rng.random(size) < 1 / (1 + np.exp(1 - old - 2 * era))
    new = np.where(rng.random(size) < chance(won, era), change(old, won), old)
    opened = np.datetime64("2020-01-01") + (era * 1000).astype(int).astype("timedelta64[D]")
    return restated_with_outcome("x", pd.Series(old), pd.Series(new), opened, {"won": pd.Series(1.0 * won)})


def test_restatements_that_follow_the_outcome_are_a_leak():
    assert all(restated(seed, lambda won, era: np.where(won, 0.08, 0.01)) for seed in range(20))


def test_so_are_restatements_of_every_case_towards_its_outcome():
    assert all(restated(seed, lambda won, era: 1, lambda old, won: old + 2 * won - 1) for seed in range(20))


@pytest.mark.parametrize("share", [0.005, 0.2, 1])
def test_restatements_of_recent_cases_are_none_even_if_the_outcome_drifts(share):
    assert not any(restated(seed, lambda won, era: share * era) for seed in range(70))
