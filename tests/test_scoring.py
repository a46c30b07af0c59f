import json

import numpy as np
import pandas as pd
import pytest

import timecut
from tests.decisions.tickets import STATED, TEAMS, tickets
from tests.support import command
from timecut.errors import InputError

LINE = {
    "urgent": {"type": "noul", "noul": 0.91},
    "route": {
        "type": "choice",
        "choice": "billing",
        "confidence": 0.7,
        "probabilities": {"billing": 0.8, "sales": 0.15, "other": 0.05},
    },
    "tone": {"type": "score", "score": 1.7, "confidence": 0.7, "probabilities": {"2": 0.8, "0": 0.1, "1": 0.1}},
}
TRUTH = {"truth": {"urgent": True, "route": "billing", "tone": 1}}


@pytest.fixture
def log(tmp_path):
    def written(*lines):
        path = tmp_path / "answers.jsonl"
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return path

    return written


def answer(kind="choice", **probabilities):
    return {"type": kind, "probabilities": probabilities}


def values(result, *names):
    return [result.metrics[name].value for name in names]


def test_the_four_option_answers_give_the_published_figures(real_data):
    scores = timecut.score(real_data / "mmlu_llama13b.csv", [*"ABCD"], "answer", by="subject")
    assert values(scores, "accuracy", "ece") == pytest.approx([0.420998, 0.043190], abs=5e-7)
    assert len(scores.segments) == 16


def test_each_question_is_judged_by_itself_on_its_whole_distribution(log):
    scores = timecut.score(log(LINE | TRUTH, LINE | TRUTH), outcome="truth")
    urgent, route, tone = scores.questions.values()
    assert scores.metrics == {}
    assert values(urgent, "brier") == pytest.approx([0.09**2])
    assert values(route, "accuracy", "ece", "brier") == pytest.approx([1, 0.2, 0.2**2 + 0.15**2 + 0.05**2])
    assert values(tone, "accuracy", "rps") == pytest.approx([0, (0.1**2 + 0.8**2) / 2])


def test_a_true_answer_may_stand_in_its_answer_or_in_a_plain_column(log):
    inside = log({"route": LINE["route"] | {"label": "sales"}, "urgent": LINE["urgent"]})
    questions = timecut.score(inside, outcome="label").questions
    assert (values(questions["route"], "accuracy"), questions["urgent"].counts.pending) == ([0], 1)
    assert values(timecut.score(log(LINE | {"team": "Billing"}), "route", "team"), "accuracy") == [1]


@pytest.mark.parametrize("copies", [1, 600])
def test_questions_with_different_options_are_never_pooled(log, copies):
    two = {"route": answer(billing=0.9, sales=0.1), "truth": {"route": "billing"}}
    three = {"route": answer(billing=0.5, sales=0.4, other=0.1), "truth": {"route": "sales"}}
    questions = timecut.score(log(*[two, three, three, {"id": 1}] * copies), outcome="truth").questions
    assert {name: (each.counts.scored, *values(each, "accuracy")) for name, each in questions.items()} == {
        "route (billing, sales, other)": (2 * copies, 0),
        "route (billing, sales)": (copies, 1),
    }


def test_doubts_are_counted_without_true_answers(log):
    rows = [(0.47, 0.06, 0.47), (0.34, 0.33, 0.33), (0.35, 0.35, 0.3), (0.9, 0.05, 0.05)]
    scores = timecut.score(log(*({"tone": answer("score", **dict(zip("012", row, strict=True)))} for row in rows)))
    assert values(scores, "contested", "diffuse", "two_peaks", "accuracy") == [0.25, 0.5, 0.25, None]
    assert scores.counts.pending == 4


def test_an_impossible_answer_is_set_aside_for_its_own_question_alone(log):
    bad = LINE | TRUTH | {"urgent": {"type": "noul", "noul": 1.7}}
    scores = timecut.score(log(*[LINE | TRUTH] * 199, bad), outcome="truth")
    assert (scores.rejected_rows, [each.counts.scored for each in scores.questions.values()]) == (1, [199, 200, 200])


def test_other_keys_of_a_line_pick_and_part_its_answers(log):
    path = log(*(LINE | TRUTH | {"model": name, "day": day} for name in "aab" for day in (1, 2)))
    scores = timecut.score(path, "route", "truth", by="model", where="day == 2")
    assert {each.value: each.cases for each in scores.segments} == {"a": 2, "b": 1}


@pytest.mark.parametrize(
    ("stated", "outcome", "message"),
    [
        ("route.confidence", "truth.route", "not a probability"),
        (["route", "tones"], "truth", "Did you mean 'tone'"),
        ((), "gold", "no question has a true answer under 'gold'"),
    ],
)
def test_what_a_log_cannot_give_is_refused(log, stated, outcome, message):
    with pytest.raises(InputError, match=message):
        timecut.score(log(LINE | TRUTH), stated, outcome)


