import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import accuracy_score, brier_score_loss, log_loss

from tests.decisions.tickets import CHOICE, CUT, STATED, TEAMS, run, tickets
from timecut.errors import InputError
from timecut.kinds import kind_of
from timecut.metrics import ece
from timecut.models.answers import choice_columns
from timecut.models.choice import BaseRates, fit_choice_curve
from timecut.spec import Target


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TIMECUT_HOME", str(tmp_path))


def kind(**keys):
    return kind_of(Target(**{**CHOICE, **keys}))


def scored(rows, outcomes, options=TEAMS):
    return choice_columns(np.array(rows, float).reshape(-1, len(options)), options).assign(
        outcome=pd.Categorical(outcomes)
    )


def test_figures_match_scikit_learn_and_a_calibrated_model_passes():
    frame = tickets()
    judged, later = run(frame, {**CHOICE, "stated": STATED}), frame[frame.opened >= CUT]
    stated = later[[STATED[team] for team in sorted(TEAMS)]]
    assert judged["accuracy"] == accuracy_score(later.team, stated.idxmax(axis=1).str[2:])
    assert judged["brier"] == pytest.approx(brier_score_loss(later.team, stated))
    assert judged["log_loss"] == pytest.approx(log_loss(later.team, stated))
    assert judged["brier.sales"] == pytest.approx(brier_score_loss(later.team == "sales", later.p_sales))
    assert judged.result.verdict == "pass"


def test_an_overconfident_model_fails():
    result = run(tickets(boldness=3, strength=1), {**CHOICE, "stated": STATED}).result
    assert result.verdict == "fail"
    assert "top-label ECE" in result.reasons[0]


def test_the_base_rates_are_calibrated_and_still_do_not_pass():
    frame = tickets()
    rates = frame[frame.opened < CUT].team.value_counts(normalize=True)
    result = run(frame.assign(**{STATED[team]: rates[team] for team in TEAMS}), {**CHOICE, "stated": STATED}).result
    assert result.verdict == "fail"
    assert [check.name for check in result.checks if not check.met] == ["brier"]


def test_a_built_in_model_nears_the_best_one_and_knows_nothing_after_the_cut():
    frame = tickets(4000)
    fitted, best = run(frame, CHOICE), run(frame, {**CHOICE, "stated": STATED})
    assert fitted.result.verdict == "pass"
    assert fitted["brier"] < best["brier"] + 0.01
    rewritten = run(frame.assign(team=frame.team.where(frame.opened < CUT, "legal")), CHOICE)
    assert rewritten.holdout.filter(like="probability").equals(fitted.holdout.filter(like="probability"))
    assert (rewritten["outside_options"], rewritten["accuracy"], rewritten.result.verdict) == (1, 0, "fail")


def test_a_scikit_learn_estimator_gives_a_choice():
    judged = run(tickets(2000), {**CHOICE, "model": "sklearn.naive_bayes.GaussianNB", "options": ["legal", *TEAMS]})
    assert judged["accuracy"] > 0.85
    assert not judged.holdout["probability.legal"].any()


@pytest.mark.parametrize("levels", [(2, 9, 10), (2.0, 9.0, 10.0)])
def test_numeric_levels_go_in_numeric_order(levels):
    frame = tickets(2000)
    frame["team"] = frame.team.map(dict(zip(TEAMS, levels, strict=True)))
    for keys in ({"model": "logistic"}, {"options": [2, 9, 10], "model": "logistic"}):
        judged = run(frame, {**CHOICE, "kind": "score", **keys})
        assert [*judged.holdout.filter(like="probability.")] == ["probability.2", "probability.9", "probability.10"]
        assert 0 < judged["rps"] < judged.result.baseline["rps"].value


@pytest.mark.parametrize("options", [(0.5, 1.0, 1.5), ("a", "re\u0301gle\u0301", "c")])
def test_an_option_is_its_outcome_though_reading_respells_that(options):
    frame = tickets(400)
    frame["team"] = frame.team.map(dict(zip(TEAMS, options, strict=True)))
    stated = dict(zip(map(str, options), STATED.values(), strict=True))
    assert run(frame, {**CHOICE, "stated": stated})["outside_options"] == 0


def test_a_case_that_outlives_the_horizon_is_not_scored():
    frame = tickets(2000)
    frame["closed"] = frame.opened + pd.to_timedelta(frame.id % 2 * 60, "D")
    result = run(frame, {**CHOICE, "stated": STATED, "horizon": "30 days"}, closed="closed", complete=True).result
    assert (result.counts.not_closed, result.counts.scored) == (500, 499)
    assert "if it closes within 30 days" in result.question


def test_a_row_that_is_no_distribution_is_set_aside_and_an_empty_one_is_missing():
    frame = tickets(2000)
    frame.loc[1500, [*STATED.values()]] = 0.5
    frame.loc[1501, [*STATED.values()]] = np.nan
    frame.loc[1502, [*STATED.values()]] = [1, np.nan, np.nan]
    judged = run(frame, {**CHOICE, "stated": STATED})
    assert (judged.cohort.cases.rejected_rows, judged.result.counts.missing) == (1, 1)


