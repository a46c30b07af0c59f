import traceback

import numpy as np
import pandas as pd
import pytest

from tests.decisions import tickets as simulated
from tests.decisions.tickets import CHOICE, CUT, EVENT, STATED, TEAMS, run, tickets
from timecut.errors import InputError
from timecut.kinds import Choice, Deciding, Event, Kind, Probabilistic
from timecut.models.choice import StatedChoice

TRIAGE = {"triage": {"accuracy_floor": 0.95}}
BETTER = {team: f"q_{team}" for team in TEAMS}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TIMECUT_HOME", str(tmp_path))


@pytest.fixture(scope="module")
def triaged():
    return run(tickets(), {**CHOICE, "stated": STATED, **TRIAGE})


def test_figures_are_those_of_the_routed_cases(triaged):
    cases = triaged.holdout
    alone, wrong = cases.route == "automatic", cases.decision.astype(str) != cases.outcome.astype(str)
    assert triaged["auto_share"] == alone.mean() > 0.5
    assert triaged["auto_accuracy"] == (~wrong[alone]).mean() >= 0.95
    assert triaged["errors_escaped"] == (alone & wrong).mean()
    assert triaged["errors_caught"] == (~alone[wrong]).mean()
    assert (cases.route == "below_floor").equals(~alone & (cases.probability < 0.6))
    assert triaged["set_coverage.other"] == cases.set[cases.outcome == "other"].str.contains("other").mean() > 0.9
    assert [row[1] for row in triaged.exhibit("routes").rows] == cases.route.value_counts(sort=False).tolist()
    assert triaged.result.verdict == "pass"


def test_a_class_too_rare_to_certify_is_never_automatic():
    judged = run(tickets(3000, strength=5, rates=(0.6, 0.38, 0.02)), {**CHOICE, "stated": STATED, **TRIAGE})
    assert set(judged.holdout.decision[judged.holdout.route == "automatic"]) == {"billing", "sales"}
    assert any(note.startswith("other: not automatable yet") and "take 80 or" in note for note in judged.result.notes)


def test_a_weak_model_is_not_automatable_yet():
    judged = run(tickets(2000, strength=0.3), {**EVENT, "stated": "p_billing", **TRIAGE})
    assert (judged["auto_share"], judged["auto_accuracy"]) == (0, None)
    assert "Not automatable yet" in judged.result.sentence


def test_a_floor_broken_for_one_class_fails_the_gate_though_the_whole_keeps_it():
    frame = tickets()
    frame.loc[(frame.opened >= CUT) & (frame.p_other > 0.9) & (frame.id % 4 == 0), "team"] = "sales"
    judged = run(
        frame, {**CHOICE, "stated": STATED, "triage": {"accuracy_floor": 0.9}, "costs": {"error": 9, "value": 1}}
    )
    assert judged["auto_accuracy"] > 0.9
    assert [check.name for check in judged.result.checks if check.standing == "missed"] == ["floor.other"]
    assert "Not automatable yet" in judged.result.sentence


def test_a_floor_that_few_cases_tested_is_no_pass():
    judged = run(tickets(strength=1), {**EVENT, "stated": "p_billing", "costs": {"error": 80, "value": 1}})
    assert 0 < (judged.holdout.route == "automatic").sum() < 100
    assert judged.result.verdict == "insufficient"
    assert "Not automatable yet" in judged.result.sentence


def test_thresholds_are_certified_on_cases_that_the_model_never_saw():
    # A tree that learns its cases by heart would look perfect on them.
    judged = run(tickets(strength=0.5), {**EVENT, "model": "sklearn.tree.DecisionTreeClassifier", **TRIAGE})
    assert judged["auto_share"] == 0
    assert sum(row[1] for row in judged.exhibit("thresholds").rows) == int(judged.result.counts.trained * 0.3)


def test_routes_do_not_depend_on_anything_after_the_cut():
    frame, target = tickets(), {**CHOICE, "model": "logistic", **TRIAGE}
    rewritten = frame.assign(team=frame.team.where(frame.opened < CUT, "sales"))
    first, second = (run(each, target).holdout[["route", "decision", "set"]] for each in (frame, rewritten))
    assert first.equals(second)
    assert first.route.nunique() == 3


def test_a_users_model_is_certified_on_the_cases_given(triaged):
    kind, training = triaged.cohort.kind, triaged.cohort.training()
    for unseen, routes in ((training, 3), (training.take(np.arange(0)), 2)):
        assert triaged.cohort.predicted(kind.complete(StatedChoice(STATED), unseen).model).route.nunique() == routes


def test_by_sets_one_label_proceeds():
    cases = run(tickets(), {**CHOICE, "stated": STATED, "triage": {"accuracy_floor": 0.9, "method": "sets"}}).holdout
    assert (cases.route == "automatic").equals(cases.set.astype(str) == '["' + cases.decision.astype(str) + '"]')
    assert 0.5 < (cases.route == "automatic").mean() < 1


def test_each_route_has_its_cost():
    judged = run(tickets(), {**EVENT, "stated": "p_billing", "costs": {"error": {"yes": 20, "no": 100}, "review": 2}})
    p, y = judged.holdout.probability, judged.holdout.outcome
    errors, reviews = 20 * ((p >= 0.9) & (y == 0)).sum() + 100 * ((p <= 0.02) & (y == 1)).sum(), p.between(0.02, 0.9)
    automatic, *others = (row[-1] for row in judged.exhibit("routes").rows)
    assert (automatic, sum(others)) == (errors, 2 * reviews.sum())
    assert judged["cost"] == pytest.approx((errors + 2 * reviews.sum()) / len(p))


