import pandas as pd
import pytest

from tests.cases.checking import checked, counts, values
from tests.support import docket, docket_spec
from timecut.errors import InputError

DOCKET = docket(40)
ENDINGS = ["closed", "disposition"]


def joined(folder, outcomes):
    outcomes.to_csv(path := folder / "outcomes.csv", index=False)
    return checked(DOCKET.drop(columns=ENDINGS), outcomes=str(path))


def test_outcomes_are_joined_by_id_and_unmatched_rows_are_counted_on_both_sides(tmp_path):
    ended = DOCKET.loc[DOCKET.closed.notna(), ["matter_id", *ENDINGS]]
    cases, result = joined(tmp_path, pd.concat([ended[::-1], ended[:2].assign(matter_id=["X", "Y"])]))
    whole, _ = checked(DOCKET)
    assert values(cases.closed) == values(whole.closed)
    assert cases.targets["settles"].outcome.equals(whole.targets["settles"].outcome)
    assert counts(result) == {"cases_without_outcome_row": DOCKET.closed.isna().sum(), "outcome_rows_without_case": 2}


def test_faults_in_the_outcomes_table_are_reported_at_its_own_lines(tmp_path):
    ended = DOCKET.loc[100:300, ["matter_id", *ENDINGS]]
    with pytest.raises(InputError, match=r"outcomes.csv: the id 101 is on lines 2, 203"):
        joined(tmp_path, pd.concat([ended, ended[:1]]))
    with pytest.raises(InputError, match=r"outcomes.csv, line 3: closed 'soon'"):
        joined(tmp_path, ended.assign(closed=ended.closed.astype(str).where(ended.index != 101, "soon")))
    with pytest.raises(InputError, match=r"outcomes.csv: no id matches .* M101 and 1"):
        joined(tmp_path, ended.assign(matter_id="M" + ended.matter_id.astype(str)))


def test_the_outcomes_table_is_read_with_its_own_decimal_mark(tmp_path):
    path, paid = tmp_path / "paid.csv", {"kind": "amount", "outcome": "paid", "horizon": "6 months"}
    keys = docket_spec(data={"outcomes": str(path)}, targets={"paid": paid})
    path.write_text("matter_id;paid;share\n2;1.200;0,5\n")
    assert checked(DOCKET, keys)[0].targets["paid"].outcome[1] == 1200
    path.write_text("matter_id;paid\n2;much\n")
    with pytest.raises(InputError, match=r"paid.csv, line 2: paid 'much'"):
        checked(DOCKET, keys)


def test_open_when_reopens_cases_that_have_a_date():
    live = DOCKET.assign(status=DOCKET.closed.isna().map({True: "live", False: "done"}))
    cases, _ = checked(live.assign(closed=live.closed.fillna(live.filed)), open_when="status == 'live'")
    assert values(cases.closed) == values(checked(DOCKET)[0].closed)


def test_a_horizon_may_be_a_column_and_a_feature_too():
    due = DOCKET.assign(due=DOCKET.filed + pd.to_timedelta(100 + DOCKET.index % 90, "D"))
    cases, result = checked(due, docket_spec(horizon="due", data={"features": ["court", "due"]}))
    assert (cases.targets["settles"].horizon == due.due.to_numpy("M8[D]")).all()
    assert not result.findings


def test_a_misspelt_category_is_refused_and_one_that_has_left_the_file_is_not():
    with pytest.raises(InputError, match=r"no column 'defendents'\. Did you mean 'defendants'"):
        checked(DOCKET, categories=["defendents"])
    with pytest.raises(InputError, match=r"^the DataFrame: there is no column 'courts'"):
        checked(DOCKET, features=["court", "courts"], categories=["courts"])
    cases, _ = checked(DOCKET, categories=["defendants", "postcode"])
    assert cases.inputs["defendants"].dtype == "category"
