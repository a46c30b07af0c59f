from dataclasses import asdict
from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.support import docket, docket_spec
from timecut import InputError, load_spec
from timecut.attempts import Terms, recipe_of, terms_for
from timecut.cases import build_cases, cohorts_of
from timecut.freezing import freeze
from timecut.gate import demand_whole_interval, verdict_of
from timecut.judging import judge
from timecut.kinds.event import Event
from timecut.metrics.forecast import expit
from timecut.records import Attempt, Span
from timecut.segments import by_segment
from timecut.spec import Target

EVENT = Event(Target(kind="event"))
LOG = {"name": "log", "cut": "2020-06-03", "data": {"opened": "day"}}
STATED = {"kind": "event", "outcome": "y", "stated": "p", "horizon": "0 days"}


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def judged(keys, frame):
    spec = load_spec(keys)
    (cohort,) = cohorts_of(build_cases(spec, frame), spec.data.features).values()
    frozen = freeze(cohort)
    return judge(spec, cohort, frozen, cohort.predicted(frozen.model), Terms())


def drawn(random, n, *, spread=1.3, shift=0.0):
    log_odds = random.normal(0, spread, n)
    return pd.DataFrame({"probability": expit(log_odds), "outcome": 1.0 * (random.random(n) < expit(log_odds + shift))})


def checks_of(scored):
    return EVENT.checks(scored, EVENT.metrics(scored))


@pytest.mark.parametrize(
    ("n", "options", "verdict"),
    [(5000, {}, "pass"), (5000, {"shift": 0.5}, "fail"), (5000, {"spread": 0.4}, "fail"), (150, {}, "insufficient")],
)
def test_the_three_verdicts(n, options, verdict):
    assert verdict_of(checks_of(drawn(np.random.default_rng(3), n, **options))) == verdict


def test_nothing_checked_is_no_pass():
    assert verdict_of([]) == "insufficient"
    assert verdict_of(checks_of(drawn(np.random.default_rng(0), 0))) == "insufficient"


def test_a_perfect_model_on_500_cases_often_misses_within_chance_and_seldom_fails():
    random = np.random.default_rng(0)
    verdicts = pd.Series([verdict_of(checks_of(drawn(random, 500))) for _ in range(300)]).value_counts(normalize=True)
    assert verdicts["fail"] < 0.08
    assert 0.25 < verdicts["insufficient"] < 0.55


def test_rerunning_a_model_just_short_of_the_threshold_seldom_makes_it_pass():
    random, lucky, passed = np.random.default_rng(0), 0, 0
    for _ in range(25):
        months = [checks_of(drawn(random, 2000, spread=0.735)) for _ in range(12)]  # A true AUC near 0.686.
        lucky += any(verdict_of(checks) == "pass" for checks in months[1:])
        passed += any(verdict_of(demand_whole_interval(checks)) == "pass" for checks in months[1:])
    assert lucky >= 12
    assert passed <= 2


def attempt(recipe, verdict, missed, year):
    return Attempt("1", date.min, "", recipe, verdict, missed, Span(date.min, date(year, 1, 1)))


@pytest.mark.parametrize(
    ("earlier", "terms"),
    [
        ([], Terms()),
        ([attempt("a", "insufficient", False, 2020)], Terms()),
        ([attempt("a", "insufficient", True, 2020)], Terms(date(2020, 1, 1))),
        ([attempt("a", "fail", True, 2020), attempt("b", "insufficient", False, 2021)], Terms(date(2020, 1, 1))),
        (
            [attempt("b", "fail", True, 2020), attempt("b", "insufficient", False, 2021)],
            Terms(None, True, date(2020, 1, 1)),
        ),
        ([attempt("b", "fail", True, 2020), attempt("b", "pass", False, 2021)], Terms()),
    ],
)
def test_the_terms_of_a_new_attempt(earlier, terms):
    assert terms_for("b", earlier, None) == terms
    assert terms_for("b", earlier, "why") == Terms(reuse_holdout="why")