def test_a_cascade_asks_the_second_model_only_what_the_first_passes_on():
    keys, costs = {**CHOICE, "stated": STATED, **TRIAGE}, {"first_cost": 1, "second_cost": 10}
    call = {"call": "tests.decisions.tickets:expert", "inputs": [*BETTER.values()]}
    called, stated = (run(tickets(), {**keys, "cascade": {**second, **costs}}) for second in (call, {"stated": BETTER}))
    assert called.holdout.equals(stated.holdout)
    assert simulated.ASKED[-1] == (called.holdout.decided_by == "second").sum() < 0.4 * len(called.holdout)
    assert called["cascade_cost"] == pytest.approx(1 + 10 * called["second_share"])
    assert min(called["first_accuracy"], called["second_accuracy"], called["auto_accuracy"]) >= 0.95
    assert called["cascade_accuracy"] > called["accuracy"] + 0.04
    assert called["auto_share"] > called["first_share"] + 0.1


def test_a_case_that_the_second_model_leaves_empty_goes_to_a_person():
    frame = tickets()
    frame.loc[frame.id % 2 == 0, "q_billing"] = np.nan
    cases = run(frame, {**EVENT, "stated": "p_billing", **TRIAGE, "cascade": {"stated": "q_billing"}}).holdout
    unanswered = cases[cases.decided_by == "unanswered"]
    assert set(unanswered.id % 2) == {0}
    assert set(unanswered.route) == {"review", "below_floor"}


def test_a_case_with_no_prediction_is_never_automatic():
    frame = tickets()
    frame.loc[frame.id % 50 == 0, "p_billing"] = np.nan
    cases = run(frame, {**EVENT, "stated": "p_billing", **TRIAGE}).holdout.query("status == 'missing'")
    assert set(cases.route) == {"below_floor"}
    assert cases.decision.isna().all()


@pytest.mark.parametrize("target", [{**EVENT, "stated": "p_billing"}, {**CHOICE, "stated": STATED}])
@pytest.mark.parametrize("keys", [{"triage": {"accuracy_floor": 0.9}}, {"costs": {"error": 9, "value": 1}}])
def test_routes_keep_their_floor_after_recalibration(target, keys):
    judged = run(tickets(24_000, boldness=4, strength=1.5), {**target, **keys})
    metrics = judged.cohort.kind.metrics(judged.recalibrated("platt", "2022-05-01"))
    assert metrics["ece"].value < 0.03
    assert metrics["auto_accuracy"].value >= 0.9
    assert metrics["auto_share"].value > 0.1


def test_a_recalibrated_cascade_is_routed_by_its_new_probabilities():
    keys = {"stated": STATED, "costs": {"error": 19, "value": 1}, "cascade": {"stated": BETTER}}
    judged = run(tickets(boldness=4, strength=1.5), {**CHOICE, **keys})
    after = judged.cohort.kind.metrics(judged.recalibrated(None, "2022-01-01"))
    assert judged["first_accuracy"] < 0.9 < 0.95 < after["first_accuracy"].value


def test_the_key_in_a_second_models_error_is_hidden():
    with pytest.raises(InputError, match="raised OSError") as caught:
        run(tickets(400), {**CHOICE, "stated": STATED, **TRIAGE, "cascade": {"call": "tests.decisions.tickets:down"}})
    assert "s3cret" not in "".join(traceback.format_exception(caught.value, limit=0))


def test_the_claims_are_each_options_errors_among_automatic_cases(triaged):
    claims = [claim for claim in triaged.cohort.kind.claims(triaged.holdout) if claim.signal == "triage"]
    errors = [np.average(claim.happened, weights=claim.weight) for claim in claims[:2]]
    assert errors == pytest.approx([1 - triaged[f"auto_accuracy.{team}"] for team in TEAMS[:2]])
    assert all(claim.only_excess and claim.stated[0] == pytest.approx(0.05) for claim in claims)


def test_a_new_case_is_shown_the_record_of_its_route(triaged):
    new = triaged.frozen.model.predict(pd.DataFrame({"p_billing": [0.99], "p_sales": [0.01], "p_other": [0.0]}))
    evidence = triaged.cohort.kind.evidence(new, triaged.holdout)
    assert evidence.evidence_route_accuracy.tolist() == [triaged["auto_accuracy.billing"]]


def test_a_stub_decides_nothing_alone():
    judged = run(tickets(60), {**CHOICE, "costs": {"error": 1, "value": 5}})
    assert (judged.result.stub, judged["auto_share"]) == (True, 0)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cascade": {"stated": BETTER}}, "cascade needs triage or costs"),
        ({"costs": {"error": 5}}, "give value"),
        ({"costs": {"error": {"billing": 5}, "value": 1}}, "one for each of billing, sales, other"),
        ({**TRIAGE, "cascade": {"stated": "q_sales"}}, "a table of option = column"),
        ({**TRIAGE, "cascade": {"call": "tests.decisions.tickets:absent"}}, "cannot be imported"),
        ({**TRIAGE, "cascade": {"call": "tests.decisions.tickets:labels_only"}}, "must return a row for each"),
        ({**TRIAGE, "cascade": {"call": "tests.decisions.tickets:expert"}}, "raised KeyError"),
        ({**TRIAGE, "kind": "amount"}, "need probabilities"),
        ({"triage": {"accuracy_floor": 95}}, "less than 1"),
    ],
)
def test_keys_that_do_not_fit_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        run(tickets(400), {**CHOICE, "stated": STATED, **keys})


def test_routes_hide_nothing_that_the_kind_within_answers():
    own = {name for kind in (Probabilistic, Event, Choice) for name in vars(kind) if name in vars(Kind)}
    assert {name for name in own if name not in vars(Deciding)} == set()
