from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from timecut.periods import Period
from timecut.timerules import (
    Moments,
    Timeline,
    duration_outcomes,
    event_outcomes,
    lacking_fast_cases,
    lacking_slow_cases,
    latest_day,
    recorded_late,
)

TODAY = date(2027, 1, 1)


def days(*texts):
    return np.array(texts, "datetime64[D]")


def timeline(opened, closed, as_of, horizon="1 month", lag="0 days"):
    opened = days(*opened)
    return Timeline(
        opened, days(*closed), Period.parse(horizon).after(opened), Period.parse(lag), date.fromisoformat(as_of)
    )


@given(st.lists(st.dates(date(1900, 1, 1), date(2100, 1, 1)), min_size=1, max_size=5), st.integers(-40, 40))
def test_months_are_added_as_pandas_adds_them(some, months):
    expected = [(pd.Timestamp(day) + pd.DateOffset(months=months)).date() for day in some]
    assert Period(months=months).after(np.array(some, "datetime64[D]")).tolist() == expected


def test_the_last_of_january_plus_a_month_is_the_end_of_february():
    assert Period.parse("1 month").after_day(date(2024, 1, 31)) == date(2024, 2, 29)


@pytest.mark.parametrize("text", ["12", "1.5 years", "-3 days", "a month", "999 years"])
def test_what_is_no_period_is_refused(text):
    with pytest.raises(ValueError, match=r"period|limit"):
        Period.parse(text)


def test_closing_exactly_at_the_horizon_is_an_event_and_a_day_later_is_not():
    dated = timeline(["2020-01-15"] * 3, ["2020-02-15", "2020-02-16", "NaT"], as_of="2020-02-15")
    assert event_outcomes(None, dated).tolist() == [1, 0, 0]


def test_a_pending_case_that_closed_early_is_not_scored():
    assert np.isnan(event_outcomes(None, timeline(["2020-01-15"], ["2020-01-16"], as_of="2020-02-14"))).all()


def test_closing_in_time_with_another_outcome_is_no_event():
    dated = timeline(["2020-01-15"] * 3, ["2020-01-20"] * 3, as_of="2021-01-01")
    assert event_outcomes(pd.Series([1.0, 0.0, np.nan]), dated).tolist() == [1, 0, 0]


def test_training_needs_horizon_and_lag_to_end_before_the_cut():
    dated = timeline(["2020-01-01", "2020-01-02"], ["NaT"] * 2, as_of="2021-01-01", lag="10 days")
    assert dated.before(date(2020, 2, 12)).matured.tolist() == [True, False]


def test_a_duration_is_censored_on_the_day_before_the_cut():
    dated = Timeline(days("2020-01-01", "2020-01-01"), days("2020-01-10", "2020-01-11"), None, Period(), TODAY)
    seen = duration_outcomes(dated.before(date(2020, 1, 11)), "days")
    assert seen.fillna(-1).to_dict("list") == {"outcome": [9, -1], "follow_up": [9, 9]}


@pytest.mark.parametrize(
    ("tail", "expected"),
    [
        (["2020-12-01"], date(2020, 4, 9)),  # A stray.
        (["2020-12-01"] * 3, date(2020, 12, 1)),  # Too many to be strays.
        (["2020-05-09"], date(2020, 5, 9)),  # A gap of just 30 days.
        (["2031-01-01"] * 50, date(2020, 4, 9)),  # After today.
    ],
)
def test_the_default_as_of_date_ignores_strays_and_the_future(tail, expected):
    usual = np.datetime64("2020-01-01") + (np.arange(2000) % 100).astype("timedelta64[D]")
    assert latest_day(np.concatenate([usual, days(*tail, "NaT")]), TODAY) == expected


def test_a_file_with_no_open_case_loses_its_recent_ones():
    opened = np.datetime64("2020-01-01") + np.arange(100).astype("timedelta64[D]")
    closed = opened + np.where(np.arange(100) < 50, 20, 5).astype("timedelta64[D]")
    assert lacking_slow_cases(opened, closed, TODAY).sum() == 15
    closed[0] = "NaT"
    assert not lacking_slow_cases(opened, closed, TODAY).any()


def test_a_whole_file_of_quick_cases_loses_none_though_few_are_open():
    opened = np.datetime64("2020-01-01") + np.arange(2000).astype("timedelta64[D]")
    closed = opened + np.timedelta64(5, "D")
    closed = np.where(closed <= opened[-1], closed, np.datetime64("NaT", "D"))
    assert not lacking_slow_cases(opened, closed, TODAY).any()


@pytest.mark.parametrize(("first_closing", "lost"), [(10, 0), (11, 11)])
def test_a_rolling_export_loses_the_cases_opened_before_its_first_closing(first_closing, lost):
    opened = np.datetime64("2020-01-01") + np.arange(100).astype("timedelta64[D]")
    assert lacking_fast_cases(opened, np.maximum(opened, opened[first_closing])).sum() == lost


def test_times_are_compared_only_where_both_sides_have_one():
    day = days("2020-01-01", "2020-01-01")
    opened = Moments(day, np.array(["2020-01-01T09:00", "NaT"], "datetime64[us]"))
    recorded = Moments(day, np.array(["2020-01-01T10:00"] * 2, "datetime64[us]"))
    assert recorded_late(recorded, opened).tolist() == [True, False]
