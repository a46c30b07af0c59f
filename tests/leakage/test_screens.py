from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, rankdata
from sklearn.metrics import roc_auc_score

from benchmarks.leaks import CLEAN, CUT, LAST, LEAKS, docket, leaks_in, only_if, trials
from timecut.leakage.screens import screen
from timecut.leakage.statistics import ranks, table_auc
from timecut.likelihood import surprise


def test_planted_leaks_are_blocked_and_clean_data_is_not():
    planted, clean = trials(LEAKS, [2000], [0]), trials(CLEAN, [2000], [0])
    assert len(LEAKS) >= 15
    assert planted.blocked.mean() >= 0.95, planted[~planted.blocked]
    assert not clean.blocked.any(), clean[clean.blocked].evidence.tolist()


@pytest.mark.parametrize(
    ("kind", "check"),
    [
        ("a score updated after the outcome", "gives_answer"),
        ("principal repaid against the amount lent", "gives_answer_together"),
        ("a marker written into a number on a win", "certain_outcome"),
        ("a flag that is N until closing", "filled_once_closed"),
        ("a count of docket entries", "grows_with_time"),
        ("the year, quarter or month of closing", "follows_closing"),
        ("a date after the opening", "date_after_opened"),
    ],
)
def test_a_leak_is_named_by_its_own_screen_and_no_honest_feature_is(kind, check):
    plant, settings = LEAKS[kind]
    found = leaks_in(plant(docket(4000, 1), settings[1]))
    assert {leak.columns[0] for leak in found} == {"leak"}
    assert check in {leak.check for leak in found}


def test_the_holdout_is_not_looked_at():
    d = docket(3000, 2)
    assert not leaks_in(d.adding(leak=only_if(d.opened >= np.datetime64(CUT), d.won)))


def test_the_evidence_counts_the_cases_in_the_range():
    d = docket(3000, 3)
    recovered = d.won & d.chance(0.3)
    features = pd.DataFrame({"recovered": only_if(recovered, d.rng.lognormal(5, 1, d.n), 0)})
    (leak,) = screen(features, d.opened, outcomes={"won": pd.Series(d.won)}).leaks
    assert leak.evidence.startswith(f"Where recovered is above 0, {recovered.sum()} of {recovered.sum()} cases had")
    assert recovered[list(leak.examples)].all()


def test_a_rare_leak_is_found_among_rare_events():
    d = docket(60_000, 4)
    d = replace(d, won=d.chance(0.002))
    features = pd.DataFrame({"fee": only_if(d.won & d.chance(0.3), d.rng.lognormal(5, 1, d.n), 0)})
    assert [leak.check for leak in screen(features, d.opened, outcomes={"won": pd.Series(d.won)}).leaks] == [
        "certain_outcome"
    ]


def test_a_good_stated_prediction_is_no_leak_but_a_copy_of_the_outcome_is():
    d = docket(3000, 5)
    stated = pd.DataFrame({"good": 1 / (1 + np.exp(-3 * (3 * d.won - 1.5 + d.noise()))), "copy": 1.0 * d.won})
    (leak,) = screen(d.features, d.opened, outcomes={"won": pd.Series(d.won)}, stated=stated).leaks
    assert roc_auc_score(d.won, stated.good) > 0.97
    assert (leak.check, leak.columns, leak.blocking) == ("stated_is_outcome", ("copy",), True)


def test_a_stated_copy_of_a_rare_outcome_is_a_leak_but_stating_zeros_is_none():
    d = docket(20_000, 5)
    rare = 1.0 * d.chance(0.0008)
    stated = pd.DataFrame({"zeros": 1.0 * (np.arange(d.n) == 0), "copy": rare})
    (leak,) = screen(d.features[[]], d.opened, outcomes={"rare": pd.Series(rare)}, stated=stated).leaks
    assert (leak.columns, leak.blocking) == (("copy",), True)