def test_a_later_cut_is_the_same_model_and_a_looser_gate_is_not():
    def recipe(**keys):
        return recipe_of(load_spec(docket_spec(**keys)), "settles")

    assert recipe() == recipe(cut="2021-01-01", data={"path": "newer.csv", "as_of": "2022-01-01"})
    changes = [
        {"gate": {"min_auc": 0.6}},
        {"model": "boosting"},
        {"horizon": "7 months"},
        {"data": {"features": ["court"]}},
    ]
    assert len({recipe(), *(recipe(**change) for change in changes)}) == 5


def test_cases_opened_on_the_day_of_the_cut_are_in_the_holdout():
    frame = pd.DataFrame({"day": [f"2020-06-0{day}" for day in (1, 2, 3, 3, 4)], "p": 0.5, "y": 1})
    counts = judged(LOG | {"targets": {"t": STATED}}, frame).counts
    assert (counts.trained, counts.scored) == (2, 3)


def test_counts_add_up_and_cases_after_the_as_of_date_are_excluded():
    frame = docket()
    result = judged(docket_spec(stated="true_chance", data={"as_of": "2022-06-30"}), frame)
    assert sum(asdict(result.counts).values()) == len(frame)
    assert result.counts.excluded == (frame.filed > "2022-06-30").sum()
    assert result.counts.scored == frame.filed.between("2020-01-01", "2021-12-31").sum()
    assert sum(month.cases for month in result.months) == result.counts.scored


@pytest.mark.parametrize("column", ["y", "p"])
@pytest.mark.parametrize(("gaps", "verdict"), [(250, "pass"), (251, "insufficient")])
def test_over_five_percent_missing_is_no_pass(column, gaps, verdict):
    frame = drawn(np.random.default_rng(3), 5000).set_axis(["p", "y"], axis=1).assign(day="2020-07-01")
    frame.loc[: gaps - 1, column] = np.nan
    result = judged(LOG | {"targets": {"t": STATED}}, frame)
    assert (result.counts.missing, result.verdict) == (gaps, verdict)


def test_a_month_with_one_class_leaves_the_others_alone():
    frame = pd.DataFrame(
        {"day": ["2020-07-01"] * 3 + ["2020-08-01"] * 2, "p": [0.1, 0.2, 0.3, 0.2, 0.8], "y": [0, 0, 0, 0, 1]}
    )
    july, august = judged(LOG | {"targets": {"t": STATED}}, frame).months
    assert (july.metrics["auc"].value, august.metrics["auc"].value) == (None, 1)
    assert july.metrics["brier"].value == pytest.approx(0.0467, abs=5e-5)


def test_too_little_data_gives_a_stub_that_neither_passes_nor_spends():
    result = judged(docket_spec(cut="2018-07-04"), docket())
    assert (result.stub, result.model, result.verdict) == (True, "the base rate", "insufficient")
    assert not any(check.missed for check in result.checks)


def test_a_segment_that_the_whole_hides_is_flagged_and_can_be_gated():
    frame = docket(400)
    frame.loc[(frame.court == "Western") & (frame.true_chance > 0.12), "true_chance"] -= 0.12
    keys = {"stated": "true_chance", "data": {"segments": ["court", "claim"]}}
    result = judged(docket_spec(**keys), frame)
    assert result.verdict == "pass"
    assert [each.value for each in result.segments if each.flagged and "/" not in each.column] == ["Western"]
    gated = judged(docket_spec(**keys, gate={"each_segment": True}), frame)
    assert gated.verdict == "fail"
    assert gated.reasons[0].startswith("For court = Western")


def test_a_right_model_has_a_flag_among_50_segments_at_most_one_time_in_20():
    random = np.random.default_rng(0)
    runs = (drawn(random, 3000).assign(**{"segment.court": random.integers(0, 50, 3000)}) for _ in range(60))
    assert sum(any(each.flagged for each in by_segment(EVENT, scored)) for scored in runs) <= 3


