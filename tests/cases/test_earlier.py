import io
from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.cases.checking import blocking, checked, counts
from tests.support import docket, docket_spec
from timecut.errors import InputError
from timecut.leakage import restatements
from timecut.periods import Period

NOW = docket(40)


def kept(cases):
    return pd.read_parquet(io.BytesIO(cases.export.snapshot.to_parquet()))


def exported_on(day, delay=0):
    """The docket as a system would have shown it, if closings took `delay` days to reach it."""
    then = NOW[NOW.filed <= day].copy()
    then.loc[~(then.closed + pd.to_timedelta(delay, "D") <= day), ["closed", "disposition"]] = None
    return then


@pytest.fixture(scope="module")
def seen():
    return kept(checked(NOW)[0])


def test_time_passing_is_no_restatement():
    cases, result = checked(NOW, seen=kept(checked(exported_on("2022-06-30"))[0]))
    assert not result.findings
    assert cases.lag == Period()
    assert any("2022-06-30" in sentence for sentence in result.verified)


def test_each_kind_of_change_is_counted_in_any_row_order(seen):
    later = NOW.copy()
    later.loc[:2, "disposition"] = np.where(later.disposition[:3] == "Settled", "Dismissed", "Settled")
    later.loc[10:13, ["closed", "disposition"]] = None
    later.loc[20:24, "closed"] += pd.Timedelta(days=1)
    later.loc[30:35, "defendants"] += 1
    later = pd.concat([later.drop(range(40, 47)), NOW[50:52].assign(matter_id=[-1, -2])]).sample(frac=1, random_state=0)
    _, result = checked(later, seen=seen)
    expected = {"relabelled": 3, "reopened": 4, "redated": 5, "cases_removed": 7, "cases_added": 2}
    assert counts(result) == {**expected, ("restated", "defendants"): 6}
    assert not result.blocked


def test_the_earliest_value_outlives_any_number_of_runs(seen):
    for run in (1, 2, 2):
        later = NOW.assign(court=NOW.court.astype(str).where(NOW.index % 50 > 0, f"Court {run}"))
        cases, _ = checked(later, seen=seen)
        assert cases.inputs.court.astype(str).tolist() == NOW.court.tolist()
        seen = kept(cases)
    assert not cases.export.compared[0].changed


def test_restatements_that_go_with_the_outcome_block_until_cleared(seen):
    later = NOW.assign(defendants=NOW.defendants + ((NOW.disposition == "Settled") & (NOW.index % 8 == 0)))
    assert blocking(checked(later, seen=seen)[1]) == {"defendants": "restated"}
    cases, result = checked(later, seen=seen, cleared={"defendants": "typing errors"})
    assert [each.cleared for each in result.findings] == ["typing errors"]
    assert cases.inputs.defendants.tolist() == NOW.defendants.tolist()


def test_a_new_unit_or_new_labels_are_not_undone(seen):
    later = NOW.assign(
        amount_claimed=NOW.amount_claimed / 1000, court=NOW.court.cat.rename_categories("{} Court".format)
    )
    cases, result = checked(later, seen=seen)
    assert set(counts(result)) == {("recoded", "amount_claimed"), ("recoded", "court")}
    assert cases.inputs.amount_claimed.tolist() == later.amount_claimed.tolist()


def test_stated_predictions_that_were_recalibrated_afterwards_are_undone():
    keys = docket_spec(stated="vendor_chance")
    cases, _ = checked(NOW.assign(vendor_chance=NOW.true_chance), keys, seen=kept(checked(NOW, keys)[0]))
    assert cases.inputs.vendor_chance.tolist() == NOW.vendor_chance.tolist()


def test_nothing_is_taken_from_other_cases_under_the_same_ids(seen):
    other = docket(40, seed=1)
    for frame in (other, other.assign(filed=NOW.filed, closed=NOW.filed + (other.closed - other.filed))):
        cases, result = checked(frame, seen=seen)
        assert "ids_reused" in counts(result)
        assert (cases.inputs.defendants.tolist(), cases.lag) == (other.defendants.tolist(), Period())