def test_buckets_open_at_their_edges():
    tops = [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0]
    frame = scored([[top, (1 - top) / 2, (1 - top) / 2] for top in tops], ["billing"] * 7 + ["sales"])
    rows = next(each for each in kind().exhibits(frame) if each.key == "buckets").rows
    assert [row[1] for row in rows] == [1, 1, 1, 1, 1, 1, 2]
    assert (rows[-1][0], rows[-1][2], rows[-1][3].value) == ("95% to 100%", 0.975, 0.5)


def test_doubts_are_told_apart():
    frame = scored([[0.47, 0.06, 0.47], [0.34, 0.33, 0.33], [0.35, 0.35, 0.3], [0.9, 0.05, 0.05]], ["sales"] * 4)
    metrics = kind(kind="score").metrics(frame)
    assert [metrics[name].value for name in ("contested", "diffuse", "two_peaks")] == [0.25, 0.5, 0.25]


@pytest.mark.parametrize("cases", [0, 1])
def test_too_few_cases_give_reasons_and_no_pass(cases):
    frame, choice = scored([[0.5, 0.3, 0.2]] * cases, ["sales"] * cases), kind(kind="score")
    assert not all(check.met for check in choice.checks(frame, choice.metrics(frame)))
    assert len(choice.exhibits(frame)) == 5 * cases


@pytest.mark.parametrize("method", [None, "temperature", "platt", "isotonic"])
def test_recalibration_mends_overconfidence_on_later_cases(method):
    judged = run(tickets(boldness=3, strength=1), {**CHOICE, "stated": STATED})
    later = judged.recalibrated(method, "2022-01-01")
    assert kind().metrics(later)["ece"].value < 0.04 < 0.1 < judged["ece"]
    assert later.filter(like="probability.").sum(axis=1).to_numpy() == pytest.approx(1)
    if method in ("temperature", "isotonic"):
        assert later.choice.tolist() == judged.holdout.choice[-len(later) :].tolist()


def test_a_probability_rounded_to_zero_does_not_decide_the_temperature():
    rng = np.random.default_rng(0)
    true = rng.dirichlet(np.ones(3), 5000)
    truth, bold = (rng.random((5000, 1)) > true.cumsum(axis=1)).sum(axis=1), softmax(3 * np.log(true), axis=1)
    mended = fit_choice_curve("temperature", truth, bold.round(2))(bold.round(2))
    assert ece(mended.argmax(axis=1) == truth, mended.max(axis=1)).value < 0.04


def test_a_base_rate_correction_follows_a_new_mix_of_options():
    frame = tickets(12_000, strength=1)
    judged = run(frame[(frame.team != "billing") | (frame.id % 4 == 0)], {**CHOICE, "stated": STATED})
    curve = judged.cohort.kind.recalibrate(judged.frozen.model, judged.cohort.training(), "base_rate").model.curve
    assert curve.shifts[0] - curve.shifts[1] == pytest.approx(np.log(1 / 4), abs=0.2)


def test_a_worse_challenger_shows_in_the_paired_differences():
    good, bad = (run(tickets(boldness=each, strength=1), {**CHOICE, "stated": STATED}).holdout for each in (1, 3))
    differences = kind(kind="score").differences(bad, good)
    assert min(differences["brier"].low, differences["rps"].low) > 0 == differences["accuracy"].value


def test_a_users_model_is_matched_to_the_options_by_name():
    adopted = kind(options=TEAMS).adopt(pd.DataFrame({"Sales": [0.7], "billing": [0.3]}))
    assert adopted.iloc[0].tolist() == ["sales", 0.7, 0.3, 0.7, 0]
    for answer in ({"label": ["sales"]}, {"0": [0.5], "1": [0.5]}, {"sales": [0.9], "billing": [0.9]}):
        with pytest.raises(InputError):
            kind(options=TEAMS).adopt(pd.DataFrame(answer))


def test_classes_that_are_numbered_stand_for_the_listed_options_and_need_that_list():
    assert kind(options=TEAMS).adopt(pd.DataFrame([[0.2, 0.7, 0.1]])).choice.tolist() == ["sales"]
    cohort = run(tickets(400), {**CHOICE, "stated": STATED}).cohort
    with pytest.raises(InputError, match="classes are 0, 1, 2, and the values of team are billing, other, sales"):
        kind().check_model(BaseRates(("0", "1", "2"), np.ones(3) / 3), cohort.training())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"stated": "p_sales"}, "a column for each option"),
        ({"stated": STATED, "options": ["billing", "sales"]}, "one column for each of the options"),
        ({"options": ["a", "A"]}, "listed twice"),
        ({"options": ["a"]}, "from 2 to 255 options"),
        ({"options": ["billings", "sales", "other"]}, "Did you mean 'billing'"),
        ({"stated": [*STATED.values()]}, "Name each option as the outcome spells it"),
        ({"model": "boost"}, "Did you mean 'boosting'"),
        ({"model": "logistic", "params": {"C": 0.1}}, "takes no params"),
        ({"kind": "score"}, "their order is unknown"),
    ],
)
def test_keys_that_do_not_fit_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        run(tickets(400), {**CHOICE, **keys})
