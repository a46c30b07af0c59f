import re
from datetime import date

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import timecut
from tests.support import champion, docket, docket_spec

CASES = docket()
VENDOR = docket_spec(stated="vendor_chance", cut="2019-01-01")


def test_an_overconfident_model_fails_waits_and_then_passes_recalibrated_on_a_new_period(project):
    failed = timecut.validate(VENDOR, CASES, as_of="2020-12-31").targets["settles"]
    assert failed.verdict == "fail"

    too_soon = timecut.recalibrate(VENDOR, CASES, as_of="2020-12-31")
    waiting = too_soon.targets["settles"]
    assert (too_soon.exit_code, waiting.verdict, waiting.model_version) == (4, "insufficient", None)
    promised = date.fromisoformat(re.search(r"about (\S+)\.$", waiting.reasons[0])[1])
    assert date(2021, 1, 1) < promised < date(2021, 7, 1)

    mended = timecut.recalibrate(VENDOR, CASES).targets["settles"]
    assert (mended.verdict, mended.recalibrated_from, champion(project)) == ("pass", "1", "2")
    assert mended.holdout.start > failed.holdout.end
    assert pd.Timestamp(mended.training.end) + pd.DateOffset(months=6) < pd.Timestamp(mended.holdout.start)
    scored = pd.read_parquet(mended.predictions).dropna(subset="outcome")
    original = CASES.set_index("matter_id").vendor_chance[scored.id]
    assert mended.metrics["auc"].value == pytest.approx(roc_auc_score(scored.outcome, original), abs=1e-12)


def test_the_promised_day_does_bring_a_period(project):
    timecut.validate(VENDOR, CASES, as_of="2020-12-31")
    reason = timecut.recalibrate(VENDOR, CASES, as_of="2020-12-31").targets["settles"].reasons[0]
    result = timecut.recalibrate(VENDOR, CASES, as_of=re.search(r"about (\S+)\.$", reason)[1], method="temperature")
    assert result.targets["settles"].model.endswith("(temperature)")


def test_a_fitted_champion_is_mended_on_the_cases_that_drifted(project):
    drifting = docket(400, start=date(2016, 1, 1), drift_from=date(2020, 7, 1))
    keys = docket_spec(cut="2018-01-01")
    assert timecut.validate(keys, drifting, as_of="2019-12-31").targets["settles"].promoted
    assert timecut.monitor(keys, drifting).exit_code == 5
    assert timecut.status(keys).exit_code == 5

    mended = timecut.recalibrate(keys, drifting).targets["settles"]
    assert mended.training.start >= date(2020, 5, 1)
    assert mended.promoted
    assert mended.comparison.differences["ece"].high < 0
    assert timecut.status(keys).exit_code == 0


def test_a_model_that_was_never_validated_cannot_be_recalibrated(project):
    with pytest.raises(timecut.InputError, match="no version yet"):
        timecut.recalibrate(docket_spec(), CASES)
