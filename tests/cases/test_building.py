from datetime import date

import pandas as pd
import pytest

from tests.cases.checking import checked, counts, values
from tests.support import docket, docket_spec
from timecut.cases import build_cases
from timecut.errors import InputError
from timecut.spec import load_spec

DOCKET = docket(40)


def test_impossible_rows_are_set_aside_and_listed_and_the_others_stay_in_step(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = DOCKET.copy()
    frame.loc[3, "closed"], frame.loc[5, "filed"], frame.loc[8, "true_chance"] = pd.Timestamp("2001-01-01"), None, 1.7
    cases = build_cases(load_spec(docket_spec(stated="true_chance")), frame)
    sound = DOCKET.drop([3, 5, 8])
    assert pd.read_csv(".timecut/rejected.csv").line.tolist() == [4, 6, 9]
    assert (cases.rejected_rows, cases.ids.tolist()) == (3, sound.matter_id.tolist())
    assert cases.inputs.true_chance.tolist() == sound.true_chance.tolist()
    assert (cases.targets["settles"].outcome == 1).tolist() == (sound.disposition == "Settled").tolist()


def test_over_one_percent_of_impossible_rows_refuse_the_run():
    with pytest.raises(InputError, match=r"row 1: closed is before filed \(and 39 more rows"):
        checked(DOCKET.assign(closed=DOCKET.closed.where(DOCKET.index >= 40, pd.Timestamp("2001-01-01"))))


def test_what_is_dated_after_the_as_of_date_is_not_known():
    cases, _ = checked(as_of="2021-06-30")
    assert cases.as_of == date(2021, 6, 30)
    assert cases.excluded.tolist() == (DOCKET.filed > "2021-06-30").tolist()
    assert cases.targets["settles"].outcome.notna().tolist() == (DOCKET.closed <= "2021-06-30").tolist()


def test_closings_that_stop_set_the_as_of_date_unless_a_lag_or_their_usual_pauses_explain_it():
    whole = DOCKET
    stale = whole.assign(closed=whole.closed.mask(whole.closed > "2023-03-31"))
    last = stale.closed.max().date()
    cases, result = checked(stale)
    assert (cases.as_of, counts(result)) == (last, {("closings_stop", "closed"): 0})
    cases, result = checked(stale, as_of="2023-12-01")
    assert (cases.as_of, ("closings_stop", "closed") in counts(result)) == (date(2023, 12, 1), True)
    yearly = whole.closed + pd.offsets.YearEnd(0) + pd.Timedelta(days=1)
    for cases, result in (
        checked(stale, lag="9 months"),
        checked(whole.assign(closed=yearly.mask(yearly > "2023-06"))),
    ):
        assert (cases.as_of, ("closings_stop", "closed") in counts(result)) == (whole.filed.max().date(), False)


def test_a_file_of_closed_cases_loses_its_recent_ones_unless_it_is_complete():
    ended = DOCKET[DOCKET.closed.notna()]
    cases, result = checked(ended)
    assert counts(result) == {"no_open_cases": cases.excluded.sum()}
    assert cases.opened.days[cases.excluded].min() > cases.opened.days[~cases.excluded].max()
    one_blank = ended.assign(closed=ended.closed.mask(ended.index == 5))
    assert checked(one_blank)[0].excluded.tolist() == cases.excluded.tolist()
    assert not checked(ended, complete=True)[0].excluded.any()


def test_the_limit_on_impossible_rows_is_among_those_that_where_keeps():
    undated = DOCKET.assign(filed=DOCKET.filed.mask(DOCKET.index % 20 == 0))
    assert checked(undated, where="filed.notna()")[0].rejected_rows == undated.filed.isna().sum()
    with pytest.raises(InputError, match=r"and 4 more rows, 5\.0%"):
        checked(DOCKET.assign(filed=DOCKET.filed.mask(DOCKET.index < 5)), where="matter_id <= 100")


def test_a_closing_date_in_the_far_future_stands_for_an_open_case():
    cases, result = checked(DOCKET.assign(closed=DOCKET.closed.astype(str).fillna("9999-12-31")))
    assert values(cases.export.closed) == values(checked(DOCKET)[0].export.closed)
    assert not result.findings


def test_where_may_spell_a_column_unlike_both_the_file_and_the_other_keys():
    cases, _ = checked(DOCKET.rename(columns={"filed": "FILED"}), where="Filed >= '2019-01-01'")
    assert cases.excluded.tolist() == (DOCKET.filed < "2019-01-01").tolist()


def test_a_where_that_keeps_nothing_is_named_as_the_cause():
    assert "No case passes where" in checked(where="court == 'Sothern'")[1].findings[0].message