def test_options_are_the_columns_names_less_what_they_share():
    frame = tickets(500)
    named, bare = (timecut.score(frame, stated, "team", ordered=True) for stated in (STATED, [*STATED.values()]))
    assert bare.metrics == named.metrics
    assert all(f"ece.{team}" in bare.metrics for team in TEAMS)
    assert bare.metrics["rps"].value > 0


def test_triage_on_a_log_is_tested_on_rows_that_did_not_certify_it():
    frame = tickets(4000)
    frame.loc[2000:, "team"] = "other"
    scores = timecut.score(frame, STATED, "team", triage={"accuracy_floor": 0.95})
    assert (scores.metrics["accuracy"].n, scores.metrics["auto_share"].n) == (4000, 2000)
    assert values(scores, "auto_accuracy.billing") == [0]
    assert "Not automatable yet" in scores.sentence


def test_costs_on_a_log_use_every_row():
    frame = pd.DataFrame({"p": [0.99, 0.96, 0.7, 0.55, 0.01], "y": [1, 0, 1, 0, 0]})
    scores = timecut.score(frame, "p", "y", costs={"error": 20, "value": 1})
    assert values(scores, "auto_share", "review_share", "below_floor_share", "cost") == [0.6, 0.2, 0.2, 18 / 5]


def test_late_outcomes_are_pending():
    scores = timecut.score(pd.DataFrame({"p": [0.2, 0.8, 0.9, 0.7], "y": [0, 1, np.nan, np.nan]}), "p", "y")
    assert (values(scores, "brier"), scores.counts.pending) == (pytest.approx([0.04]), 2)


def test_a_band_is_scored_but_has_no_routes():
    frame = pd.DataFrame({"low": [1, 1], "high": [3, 3], "y": [2, 4]})
    assert values(timecut.score(frame, ["low", "high"], "y", band=True), "coverage") == [0.5]
    with pytest.raises(InputError, match="need probabilities"):
        timecut.score(frame, ["low", "high"], "y", band=True, triage={"accuracy_floor": 0.9})


def test_the_command_takes_named_options_a_floor_and_costs(tmp_path):
    tickets(4000).to_csv(path := tmp_path / "log.csv", index=False)
    stated = [f"{team}={column}" for team, column in STATED.items()]
    routes = ["--accuracy-floor", 0.9, "--error-cost", "billing=20", "sales=5", "other=5", "--review-cost", 1]
    code, printed = command("score", path, "--stated", *stated, "--outcome", "team", *routes)
    keys = {"triage": {"accuracy_floor": 0.9}, "costs": {"error": {"billing": 20, "sales": 5, "other": 5}, "review": 1}}
    assert code == 0
    assert printed["metrics"]["cost"]["value"] == timecut.score(path, STATED, "team", **keys).metrics["cost"].value < 1


def test_a_rare_set_of_options_that_lacks_its_true_answer_is_a_wrong_answer(log):
    rare = {"route": answer(billing=0.9, sales=0.1), "truth": {"route": "other"}}
    questions = timecut.score(log(LINE | TRUTH, LINE | TRUTH, rare), "route", "truth").questions
    assert values(questions["route (billing, sales)"], "accuracy", "outside_options") == [0, 1]


@pytest.mark.parametrize(
    ("outcomes", "event"),
    [
        ([0, 1], "yes"),
        ([True, False], "0"),
        (["no", "yes"], 1),
        (["maybe", "yes"], "yes"),
        (["Grade 3", "Grade 4"], ["Grade 4", "Grade 5"]),
    ],
)
def test_the_event_is_found_however_the_file_spells_it(outcomes, event):
    frame = pd.DataFrame({"p": [0, 1 + 1e-7], "y": outcomes})
    assert values(timecut.score(frame, "p", "y", event=event), "brier") == [0]


def test_the_names_given_to_columns_are_never_ignored():
    frame = pd.DataFrame({"a": [0.1, 0.1], "b": [0.5, 0.5], "c": [0.9, 0.9], "y": [0.7, 1]})
    assert values(timecut.score(frame, {"low": "a", "high": "c", "middle": "b"}, "y", band=True), "coverage") == [0.5]
    with pytest.raises(InputError, match="Options need a column each"):
        timecut.score(frame.assign(y=["yes", "no"]), {"no": "a"}, "y")


@pytest.mark.parametrize(("report", "message"), [("log.csv", "would write over"), ("no/r.html", "cannot be written")])
def test_a_report_that_has_no_place_is_refused(tmp_path, report, message):
    (path := tmp_path / "log.csv").write_text("p,y\n0.5,1\n")
    with pytest.raises(InputError, match=message):
        timecut.score(path, "p", "y", report=tmp_path / report)
    assert path.read_text() == "p,y\n0.5,1\n"


def test_a_t_beside_y_and_n_is_another_code_and_no_yes():
    frame = pd.DataFrame({"p": [1, 0, 0], "y": ["Y", "N", "T"]})
    assert values(timecut.score(frame, "p", "y", event=["Y"]), "brier") == [0]
    with pytest.raises(timecut.InputError, match="'T' is not 0/1"):
        timecut.score(frame, "p", "y")