def test_numbers_are_screened_as_numbers_although_later_cases_hold_a_text():
    d = docket(10_000, 6)
    score = pd.Categorical(np.where(d.era > 0.6, "pending", (4 * d.won + d.noise()).round(6).astype(str)))
    outcomes = {"won": pd.Series(d.won).where(d.era < 0.6).astype(float)}
    (leak,) = screen(pd.DataFrame({"score": score}), d.opened, outcomes=outcomes, cut=CUT).leaks
    assert leak.check == "gives_answer"


def test_among_the_latest_cases_a_quick_track_is_no_leak_but_a_status_set_at_closing_is():
    d = docket(1000, 7)
    quick = d.chance(0.3)
    took = np.where(quick, d.rng.integers(0, 4, d.n), d.took)
    d = replace(d, opened=np.datetime64(LAST) - d.rng.integers(0, 31, d.n).astype("timedelta64[D]"), took=took)
    features = pd.DataFrame({"track": quick, "status": d.ended}).astype("category")
    assert [leak.columns for leak in screen(features, d.opened, d.closed).leaks] == [("status",)]


VALUES = st.sampled_from([np.nan, 0.0, 1.0, -2.5, 1e150, 1e-200, np.inf])


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 90), st.lists(VALUES, min_size=1, max_size=3), st.sampled_from([0, 0.5, 1]), st.integers(1, 400))
def test_empty_constant_and_extreme_columns_are_screened_quietly(size, values, share_open, days):
    rng = np.random.default_rng(size)
    opened = np.datetime64("2020-01-01") + rng.integers(0, days, size).astype("timedelta64[D]")
    closed = np.where(
        rng.random(size) < share_open,
        np.datetime64("NaT", "D"),
        opened + rng.integers(0, days, size).astype("timedelta64[D]"),
    )
    features = pd.DataFrame({name: rng.choice(values, size) for name in "abc"})
    features = features.assign(label=features.a.astype("category"), empty=np.nan)
    outcomes = {"event": pd.Series(rng.choice([0, 1, np.nan], size)), "amount": pd.Series(rng.normal(size=size))}
    screened = screen(features, opened, closed, outcomes)
    assert screened.cases == size
    assert not screened.leaks


def test_the_measures_agree_with_scipy_and_scikit_learn():
    rng = np.random.default_rng(0)
    level = rng.integers(0, 6, 500)
    hit, score = rng.random(500) < level / 7, np.array([3.0, 1, 1, 2, 9, 5])
    assert table_auc(score, np.bincount(level, hit), np.bincount(level, ~hit)) == pytest.approx(
        roc_auc_score(hit, score[level])
    )
    g_test = chi2_contingency([[30, 10], [50, 150]], correction=False, lambda_="log-likelihood")
    assert 2 * surprise(30, 40, 50, 200) == pytest.approx(g_test.statistic)
    assert ranks(level) == pytest.approx((rankdata(level) - 0.5) / 500)


@pytest.mark.parametrize("mean_days", [(30, 120, 365), (10, 200, 1200)])
def test_a_fast_court_is_no_leak_but_a_mark_of_closing_in_time_is(mean_days):
    random = np.random.default_rng(0)
    court, opened = (
        random.integers(0, 3, 6000),
        np.datetime64("2010-01-01") + random.integers(0, 2000, 6000).astype("timedelta64[D]"),
    )
    days = random.exponential(np.array(mean_days)[court]).astype(int)
    marks = {f"within {most}": (days <= most) & (random.random(6000) < share) for most, share in ((365, 0.3), (20, 1))}
    features = pd.DataFrame({"court": court, **marks}).astype(str).astype("category")
    found = screen(
        features, opened, opened + days.astype("timedelta64[D]"), {"in time": pd.Series(1.0 * (days <= 365))}
    )
    assert {leak.columns[0] for leak in found.leaks if leak.check == "certain_outcome"} == set(marks)
