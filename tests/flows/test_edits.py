"""Editing the spec, or picking other dates, must neither win a pass nor mislead the champion's watch."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import timecut
from tests.support import docket, docket_spec
from timecut.docket import FEATURES

CASES = docket()
STATED = docket_spec(stated="true_chance")
SETTLED = 1.0 * ((CASES.disposition == "Settled") & (CASES.closed <= CASES.filed + pd.DateOffset(months=6)))


def settles(result):
    return result.targets["settles"]


def test_an_earlier_as_of_date_does_not_undo_a_miss(project):
    drifted = docket(400, drift_from=date(2022, 1, 1))
    assert settles(timecut.validate(STATED, drifted)).verdict == "fail"
    earlier = settles(timecut.validate(STATED, drifted, as_of="2021-12-31"))
    assert (earlier.verdict, earlier.promoted) == ("insufficient", False)
    assert ["cannot undo" in reason for reason in earlier.reasons] == [True]


def test_an_as_of_date_past_the_data_is_a_finding_and_one_in_the_future_is_refused(project):
    assert "as_of_after_data" in [each.check for each in timecut.check(STATED, CASES, as_of="2024-06-30").findings]
    with pytest.raises(timecut.InputError, match="after today"):
        timecut.check(STATED, CASES, as_of="2999-01-01")


def test_the_champion_is_watched_with_its_closing_dates_though_the_spec_has_dropped_them(project):
    timecut.validate(STATED, CASES, as_of="2021-12-31")
    without = STATED | {"data": {key: value for key, value in STATED["data"].items() if key != "closed"}}
    holdout = pd.read_parquet(settles(timecut.monitor(without, CASES)).predictions).dropna(subset="outcome")
    assert holdout.outcome.tolist() == SETTLED.set_axis(CASES.matter_id)[holdout.id].tolist()


def test_leaving_a_feature_out_once_does_not_make_its_first_values_forgotten(project):
    noise = np.random.default_rng(1).normal(size=len(CASES))
    first = CASES.assign(reserve=noise)[CASES.filed < "2023-01-01"]
    overwritten = CASES.assign(reserve=noise + (SETTLED - 0.5) * (np.arange(len(CASES)) % 3 == 0))
    with_it, without = (
        docket_spec(model="logistic", data={"features": [*FEATURES, *more]}) for more in (["reserve"], [])
    )
    assert timecut.validate(with_it, first).exit_code == 0
    assert timecut.validate(without, overwritten).exit_code == 0
    (restated,) = (each for each in timecut.check(with_it, overwritten).findings if each.blocking)
    assert (restated.column, restated.rows) == ("reserve", (first.index % 3 == 0).sum())


def test_the_champion_is_watched_on_its_own_cases_with_late_values_still_hidden(project):
    late = np.arange(len(CASES)) % 2 == 0
    cases = CASES.assign(
        reserve=np.where(late, 9 * SETTLED, CASES.true_chance),
        noted=CASES.filed + pd.to_timedelta(90 * late, "D"),
        source=np.where(CASES.court == "Western", "post", "https://courts.example/ny"),
    )
    data = {"features": ["reserve"], "recorded": {"reserve": "noted"}, "write_once": ["reserve"]}
    keys = docket_spec(model="logistic", cut=None, data=data | {"where": "source == 'https://courts.example/ny'"})
    timecut.validate(keys, cases, cut="2020-01-01", as_of="2021-12-31")
    whole = settles(timecut.validate(keys | {"name": "whole"}, cases, cut="2020-01-01"))
    edited = docket_spec(cut=None, data={"where": "claim == 'injury'"})
    watched = settles(timecut.monitor(edited, cases))
    assert (watched.alerts, watched.metrics["auc"]) == ((), whole.metrics["auc"])
    assert "courts.example" in timecut.predict(edited, cases[-9:], unvalidated=True).meaning[0]


def test_a_validation_between_two_monthly_runs_does_not_swallow_a_restatement(project):
    timecut.validate(STATED, CASES, as_of="2021-12-31")
    timecut.monitor(STATED, CASES, as_of="2022-01-31")
    restated = CASES.assign(defendants=CASES.defendants + (CASES.index % 50 == 0))
    timecut.validate(STATED, restated, as_of="2022-01-31", promote=False)
    assert [each.signal for each in settles(timecut.monitor(STATED, restated, as_of="2022-01-31")).alerts] == [
        "restatement"
    ]


def test_a_recalibration_is_never_gated_on_cases_that_an_earlier_one_was_fitted_on(project):
    vendor = docket_spec(stated="vendor_chance")
    first = settles(timecut.recalibrate(vendor, CASES))
    assert first.promoted
    again = settles(timecut.recalibrate(vendor, CASES, since="2018-01-01", cut="2019-07-01"))
    assert (again.verdict, again.model_version) == ("insufficient", None)


def test_a_challenger_without_the_champions_feature_is_compared_through_the_ledger(project):
    timecut.validate(docket_spec(model="logistic"), CASES, as_of="2021-06-30")
    weaker = docket_spec(model="logistic", cut="2022-01-01", data={"features": ["court", "claim", "amount_claimed"]})
    assert settles(timecut.validate(weaker, CASES, promote=False)).comparison.sentence.startswith("Not compared")
    timecut.monitor(weaker, CASES)
    assert settles(timecut.validate(weaker, CASES)).comparison.worse


def test_predict_checks_cases_after_the_specs_as_of_date_and_counts_rejected_rows(project):
    keys = docket_spec(model="logistic", data={"recorded": {"defendants": "noted"}, "as_of": "2022-12-31"})
    timecut.validate(keys, CASES.assign(noted=CASES.filed))
    new = CASES[-200:].assign(noted=lambda cases: cases.filed)
    with pytest.raises(timecut.TimecutError, match="defendants"):
        timecut.predict(keys, new.assign(noted=new.filed + pd.Timedelta(days=90)))
    estimates = timecut.predict(keys, new.assign(filed=new.filed.mask(new.index == new.index[0])))
    assert (len(estimates), estimates.attrs["rejected_rows"]) == (199, 1)


def test_ids_that_now_stand_for_other_cases_do_not_get_their_predictions(project):
    keys = docket_spec(model="logistic")
    timecut.validate(keys, CASES, as_of="2021-12-31")
    renumbered = CASES.assign(matter_id=np.random.default_rng(0).permutation(CASES.matter_id))
    watched = settles(timecut.monitor(keys, renumbered))
    again = settles(timecut.validate(keys, renumbered))
    assert watched.metrics["auc"].value == pytest.approx(again.metrics["auc"].value)
    assert again.comparison.differences["brier"].value == pytest.approx(0, abs=1e-9)


def test_only_real_texts_in_a_numeric_feature_keep_the_champion_from_answering(project):
    keys = docket_spec(model="logistic")
    timecut.validate(keys, CASES, as_of="2021-06-30")
    listed = docket_spec(model="logistic", cut="2022-01-01", data={"categories": ["has_counsel"]})
    assert timecut.predict(listed, CASES[-9:]).equals(timecut.predict(keys, CASES[-9:]))
    worded = CASES[:-9].assign(has_counsel=CASES.has_counsel.map({0: "no", 1: "yes"}))
    assert settles(timecut.validate(listed, worded, promote=False)).comparison.sentence.startswith("Not compared")
    (alert,) = (each for each in settles(timecut.monitor(keys, worded)).alerts if each.signal == "feature")
    assert alert.message.startswith("has_counsel is not a number in 100%")
