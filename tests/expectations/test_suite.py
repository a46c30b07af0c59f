import re
from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.cases.checking import blocking, checked, counts
from tests.support import SETTLES, docket, docket_spec
from timecut.cases import cohorts_of
from timecut.docket import FEATURES
from timecut.expectations.suite import check_cases, check_new_cases
from timecut.spec import load_spec

DOCKET = docket(40)
LATE = DOCKET.assign(noted=DOCKET.filed + pd.to_timedelta(1 * (DOCKET.index < 12), "D"))


def test_a_clean_docket_passes_and_says_what_it_could_not_verify():
    _, result = checked()
    assert not result.findings
    assert any("5 of 5 features" in sentence for sentence in result.verified)
    assert all(name in result.unverified[0] for name in FEATURES)


@pytest.mark.parametrize(
    "target",
    [
        SETTLES,
        {"kind": "duration"},
        {"kind": "amount", "outcome": "payout", "horizon": "12 months"},
        {"kind": "choice", "outcome": "disposition", "horizon": "12 months"},
        {"kind": "score", "outcome": "grade", "horizon": "12 months"},
    ],
    ids=lambda target: target["kind"],
)
def test_every_kind_of_target_is_screened(target):
    frame = DOCKET.assign(grade=np.ceil(DOCKET.payout.rank(pct=True) * 4), fee=DOCKET.payout.fillna(0) / 3)
    _, result = checked(
        frame,
        docket_spec(cut="2023-06-01", targets={"it": target}, data={"features": [*FEATURES, "fee", "docket_entries"]}),
    )
    assert set(blocking(result)) == {"fee", "docket_entries"}


def test_a_statistical_finding_has_examples_and_is_lifted_by_a_reason():
    features = [*FEATURES, "docket_entries"]
    (finding,) = checked(features=features)[1].findings
    line, case, entries = map(
        int, re.match(r"row (\d+) \((\d+)\): docket_entries = (\d+),", finding.examples[0]).groups()
    )
    assert (DOCKET.matter_id[line - 1], DOCKET.docket_entries[line - 1]) == (case, entries)
    (lifted,) = checked(features=features, cleared={"docket_entries": "counted at filing"})[1].findings
    assert (finding.blocking, lifted.blocking, lifted.cleared) == (True, False, "counted at filing")


def test_no_reason_lifts_a_broken_rule():
    cleared = dict.fromkeys(["disposition", "closed", "court"], "trust me")
    _, result = checked(LATE, features=list(cleared), recorded={"court": "noted"}, cleared=cleared)
    assert blocking(result) == dict.fromkeys(cleared, "feature_is_outcome") | {"court": "recorded_after_opened"}
    assert counts(result)["recorded_after_opened", "court"] == 12


def test_a_misspelt_reason_is_pointed_out():
    assert "Did you mean 'court'" in checked(cleared={"cuort": "known"})[1].findings[0].message


def test_a_late_value_blocks_even_if_blanked_and_is_hidden_if_written_once():
    blanked = LATE.assign(court=LATE.court.where(LATE.index >= 12))
    assert blocking(checked(blanked, recorded={"court": "noted"})[1]) == {"court": "recorded_after_opened"}
    cases, result = checked(LATE, recorded={"court": "noted"}, write_once=["court"])
    assert counts(result) == {("hidden_until_recorded", "court"): 12}
    assert cases.inputs.court.isna().tolist() == (LATE.index < 12).tolist()
    assert not checked(LATE, recorded={"court": "noted"}, where="matter_id > 12")[1].findings


def test_a_stated_prediction_must_be_recorded_in_time_by_the_instant():
    filed = (DOCKET.filed + pd.Timedelta(hours=9)).dt.tz_localize("Etc/GMT+5")
    noted = (filed + pd.to_timedelta(np.where(DOCKET.index < 7, 1, -1), "min")).dt.tz_convert("Asia/Tokyo")
    keys = docket_spec(stated="true_chance", data={"recorded": {"true_chance": "noted"}})
    _, result = checked(DOCKET.assign(filed=filed, noted=noted), keys)
    assert counts(result) == {("recorded_after_opened", "true_chance"): 7}


def test_a_stated_copy_of_the_holdouts_outcomes_blocks_however_good_the_earlier_predictions_were():
    won = 1.0 * (DOCKET.disposition == "Settled")
    frame = DOCKET.assign(won=won, stated=won.where(DOCKET.filed >= "2020", 0.1 + 0.8 * won))
    keys = docket_spec(outcome="won", event=["1"], stated="stated", horizon="0 days")
    del keys["data"]["closed"]
    assert blocking(checked(frame, keys)[1]) == {"stated": "stated_is_outcome"}


def test_a_repeated_id_is_named_with_its_rows():
    (finding,) = checked(pd.concat([DOCKET, DOCKET[4:5]]))[1].findings
    assert (finding.check, finding.blocking) == ("duplicate_id", True)
    assert f"the id 5 is on rows 5, {len(DOCKET) + 1}." in finding.examples[0]


def test_a_filter_on_the_outcome_blocks_only_if_it_drops_many_cases_for_all_targets():
    assert blocking(checked(where="disposition == 'Settled'")[1])["disposition"] == "where_selects_on_outcome"
    for keys in (
        docket_spec(data={"where": "closed > '2018-06-01' or matter_id > 30"}),
        docket_spec(where="closed < '2022-01-01'"),
    ):
        _, result = checked(keys=keys)
        assert ("where_selects_on_outcome", "closed") in counts(result)
        assert not result.blocked


