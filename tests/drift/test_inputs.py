import re
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from benchmarks.worlds import START, World, docket, first_day, with_outcomes
from timecut.drift.inputs import measure, shift_findings
from timecut.drift.observed import Counted, Profile
from timecut.records import from_json, to_json


def two_months(before, now):
    """A validated month and a watched one, with the one feature `f`."""
    month = np.repeat([-1, 0], [len(before), len(now)])
    opened = (START + month.astype("timedelta64[M]")).astype("datetime64[D]")
    values = pd.Series([*before, *now])
    return pd.DataFrame(
        {"id": range(len(month)), "opened": opened, "f": values, "p": 0.5, "y": np.arange(len(month)) % 2}
    )


def alerts_of(before, now):
    return World(holdout=1, features=("f",)).alerts(two_months(before, now), 1)


def counted(cases, *names):
    return Counted(cases, names, cases["opened"].to_numpy("datetime64[D]"), np.ones(len(cases), bool))


def year(seed=0, monthly=300, first=-24):
    rng = np.random.default_rng(seed)
    return with_outcomes(rng, docket(rng, monthly, first, 11))


@pytest.mark.parametrize("value", [np.nan, 0.0, 7.5, "same"])
def test_a_column_that_is_empty_or_constant_in_both_periods_raises_nothing(value):
    assert alerts_of([value] * 200, [value] * 200) == []


def test_an_edge_has_the_digits_that_part_it_from_the_others():
    (alert,) = alerts_of(np.linspace(2017.1, 2017.3, 200), [2017.4] * 200)
    assert re.search(r"f is (above|at most) 2,017\.[123]", alert.message)


def test_a_new_category_is_named_with_its_share():
    (alert,) = alerts_of(["A"] * 50 + ["B"] * 50, ["A"] * 40 + ["B"] * 40 + ["C"] * 20)
    assert (alert.signal, alert.column, alert.month) == ("feature", "f", "2020-01")
    assert "New: 'C' (20% of cases)" in alert.message


def test_thirty_cases_drawn_from_the_reference_raise_nothing():
    rng = np.random.default_rng(0)
    reference = rng.standard_normal(1000)
    assert not any(alerts_of(reference, rng.choice(reference, 30)) for _ in range(25))


def test_the_z_score_is_scipys_g_test():
    cases = two_months(["A"] * 150 + ["B"] * 50, ["A"] * 60 + ["B"] * 40)
    (profile,) = counted(cases[:200], "f").profiles(first_day(-1))
    z = measure(profile, counted(cases), 600, 600).z[0, 0, 1]
    expected = chi2_contingency([[150, 50], [60, 40]], correction=False, lambda_="log-likelihood").statistic
    assert z**2 == pytest.approx(expected)


@pytest.mark.parametrize(
    ("before", "now", "words"),
    [
        (np.arange(400.0), np.arange(400.0) + 150, "f is above"),
        (np.arange(400.0), [np.nan] * 120 + [*np.linspace(0, 399, 280)], "f is empty in 30%"),
        (np.arange(400.0), [200.0] * 400, "gone constant (200)"),
        (np.arange(400.0), [*map(str, range(0, 400, 2))] + ["see notes"] * 200, "not a number in 50%"),
        (np.linspace(-1, 1, 400), np.linspace(-3, 3, 400), "f is"),
        (["Y"] * 100 + ["N"] * 300, ["N"] * 400, "stopped being filled in"),
        (["Y"] * 100 + ["N"] * 300, [None] * 400, "f is empty in 100%"),
        ([np.nan] * 400, np.arange(400.0), "f is empty in 0%"),
        ([0.0] * 400, [-1.0] * 100 + [0.0] * 300, "f is under 0 in 25%"),
    ],
)
def test_each_way_for_a_feature_to_change_is_told_in_its_own_words(before, now, words):
    (alert,) = alerts_of(before, now)
    assert words in alert.message


def test_a_rare_flag_that_goes_constant_is_material():
    (alert,) = alerts_of(["Y"] * 100 + ["N"] * 19_900, ["N"] * 20_000)
    assert "gone constant ('N')" in alert.message


def test_a_trivial_shift_on_very_many_cases_is_no_alert():
    rng = np.random.default_rng(0)
    assert alerts_of(rng.standard_normal(200_000), rng.standard_normal(200_000) + 0.1) == []


def test_rare_categories_that_keep_arriving_are_no_change():
    rng = np.random.default_rng(0)
    before, now = ([f"firm {n}" for n in rng.zipf(1.3, 2000)] for _ in range(2))
    assert len(set(now) - set(before)) > 200
    assert alerts_of(before, now) == []


def test_a_date_feature_is_watched_as_its_distance_from_the_opening():
    cases, world = year(), World(features=("incident",))
    ago = pd.to_timedelta(np.random.default_rng(1).integers(0, 300, len(cases)), "D")
    assert world.alerts(cases.assign(incident=cases["opened"] - ago)) == []
    (alert,) = world.alerts(cases.assign(incident=cases["opened"] - ago * (1 + (cases["month"] > 5))))
    assert "days before opening" in alert.message


def test_seasons_that_the_history_shows_are_allowed_for_and_a_change_among_them_is_still_seen():
    cases, world = year(first=-36), World(features=("x3",))
    december = cases.assign(x3=cases["x3"] + 1.5 * (cases["month"] % 12 == 11))
    assert world.alerts(december) == []
    june_too = december.assign(x3=december["x3"] + 1.5 * (cases["month"] == 5))
    assert [(alert.month, alert.cleared) for alert in world.alerts(june_too)] == [("2020-06", "2020-07")]


def test_a_feature_that_always_wandered_from_month_to_month_may_go_on_doing_so():
    cases = year(monthly=1000)
    moods = np.random.default_rng(2).normal(0, 0.25, 36)
    assert World(features=("x3",)).alerts(cases.assign(x3=cases["x3"] + moods[cases["month"]])) == []


def test_the_segment_in_which_a_feature_moved_is_named():
    cases = year()
    cases.loc[(cases["month"] >= 0) & (cases["c2"] == "v1"), "x3"] += 3
    (alert,) = World(features=("x3",), data=(("segments", ("c2",)),)).alerts(cases)
    assert "largest where c2 is 'v1'." in alert.message


def test_a_shift_before_the_validation_is_its_finding_and_no_alert():
    cases = year()
    cases["x3"] += cases["month"] >= -12
    (finding,) = shift_findings(counted(cases[cases["month"] < 0], "x3", "x4", "c3").profiles(first_day(-12)))
    assert (finding.column, finding.blocking) == ("x3", False)
    assert World().alerts(cases) == []


def test_predictions_that_move_alert_although_their_mean_does_not():
    rng = np.random.default_rng(0)
    cases = docket(rng, 400, -24, 11)
    cases["p"] = np.where(cases["month"] >= 0, cases["p"].mean(), cases["p"])
    cases["y"] = rng.random(len(cases)) < cases["p"]
    assert ("prediction", None) in [(alert.signal, alert.column) for alert in World(features=()).alerts(cases)]


@given(st.lists(st.floats() | st.sampled_from([0.0, 1.0]), min_size=1, max_size=60))
def test_a_profile_counts_every_case_once_and_survives_storage(values):
    cases = two_months(values, [])
    (profile,) = counted(cases, "f").profiles(date(2019, 12, 1))
    assert np.sum(profile.counts) == len(values)
    assert from_json(Profile, to_json(profile)) == profile
    assert all(profile.bins.label(code) for code in range(profile.bins.count))