def test_an_older_file_or_another_definition_is_not_taken_for_a_restatement(seen):
    assert not checked(exported_on("2022-06-30"), seen=seen)[0].export.compared
    assert not checked(NOW, seen=seen, open_when="defendants > 6")[1].findings
    assert not checked(NOW.assign(other=-NOW.matter_id), seen=seen, id="other")[0].export.compared
    assert not checked(NOW, docket_spec(event=["Dismissed"]), seen=seen)[1].findings
    assert not checked(NOW, seen=seen, as_of="2022-06-30")[1].findings


def test_renamed_dates_in_another_format_do_not_make_the_earliest_values_forgotten(seen):
    later = NOW.assign(begun=NOW.filed.dt.strftime("%d/%m/%Y"), defendants=NOW.defendants + (NOW.index < 9))
    cases, result = checked(later, seen=seen, opened="begun", date_format="%d/%m/%Y")
    assert counts(result) == {("restated", "defendants"): 9}
    assert cases.inputs.defendants.tolist() == NOW.defendants.tolist()


def test_the_measured_lag_is_applied_and_remembered_unless_the_spec_has_one():
    earlier = kept(checked(exported_on("2022-06-30", delay=45))[0])
    cases, _ = checked(NOW, seen=earlier)
    assert 42 <= cases.lag.days <= 45
    assert checked(NOW, seen=kept(cases))[0].lag == cases.lag
    cases, result = checked(NOW, seen=earlier, lag="0 days")
    assert cases.lag == Period()
    assert "measured_lag" in counts(result)


def test_a_thinned_snapshot_keeps_the_same_cases_and_invents_no_change(monkeypatch):
    monkeypatch.setattr(restatements, "MAX_CELLS", 8000)
    small = kept(checked(NOW)[0])
    assert small.attrs["one_in"] == 4
    assert len(small) == pytest.approx(len(NOW) / 4, rel=0.1)
    assert not checked(NOW[::-1], seen=small)[1].findings
    assert counts(checked(NOW.drop(range(400)), seen=small)[1]) == {"cases_removed": (small.id <= 400).sum()}


def test_an_earlier_export_may_lack_columns(tmp_path):
    old = exported_on("2022-06-30")[["matter_id", "filed", "defendants"]]
    old.assign(defendants=old.defendants.where(old.index != 5, 40)).to_csv(path := tmp_path / "old.csv", index=False)
    cases, result = checked(NOW, earlier=[{"path": str(path), "as_of": "2022-06-30"}])
    assert counts(result) == {("restated", "defendants"): 1}
    assert cases.inputs.defendants[5] == 40
    with pytest.raises(InputError, match="Correct its as_of"):
        checked(NOW, earlier=[{"path": str(path), "as_of": "2030-06-30"}])


def test_the_lawsuits_restatements_are_those_counted_in_the_two_exports(real_data):
    changed = {"n_individual_defendants": 134, "false_arrest_alleged": 105, "assault_alleged": 67}
    changed |= {"malicious_prosecution_alleged": 53, "force_alleged": 22}
    data = {"path": str(real_data / "nyc_lawsuits_2022.csv"), "opened": "filed_date", "closed": "closed_date"}
    data["earlier"] = [{"path": str(real_data / "nyc_lawsuits_2021.csv"), "as_of": date(2021, 12, 31)}]
    keys = docket_spec(data={**data, "features": list(changed)}, event=["Settlement"], horizon="12 months")
    cases, result = checked(keys=keys)
    found = counts(result)
    assert {name: found["restated", name] for name in changed} == changed
    assert (found["closed_late"], found["reopened"], len(cases.export.compared[0].shared)) == (38, 3, 5628)
    assert not result.blocked
    _, result = checked(keys=keys | {"targets": {"takes": {"kind": "duration"}}})
    assert set(blocking(result)) == {"false_arrest_alleged", "assault_alleged", "malicious_prosecution_alleged"}
