from datetime import date

import pytest

import timecut
from tests.support import SETTLES, client, docket, docket_spec

CASES = docket(150, drift_from=date(2021, 1, 1))
TARGETS = {"settles": SETTLES | {"model": "logistic"}, "time": {"kind": "duration", "model": "overall"}}


def test_it_shows_the_ageing_that_a_random_split_hides_and_spends_nothing(project):
    keys = docket_spec(cut="2023-01-01", model="logistic")
    result = timecut.backtest(keys, CASES, cuts=["2019-07-01", "2020-07-01"])
    settles = result.targets["settles"]
    assert result.exit_code == 0
    assert [each.verdict for each in settles.backtest] == ["fail", "fail"]
    ages = settles.backtest[0].ages
    assert ages[0].metrics["ece"].value < 0.08 < ages[-1].metrics["ece"].value
    assert settles.random_split.metrics["ece"].value < 0.05
    assert {"ece_by_age", "auc_by_age"} <= set(result.figures())
    assert not client(project).search_registered_models()


def test_it_sees_nothing_from_the_specs_cut_on(project):
    later = ~(CASES.closed < "2022-01-01")
    rewritten = CASES.assign(closed=CASES.closed.mask(later), disposition=CASES.disposition.mask(later, "Settled"))
    first, second = (
        timecut.backtest(docket_spec(cut="2022-01-01", targets=TARGETS), cases, cuts=2) for cases in (CASES, rewritten)
    )
    for name in TARGETS:
        assert len(first.targets[name].backtest) == 2
        assert first.targets[name].backtest == second.targets[name].backtest
        assert first.targets[name].random_split == second.targets[name].random_split


def test_a_cut_after_the_specs_is_refused(project):
    with pytest.raises(timecut.InputError, match="not before the spec's cut"):
        timecut.backtest(docket_spec(), CASES, cuts=["2020-01-01"])


def test_default_cuts_leave_something_to_train_on_and_a_short_history_says_so(project):
    usable = timecut.backtest(docket_spec(cut="2019-04-01", model="logistic"), CASES, cuts=2).targets["settles"]
    assert [each.counts.trained > 0 for each in usable.backtest] == [True, True]
    short = timecut.backtest(docket_spec(cut="2018-12-01", model="logistic"), CASES, cuts=2).targets["settles"]
    assert "At 2 of them there was nothing to train on" in short.sentence
    assert [exhibit.key for exhibit in short.exhibits] == ["backtest", "backtest_by_age"]