def test_a_misspelt_event_is_refused():
    with pytest.raises(InputError, match="Did you mean 'Settled'"):
        judged(docket_spec(event=["Setled"]), docket(20))


def test_closed_cases_without_an_outcome_are_a_finding():
    frame = docket(20)
    frame.loc[:9, "disposition"] = None
    findings = build_cases(load_spec(docket_spec()), frame).findings
    assert [(each.check, each.rows) for each in findings] == [("closed_without_outcome", 10)]


def test_a_filter_that_leaves_no_open_case_is_a_finding():
    keys = docket_spec(targets={"time": {"kind": "duration", "where": "disposition.notna()"}})
    assert [each.check for each in build_cases(load_spec(keys), docket(20)).findings] == ["where_drops_open_cases"]


def test_a_choice_that_states_the_true_rates_for_every_case_has_no_skill():
    target = {"kind": "choice", "outcome": "y", "horizon": "0 days", "stated": {"a": "a", "b": "b", "c": "c"}}
    for seed in range(5):
        outcomes = np.random.default_rng(seed).choice(["a", "b", "c"], 3000, p=[0.5, 0.3, 0.2])
        frame = pd.DataFrame(
            {"day": ["2020-01-01"] * 500 + ["2020-07-01"] * 2500, "y": outcomes, "a": 0.5, "b": 0.3, "c": 0.2}
        )
        assert judged(LOG | {"targets": {"t": target}}, frame).verdict != "pass"


def test_an_auc_exactly_at_the_threshold_meets_it():
    outcome = np.r_[np.arange(1000) < 300, np.arange(1000) < 700] * 1.0
    assert (
        verdict_of(checks_of(pd.DataFrame({"probability": np.repeat([0.3, 0.7], 1000), "outcome": outcome}))) == "pass"
    )


def test_without_ids_cases_that_differ_only_in_passages_keep_theirs_in_any_order():
    frame = pd.DataFrame({"day": "2020-07-01", "y": [0, 1, 1], "text": [["a b"], ["c"], ["d", "e"]]})
    spec = load_spec(
        LOG
        | {
            "targets": {
                "t": {"kind": "event", "outcome": "y", "horizon": "0 days", "model": "evidence", "passages": "text"}
            }
        }
    )
    assert build_cases(spec, frame).ids.tolist() == build_cases(spec, frame[::-1]).ids.tolist()[::-1]


def test_a_gate_looser_than_the_default_is_named_and_a_stricter_one_is_not():
    gate = {"max_ece": 0.5, "min_auc": 0.8, "min_cases": 20}
    frame = drawn(np.random.default_rng(0), 500).set_axis(["p", "y"], axis=1).assign(day="2020-06-04")
    result = judged(LOG | {"targets": {"t": STATED | {"gate": gate}}}, frame)
    assert result.loosened == ("max_ece = 0.5 (by default 0.05)", "min_cases = 20 (by default 100)")


def test_digits_listed_in_categories_are_fitted_as_labels_and_make_another_model():
    random = np.random.default_rng(0)
    code = random.integers(0, 10, 3000)
    frame = pd.DataFrame({"code": code, "y": random.random(3000) < np.where(code % 2, 0.8, 0.2)})
    frame["day"] = np.repeat(["2020-06-01", "2020-06-04"], 1500)
    target = {"kind": "event", "outcome": "y", "horizon": "0 days", "model": "logistic"}
    numbers, labels = (
        LOG | {"data": {"opened": "day", "features": ["code"], "categories": listed}, "targets": {"t": target}}
        for listed in ([], ["Code"])
    )
    assert judged(numbers, frame).metrics["auc"].value < 0.6 < 0.77 < judged(labels, frame).metrics["auc"].value
    assert recipe_of(load_spec(numbers), "t") != recipe_of(load_spec(labels), "t")
