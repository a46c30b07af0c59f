import re
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr, ndtri

from benchmarks import alerts as benchmark
from benchmarks.alerts import THREE, long_year, year, year_with_gaps
from benchmarks.worlds import LONG_HORIZON, World, docket, last_day, months_until, replay, with_outcomes
from timecut.drift.claims import tally
from timecut.drift.sequential import BUDGET, LOOKS, Windows
from timecut.kinds.base import Claim
from timecut.metrics.logistic import calibration_slope

FEW = World(features=THREE)
LONG = replace(LONG_HORIZON, features=THREE)


def signals(alerts):
    return [(alert.signal, alert.month, alert.cleared) for alert in alerts]


def test_the_budget_adds_up_and_the_looks_of_a_year_are_as_stated():
    assert sum(BUDGET.values()) == pytest.approx(0.05)
    windows, noise = Windows.over(np.arange(24)), np.random.default_rng(0).standard_normal((24, 20_000))
    z = windows.total(noise) / np.sqrt(windows.total(np.ones((24, 1))))
    assert (np.abs(z[12:]).max(axis=(0, 1)) > 3.4).mean() == pytest.approx(LOOKS * 2 * ndtr(-3.4), rel=0.2)


def test_steady_years_seldom_see_an_alert():
    assert sum(bool(World().alerts(year(seed, 100))) for seed in range(40)) <= 2


def test_a_shift_of_four_tenths_in_log_odds_is_caught_by_its_second_month():
    months = benchmark.caught(FEW, lambda seed: year(seed, 500, shift=0.4), 30, "calibration")
    assert (months <= 2).mean() >= 0.9


def test_a_small_gap_on_many_cases_is_not_material():
    assert FEW.alerts(year(0, 10_000, shift=0.12)) == []


def test_a_rare_event_that_grows_by_half_is_material():
    rng = np.random.default_rng(0)
    cases = docket(rng, 10_000, -12, 1, features=False)
    cases = with_outcomes(rng, cases.assign(log_odds=cases["log_odds"] - 4, p=expit(cases["log_odds"] - 4)), shift=0.45)
    assert [alert.signal for alert in FEW.alerts(cases, 2)] == ["calibration"]


def test_an_error_that_the_gate_accepted_is_no_alert_and_one_that_it_would_refuse_is():
    assert FEW.alerts(year(0, 3000, error=0.22)) == []
    (alert,) = FEW.alerts(year(0, 3000, error=0.7))
    assert "at validation: 5" in alert.message


def test_a_gap_beyond_the_tolerance_is_caught_even_if_the_validation_scored_next_to_nothing():
    cases = year(0, 2000, shift=0.37)
    assert [
        alert.signal for alert in World(features=()).alerts(cases[(cases["month"] >= 0) | (cases["id"] % 2000 == 0)])
    ] == ["calibration"]


def test_an_alert_gives_the_fitted_slope_however_far_that_is_from_one():
    cases = year(0, 4000)
    cases["p"] = expit(2.5 * cases["log_odds"])
    (alert,) = World(features=()).alerts(cases, 1)
    now, then = map(
        float, re.search(r"slope is (.*), where 1 is right \(at validation: (.*?)\)", alert.message).groups()
    )
    assert (now, then) == pytest.approx((0.4, 0.4), abs=0.05)


def test_overconfidence_is_caught_although_the_mean_probability_is_right():
    rng = np.random.default_rng(0)
    cases = docket(rng, 1000, -12, 2, features=False)
    cases["p"] = expit(cases["log_odds"] + 0.7)
    cases["y"] = rng.random(len(cases)) < np.where(cases["month"] < 0, cases["p"], 0.25 + cases["p"] / 2)
    found = {alert.signal: alert.message for alert in FEW.alerts(cases, 3)}
    assert "too extreme" in found["calibration"]
    assert "rank cases less well" in found["discrimination"]


def test_the_slope_gauge_is_near_the_fitted_calibration_slope():
    cases = year(0, 3000, slope=0.85).query("month >= 0")
    stated, happened = cases["p"].to_numpy(), cases["y"].to_numpy()
    values, _ = tally(
        Claim("calibration", "event_rate", "", stated, happened, 0.05), np.zeros(len(cases), np.int64), 0, 0
    ).gauges()
    assert values[0, 0] == pytest.approx((happened - stated).mean())
    assert 1 + values[0, 1] == pytest.approx(calibration_slope(happened, stated).value, abs=0.02)


def test_thin_months_are_pooled_until_they_show_a_change():
    (alert,) = [each for each in FEW.alerts(year(0, 12, shift=2.0)) if each.signal == "calibration"]
    assert "from 2020-01 to" in alert.message