def test_only_what_a_filter_drops_for_the_outcome_counts_against_it():
    _, result = checked(
        where="court == 'Northern' and not (payout > 0 and disposition == 'Settled' and defendants > 4)"
    )
    dropped = (DOCKET.court == "Northern") & (DOCKET.disposition == "Settled") & (DOCKET.defendants > 4)
    assert 0 < counts(result)["where_selects_on_outcome", "disposition"] <= dropped.sum()
    assert not result.blocked


def test_a_date_that_was_set_in_time_may_lie_ahead():
    frame = LATE.assign(hearing=LATE.filed + pd.Timedelta(days=60))
    assert blocking(checked(frame, features=["filed", "hearing"])[1]) == {"hearing": "date_after_opened"}
    assert not checked(frame, features=["hearing"], recorded={"hearing": "noted"}, write_once=["hearing"])[1].blocked


def test_cases_entered_again_after_the_cut_block():
    old = DOCKET[:60]
    shift = pd.Timedelta(days=1000)
    again = old.assign(matter_id=-old.matter_id, filed=old.filed + shift, closed=old.closed + shift)
    frame = pd.concat([DOCKET, again])
    frame["reference"] = np.random.default_rng(0).random(len(DOCKET))[frame.index]
    assert counts(checked(frame, features=[*FEATURES, "reference"])[1]) == {"same_case_twice": 60}
    assert not checked(frame, features=[*FEATURES, "reference"], cleared={"same_case_twice": "appeals"})[1].blocked


def test_a_training_set_that_crosses_the_cut_is_caught():
    cases, _ = checked()
    cohorts = cohorts_of(cases, FEATURES)
    vars(cohorts["settles"])["trained"] = cases.opened.days <= np.datetime64(cases.cut) + np.timedelta64(5, "D")
    result = check_cases(cases, cohorts, load_spec(docket_spec()))
    assert set(counts(result)) == {"holdout_in_training", "training_outcome_after_cut"}


def test_the_earliest_workable_cut_is_the_first_with_enough_cases():
    (finding,) = checked(keys=docket_spec(cut="2018-03-01"))[1].findings
    cut = date.fromisoformat(re.search(r"earliest workable cut is (\S+),", finding.message)[1])

    def trained(day):
        return cohorts_of(checked(keys=docket_spec(cut=day))[0], FEATURES)["settles"].trained.sum()

    assert trained(date.fromordinal(cut.toordinal() - 1)) < 100 <= trained(cut)


def test_a_leak_that_begins_after_the_cut_is_found_among_new_cases():
    leaky = DOCKET.assign(
        has_counsel=DOCKET.has_counsel.where(DOCKET.filed < "2022", 1 * (DOCKET.disposition == "Settled"))
    )
    cases, result = checked(leaky)
    assert not result.blocked
    assert set(blocking(check_new_cases(cases, load_spec(docket_spec()), date(2022, 1, 1)))) == {"has_counsel"}


def test_a_case_that_is_entered_long_after_it_opened_must_have_been_recorded_in_time_too():
    keys = docket_spec(stated="true_chance", data={"recorded": {"true_chance": "noted"}})
    in_the_holdout = LATE.index[LATE.filed >= "2020-01-01"][:12]
    late = LATE.assign(noted=LATE.noted.mask(LATE.index.isin(in_the_holdout), pd.Timestamp("2022-01-01")))
    # Those from before the cut get no prediction, and so do not count.
    seen = checked(late[12:].drop(in_the_holdout), keys)[0].export.snapshot
    cases, _ = checked(late, keys, seen=seen)
    assert (
        counts(check_new_cases(cases, load_spec(keys), date(2023, 1, 1)))["recorded_after_opened", "true_chance"] == 12
    )


def test_on_the_eu_judgments_only_the_duration_is_blocked(real_data):
    path = real_data / "cjeu_judgments.parquet"
    dates = {"id": "iuropa_decision_id", "opened": "proceeding_date", "closed": "decision_date"}
    data = {"path": str(path), **dates, "as_of": "2018-01-01"}
    data["features"] = [name for name in pd.read_parquet(path) if name not in dates.values()]
    targets = {"decided": {"kind": "event", "horizon": "24 months"}}
    assert blocking(checked(keys=docket_spec(cut="2012-01-01", data=data, targets=targets))[1]) == {
        "duration": "gives_answer"
    }


@pytest.mark.parametrize(("cut", "horizon"), [("2017-01-01", "12 months"), ("2016-01-01", "24 months")])
def test_on_the_loans_only_columns_written_later_are_blocked(real_data, cut, horizon):
    path = real_data / "lending_club_sample.csv"
    columns = [name for name in pd.read_csv(path) if name not in ("issue_d", "last_pymnt_d", "loan_status")]
    data = {"path": str(path), "id": [], "opened": "issue_d", "closed": "last_pymnt_d", "features": columns}
    data["open_when"] = "loan_status in ['Current', 'In Grace Period', 'Late (16-30 days)', 'Late (31-120 days)']"
    keys = docket_spec(cut=cut, data=data, outcome="loan_status", event=["Charged Off"], horizon=horizon)
    _, result = checked(keys=keys)
    blocked = set(blocking(result))
    assert any("length of a case" in sentence and "total_rec_int" in sentence for sentence in result.unverified)
    assert {"last_fico_range_high", "recoveries", "total_rec_prncp", "total_pymnt", "out_prncp"} <= blocked
    later = r"out_prncp|total_(pymnt|rec_)|.*recover|(last|next)_|hardship|payment_plan|.*settlement"
    assert all(re.match(later, name) for name in blocked)
