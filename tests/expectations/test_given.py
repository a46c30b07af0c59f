import json

import great_expectations as gx
import pytest
from great_expectations import expectations as gxe

from tests.cases.checking import blocking, checked, counts
from tests.support import docket
from timecut.errors import InputError
from timecut.expectations import ExpectIdsToBeUnique

DOCKET = docket(40)


def run(folder, *expectations, text=None):
    DOCKET.to_csv(folder / "cases.csv", index=False)
    (folder / "ours.json").write_text(text or json.dumps(gx.ExpectationSuite("ours", expectations).to_json_dict()))
    return checked(path=str(folder / "cases.csv"), suites=[str(folder / "ours.json")])[1]


def test_a_suite_sees_every_column_as_pandas_would_read_it(tmp_path):
    result = run(
        tmp_path,
        gxe.ExpectTableColumnsToMatchOrderedList(column_list=list(DOCKET)),
        gxe.ExpectColumnValuesToBeOfType(column="docket_entries", type_="int64"),
        gxe.ExpectColumnValuesToBeBetween(column="matter_id", min_value=1),
        gxe.ExpectColumnValuesToMatchRegex(column="closed", regex=r"^20\d\d-"),
        gxe.ExpectColumnValuesToBeInSet(column="disposition", value_set=["Settled", "Dismissed"]),
        ExpectIdsToBeUnique(column="matter_id"),
    )
    assert not result.findings
    assert "6 of the 6 expectations of ours.json are met." in result.verified


def test_a_critical_failure_blocks_with_its_lines_and_a_warning_does_not(tmp_path):
    result = run(
        tmp_path,
        gxe.ExpectColumnValuesToBeBetween(column="defendants", max_value=5),
        gxe.ExpectColumnMeanToBeBetween(column="payout", max_value=1, severity="warning"),
        gxe.ExpectColumnToExist(column="judge"),
    )
    many = DOCKET.index[DOCKET.defendants > 5]
    assert set(blocking(result)) == {"defendants", "judge"}
    assert counts(result)["expect_column_values_to_be_between", "defendants"] == len(many)
    assert any(each.examples[:1] == (f"line {many[0] + 2}: {DOCKET.defendants[many[0]]}",) for each in result.findings)
    assert len(result.findings) == 3


def test_an_expectation_that_cannot_run_is_bad_input(tmp_path):
    with pytest.raises(InputError, match=r"ours\.json: expect_column_values_to_not_be_null on judge cannot run"):
        run(tmp_path, gxe.ExpectColumnValuesToNotBeNull(column="judge"))


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"expectations": []}', '{"expectations": [{"type": "expect_nothing", "kwargs": {}}]}']
)
def test_a_file_that_is_no_suite_is_bad_input(tmp_path, text):
    with pytest.raises(InputError, match=r"data\.suites: ours\.json"):
        run(tmp_path, text=text)