def test_a_month_of_one_class_and_empty_months_disturb_nothing():
    cases = year(0, 200)
    assert (
        FEW.alerts(
            cases[~cases["month"].between(2, 8) | ((cases["month"] == 4) & (cases["y"] == 0) & (cases["id"] % 50 == 0))]
        )
        == []
    )


def test_an_alert_names_the_segment_and_the_feature_where_the_model_went_wrong():
    cases = year(0, 1500)
    cases.loc[(cases["month"] >= 0) & (cases["c2"] == "v2"), "y"] = 1.0
    alert = World(data=(("segments", ("c2",)),)).alerts(cases)[0]
    assert "largest where c2 is 'v2'" in alert.message
    cases = year(0, 1500)
    cases.loc[(cases["month"] >= 0) & (cases["x5"] > 0.67), "y"] = 1.0
    assert "largest where x5 is above" in World().alerts(cases)[0].message


def blip(months=(2, 3, 4)):
    rng = np.random.default_rng(0)
    cases = docket(rng, 1000, -24, 11, features=False)
    return cases.assign(y=rng.random(len(cases)) < expit(cases["log_odds"] + 0.8 * cases["month"].isin(months)))


def test_an_alert_opens_once_clears_and_can_open_again():
    found = signals(FEW.alerts(blip((2, 3, 4, 10, 11))))
    assert [(signal, month) for signal, month, _ in found] == [("calibration", "2020-03"), ("calibration", "2020-11")]
    assert found[0][2] in ("2020-06", "2020-07", "2020-08")
    assert found[1][2] is None


def test_catching_up_gives_what_monthly_runs_and_reruns_give():
    cases, days = blip(), [last_day(month) for month in (0, 1, 1, 2, 2, 3, 4, 5, 5, 6, 6, 7, 11, 3, 11)]
    at_once, monthly = replay(FEW.spec(-1), cases, last_day(11)), replay(FEW.spec(-1), cases, *days)
    assert len(at_once.outbox) == 2
    assert monthly == at_once


def test_outcomes_missing_as_they_always_were_raise_nothing_even_after_a_small_holdout():
    cases = year_with_gaps(0, 1000, 0.2)
    lucky = cases[(cases["month"] >= 0) | (cases["id"] % 20 == 0)].copy()
    lucky.loc[lucky["month"] == -1, "y"] = np.where(np.arange(50) < 5, np.nan, np.arange(50) % 2)
    assert "stale" not in [alert.signal for alert in World(holdout=1, features=()).alerts(lucky)]


def test_a_month_of_lost_outcomes_is_told_when_it_is_caught_up_with():
    cases = year(0, 200)
    lost = cases.assign(y=cases["y"].mask(cases["month"] == 2))
    assert signals(World(features=()).alerts(lost)) == [("stale", "2020-04", "2020-07")]


def test_outcomes_that_stop_are_told_with_only_a_few_cases_a_month():
    cases = year(0, 8)
    (alert,) = World(features=()).alerts(cases.assign(y=cases["y"].mask(cases["month"] >= 2)))
    assert (alert.signal, alert.column, alert.cleared) == ("stale", "y", None)


def test_closings_that_stop_arriving_are_told_for_a_target_that_is_read_at_closing():
    cases = year(0, 300).assign(lo=-1.28, mid=0.0, hi=1.28)
    cases["closed"] = cases["opened"] + pd.to_timedelta(cases["id"] % 90, "D")
    target = {"kind": "amount", "stated": ("lo", "mid", "hi"), "outcome": "x3", "horizon": "2 months"}
    world = World(features=(), target=tuple(target.items()), data=(("closed", "closed"),))
    assert world.alerts(cases) == []
    (alert,) = world.alerts(cases.assign(closed=cases["closed"].where(cases["closed"] < "2020-03")))
    assert (alert.signal, "had not closed by their horizon" in alert.message) == ("stale", True)


def test_a_month_counts_only_once_it_is_whole():
    assert replay(FEW.spec(-1), blip(), date(2020, 3, 30)).episodes == ()
    assert len(replay(FEW.spec(-1), blip(), date(2020, 3, 31)).episodes) == 1


@pytest.mark.parametrize("new_only", [False, True])
def test_a_rise_in_the_hazard_is_flagged_early(new_only):
    months = benchmark.caught(
        LONG, lambda seed: long_year(seed, rise=1.5, new_only=new_only), 10, "calibration", early=True
    )
    assert (months <= 9).mean() >= 0.8


def test_the_early_reading_says_so_and_is_quiet_in_steady_years():
    assert LONG.alerts(long_year(0, rise=1.5))[0].message.startswith("Early reading")
    assert not any(LONG.alerts(long_year(seed)) for seed in range(8))


