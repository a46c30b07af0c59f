import pandas as pd
import pytest

from tests.cases.checking import blocking, checked, counts, values
from timecut.cases import build_cases
from timecut.errors import InputError
from timecut.spec import load_spec

CASES = "id,opened,won,demand\nA,2020-01-10,1,99\nB,2020-01-10,0,99\nC,2020-02-10,1,99\n"


def keys(folder, log, cases=CASES, features=("demand",), **data):
    (folder / "cases.csv").write_text(cases)
    (folder / "log.csv").write_text("id,field,value,recorded\n" + log)
    files = {"path": str(folder / "cases.csv"), "history": str(folder / "log.csv")}
    return {
        "name": "log",
        "cut": "2020-02-01",
        "data": {"id": "id", "opened": "opened", "features": features, **files, **data},
        "targets": {"won": {"kind": "event", "outcome": "won", "horizon": "0 days"}},
    }


def test_a_backdated_value_is_not_seen_and_the_table_s_value_is_never_used(tmp_path):
    log = "A,demand,99,2020-01-20\nA,demand,10,2020-01-01\nB,demand,99,2020-01-11\nZ,demand,1,2020-01-01\n"
    cases, result = checked(keys=keys(tmp_path, log))
    assert values(cases.inputs.demand) == [10, None, None]
    assert counts(result) == {("changed_after_opened", "demand"): 2, "history_without_case": 1}
    assert not any("demand" in sentence for sentence in result.unverified if "recorded" in sentence)


def test_a_field_need_not_be_in_the_table_and_is_typed_by_itself(tmp_path):
    log = 'A,Judge,Ames,2020-01-10\nA,demand,"1,500",2020-01-02\nC,Judge,Bell,2020-01-01\nC,Judge,,2020-01-05\n'
    cases, _ = checked(keys=keys(tmp_path, log, features=("demand", "judge")))
    assert values(cases.inputs.judge) == ["Ames", None, None]
    assert values(cases.inputs.demand) == [1500, None, None]


def test_times_are_compared_as_instants_and_a_bare_date_as_a_day(tmp_path):
    table = "id,opened,won\n" + "".join(f"{case},2020-01-10T09:00:00-05:00,1\n" for case in "ABC")
    log = (
        "A,demand,1,2020-01-10T13:59:00Z\nA,demand,2,2020-01-10T14:01:00Z\n"
        "B,demand,3,2020-01-11T01:00:00+12:00\nC,demand,4,2020-01-10\n"
    )
    cases, _ = checked(keys=keys(tmp_path, log, table))
    assert values(cases.inputs.demand) == [1, 3, 4]


@pytest.mark.parametrize("step", [1, -1])
def test_two_values_at_one_time_are_left_empty_in_either_order(tmp_path, step):
    rows = [
        "A,demand,1,2020-01-05\n",
        "A,demand,2,2020-01-05\n",
        "B,demand,3,2020-01-05\n",
        "B,demand,3.0,2020-01-05\n",
    ]
    cases, result = checked(keys=keys(tmp_path, "".join(rows[::step])))
    assert values(cases.inputs.demand) == [None, 3, None]
    assert counts(result)["history_tie", "demand"] == 1


@pytest.mark.parametrize(
    ("log", "complaint"),
    [
        ("A,demand,1,2020-01-01\nB,demand,1,\n", "log.csv, line 3: recorded is empty"),
        ("A,other,1,2020-01-01\n", "no field is a feature"),
        ("a1,demand,1,2020-01-01\n", "no id matches"),
    ],
)
def test_a_log_that_cannot_be_used_is_refused(tmp_path, log, complaint):
    with pytest.raises(InputError, match=complaint):
        checked(keys=keys(tmp_path, log))


def test_new_cases_that_the_log_lacks_keep_their_own_values(tmp_path):
    spec = load_spec(keys(tmp_path, "A,demand,10,2020-01-01\n"))
    new = pd.DataFrame({"id": ["N", "A"], "opened": "2020-03-01", "demand": [5, 99]})
    assert values(build_cases(spec, new, outcomes=False, listed=False).inputs.demand) == [5, 10]


def test_a_stated_prediction_is_taken_from_the_log_and_its_recorded_column_is_moot(tmp_path):
    table = "id,opened,won,p,p_on\nA,2020-01-10,1,1,2020-06-01\nB,2020-02-10,0,0,2020-06-01\n"
    log = "A,p,30%,2020-01-10\nA,p,100%,2020-06-01\nB,p,40%,2020-02-01\n"
    spec = keys(tmp_path, log, table, features=(), recorded={"p": "p_on"})
    spec["targets"]["won"]["stated"] = "p"
    cases, result = checked(keys=spec)
    assert values(cases.inputs.p) == [0.3, 0.4]
    assert not blocking(result)


def test_where_sees_the_value_at_opening_however_the_file_spells_the_column(tmp_path):
    log = "A,demand,10,2020-01-01\nA,demand,99,2020-01-20\nB,demand,99,2020-01-01\nC,demand,99,2020-01-01\n"
    cases, _ = checked(keys=keys(tmp_path, log, CASES.replace("demand", "Demand"), where="Demand > 50"))
    assert cases.excluded.tolist() == [True, False, False]
