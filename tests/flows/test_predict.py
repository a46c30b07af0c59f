import pandas as pd
import pytest

import timecut
from tests.support import SETTLES, command, docket, docket_spec, write_spec
from timecut.docket import FEATURES

CASES = docket()
NEW = CASES[["matter_id", "filed", *FEATURES]][-30:]


def test_each_estimate_comes_with_its_version_dates_and_evidence(project):
    keys = docket_spec(targets={"settles": SETTLES, "time": {"kind": "duration", "model": "cox"}})
    validated = timecut.validate(keys, CASES[:-30]).targets
    NEW.assign(matter_id=NEW.matter_id.map("={}".format)).to_csv("new.csv", index=False)
    code, answer = command("predict", write_spec(project / "spec.toml", keys), "new.csv")
    estimates = pd.read_csv(answer["path"])
    assert (code, len(estimates)) == (0, 60)
    assert estimates.id.str.startswith("'=").all()

    first = estimates[estimates.target == "settles"].iloc[0]
    assert (first.model_version, first.status, first.validated) == (1, "validated", True)
    assert first.holdout_end == str(validated["settles"].holdout.end)
    scored = pd.read_parquet(validated["settles"].predictions).dropna(subset="outcome")
    alike = scored[(scored.probability * 10).astype(int) == int(first.probability * 10)]
    assert (first.evidence_cases, first.evidence_observed) == (len(alike), pytest.approx(alike.outcome.mean()))
    bands = estimates[estimates.target == "time"]
    assert (bands.low < bands.high).all()
    assert (bands.evidence_stated == 0.8).all()
    assert bands.evidence_observed.mean() == pytest.approx(validated["time"].metrics["coverage"].value, abs=0.05)


def test_without_a_champion_it_refuses_unless_told_and_then_marks_each_row(project):
    keys = docket_spec(gate={"min_auc": 0.95}, model="logistic")
    timecut.validate(keys, CASES)
    with pytest.raises(timecut.InputError, match="--unvalidated"):
        timecut.predict(keys, NEW)
    estimates = timecut.predict(keys, NEW, unvalidated=True)
    assert set(zip(estimates.status, estimates.validated, strict=True)) == {("failed", False)}


def test_the_prediction_that_was_given_is_the_one_that_is_scored(project):
    keys = docket_spec(stated="true_chance")
    timecut.validate(keys, CASES, as_of="2021-12-31")
    january = CASES[CASES.filed.between("2022-01-01", "2022-01-31")]
    timecut.predict(keys, january.assign(true_chance=0.123))
    timecut.predict(keys, january.assign(true_chance=0.987))
    ledger = pd.read_parquet(timecut.monitor(keys, CASES, as_of="2022-08-31").targets["settles"].predictions)
    assert set(ledger.set_index("id").probability[january.matter_id]) == {0.123}


def test_a_value_recorded_after_its_case_opened_is_refused(project):
    keys = docket_spec(model="logistic", data={"recorded": {"defendants": "noted"}})
    timecut.validate(keys, CASES.assign(noted=CASES.filed))
    with pytest.raises(timecut.TimecutError, match="defendants") as caught:
        timecut.predict(keys, NEW.assign(noted=NEW.filed + pd.Timedelta(days=1)))
    assert caught.value.exit_code == 3


def test_a_few_new_cases_are_read_as_the_model_learned_their_columns(project):
    codes = {"Northern": "01", "Southern": "NA", "Eastern": "1.10", "Western": "X", "Central": "02"}
    cases = CASES.assign(court=CASES.court.astype(str).map(codes), has_counsel=CASES.has_counsel == 1)
    cases.to_csv("docket.csv", index=False)
    keys = docket_spec(model="logistic", data={"path": "docket.csv"})
    validated = pd.read_parquet(timecut.validate(keys).targets["settles"].predictions).set_index("id").probability
    for code in ("01", "NA", "1.10"):
        few = cases[cases.court == code][-4:]
        few.to_csv("few.csv", index=False)
        for source in ("few.csv", few):
            assert timecut.predict(keys, source).probability.tolist() == pytest.approx(
                validated[few.matter_id].tolist()
            )
    with pytest.raises(timecut.InputError, match="defendants holds texts"):
        timecut.predict(keys, few.assign(defendants=["two", "3", "several", "1"]))