def test_a_yearly_recess_is_no_early_alert():
    cases = long_year(0)
    cases["closed"] += pd.to_timedelta(31 * (cases["closed"].dt.month == 8), "D")
    assert LONG.alerts(cases) == []


def banded(kind, shift):
    """Log-normal outcomes with their true bands, and from the first month watched a `shift` in their logarithm."""
    rng = np.random.default_rng(0)
    cases = docket(rng, 400, -24, 11, features=False)
    centre = 3.5 + 0.5 * cases["x0"]
    value = np.exp(centre + 0.6 * rng.standard_normal(len(cases)) + shift * (cases["month"] >= 0))
    cases = cases.assign(
        **{name: np.exp(centre + 0.6 * ndtri(q)) for name, q in (("lo", 0.1), ("mid", 0.5), ("hi", 0.9))}
    )
    target = (("kind", kind), ("stated", ("lo", "mid", "hi")))
    if kind == "amount":
        return World(features=THREE, target=(*target, ("outcome", "paid"), ("horizon", "0 days"))).alerts(
            cases.assign(paid=value)
        )
    closed = cases["opened"] + pd.to_timedelta(value.round(), "D")
    return World(features=THREE, target=target, data=(("closed", "closed"),)).alerts(cases.assign(closed=closed))


@pytest.mark.parametrize("kind", ["amount", "duration"])
def test_each_tail_of_a_band_is_watched(kind):
    assert banded(kind, 0) == []
    for shift, side in ((0.5, "above"), (-0.5, "below")):
        (alert,) = banded(kind, shift)
        assert (alert.signal, months_until(alert) <= 3) == ("coverage", True)
        assert f"fell {side} the band" in alert.message
        assert "slope" not in alert.message


def test_a_duration_is_ranked_at_one_follow_up_however_long_the_watch_runs():
    """The prediction tells which cases end at once and nothing else, so it ranks ever worse as follow-up grows."""
    rng = np.random.default_rng(0)
    cases = docket(rng, 400, -6, 23, features=False)
    quick = cases["x0"] > 1
    days = np.where(quick, rng.integers(1, 40, len(cases)), rng.integers(40, 900, len(cases)))
    edges = {name: np.where(quick, 1 + 39 * q, 40 + 860 * q) for name, q in (("lo", 0.1), ("mid", 0.5), ("hi", 0.9))}
    cases = cases.assign(closed=cases["opened"] + pd.to_timedelta(days, "D"), **edges)
    world = World(6, (), (("kind", "duration"), ("stated", ("lo", "mid", "hi"))), (("closed", "closed"),))
    assert world.alerts(cases, 24) == []
    later = cases["month"] >= 3
    cases.loc[later, "closed"] = (cases["opened"] + pd.to_timedelta(rng.permutation(days), "D"))[later]
    assert ("discrimination", "2020-07", None) in signals(world.alerts(cases, 24))


def chosen(*, spoilt=False, vaguer=False, **keys):
    rng = np.random.default_rng(0)
    cases = docket(rng, 500, -24, 5, features=False)
    later = (cases["month"] >= 0).to_numpy()
    odds = np.exp(cases[["x0", "x1", "x2"]].to_numpy() * np.where(later & vaguer, 0.7, 3)[:, None])
    chances = odds / odds.sum(axis=1, keepdims=True)
    drawn = (rng.random((len(cases), 1)) > chances.cumsum(axis=1)).sum(axis=1)
    drawn = np.where(later & spoilt & (rng.random(len(cases)) < 0.3), rng.integers(0, 3, len(cases)), drawn)
    cases = cases.assign(a=chances[:, 0], b=chances[:, 1], c=chances[:, 2], answer=np.array(list("abc"))[drawn])
    target = {"kind": "choice", "outcome": "answer", "horizon": "0 days", "stated": {name: name for name in "abc"}}
    return World(features=(), target=tuple((target | keys).items())).alerts(cases, 6)


def test_a_choice_that_goes_wrong_raises_one_calibration_alert():
    assert chosen() == []
    assert [alert.signal for alert in chosen(spoilt=True)].count("calibration") == 1


def test_triage_alerts_when_automatic_decisions_go_wrong_and_when_the_bottom_route_grows():
    triage = {"accuracy_floor": 0.9}
    assert chosen(triage=triage) == []
    assert ("triage", None) in [(alert.signal, alert.column) for alert in chosen(triage=triage, spoilt=True)]
    (grown,) = [alert for alert in chosen(triage=triage, vaguer=True) if alert.column == "route"]
    assert (grown.signal, "route is 'below_floor'" in grown.message) == ("triage", True)
