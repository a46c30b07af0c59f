import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from benchmarks.evidence import dempster_shafer
from tests.decisions.tickets import CUT, EVENT, run, tickets, with_texts
from timecut.errors import InputError
from timecut.models import evidence
from timecut.models.evidence import combine

TARGET = {**EVENT, "model": "evidence", "passages": "facts"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TIMECUT_HOME", str(tmp_path))


def with_scores(reader_rate, cases=6000):
    """Independent passages, each scored exactly by a reader that expects events at `reader_rate`."""
    frame, rng = tickets(cases, rates=(0.2, 0.4, 0.4)), np.random.default_rng(0)
    signals = (rng.normal(0.3 if team == "billing" else -0.3, size=rng.integers(1, 20)) for team in frame.team)
    return frame.assign(facts=[expit(logit(reader_rate) + 0.6 * each).tolist() for each in signals])


@pytest.mark.parametrize(
    ("rule", "wanted"),
    [
        ("mean", 0.65),
        ("maximum", 0.8),
        ("odds", 16 / 17),
        ("damped", expit(np.log(1 / 4) + np.log(64) / (1 + 0.15 * np.log(3)))),
        ("mean_odds", 2 / 3),
    ],
)
def test_each_rule_follows_its_formula_and_no_passage_gives_the_base_rate(rule, wanted):
    assert expit(combine(rule, np.array([0.8, 0.5]), np.array([0, 2, 0]), 0.2, 0.2)) == pytest.approx(
        [0.2, wanted, 0.2]
    )


def test_scores_of_zero_and_one_cancel():
    assert combine("odds", np.array([0.0, 1.0]), np.array([2]), 0.5, 0.5) == pytest.approx([0], abs=1e-6)


def test_dempster_shafer_follows_dempsters_rule_and_saturates():
    # Masses on yes, no and either: (.6, .15, .25) and (.3, .45, .25).
    yes, either, conflict = 0.6 * 0.3 + 0.6 * 0.25 + 0.25 * 0.3, 0.25**2, 0.6 * 0.45 + 0.15 * 0.3
    assert dempster_shafer(np.array([0.8, 0.4]), np.array([2])) == pytest.approx([(yes + either / 2) / (1 - conflict)])
    assert dempster_shafer(np.full(600, 0.55), np.array([600])) == pytest.approx([1])


@pytest.mark.parametrize("params", [{}, {"combine": "odds"}, {"reader": "document", "half_life": "1 year"}])
def test_the_built_in_reader_learns_from_texts_and_is_calibrated(params):
    judged = run(with_texts(), {**TARGET, "params": params}, features=[])
    assert judged["auc"] > 0.75
    assert judged.result.metrics["calibration_slope"].low < 1 < judged.result.metrics["calibration_slope"].high


def test_the_model_knows_nothing_after_the_cut_and_reads_in_pieces(monkeypatch):
    frame = with_texts(1000)
    first = run(frame, TARGET, features=[]).holdout.probability
    frame.loc[frame.opened >= CUT, "team"] = "billing"
    frame["facts"] = [*frame.facts[:-1].map(json.dumps), "words never seen before"]
    monkeypatch.setattr(evidence, "BYTES_AT_ONCE", 5000)
    assert run(frame, TARGET, features=[]).holdout.probability[:-1].equals(first[:-1])


def test_a_reader_with_another_base_rate_is_detected_and_corrected():
    target = {**TARGET, "params": {"combine": "odds"}}
    matched, balanced = (run(with_scores(rate), target, features=[]) for rate in (0.2, 0.5))
    assert balanced.frozen.model.reader_base_rate == pytest.approx(0.5, abs=0.01)
    assert balanced.frozen.model.slope == pytest.approx(1, abs=0.1)
    assert balanced["brier"] == pytest.approx(matched["brier"])
    assert [any("base rate" in note for note in each.result.notes) for each in (matched, balanced)] == [False, True]
    assert balanced.result.verdict == "pass"


def test_a_score_outside_0_to_1_is_set_aside_and_an_empty_case_gets_the_base_rate():
    frame = with_scores(0.2, 1000)
    frame["facts"] = [*frame.facts[:-3], [0.5, 7], [None], None]
    judged = run(frame, TARGET, features=[])
    assert judged.cohort.cases.rejected_rows == 1
    assert judged.holdout.probability[-2:].tolist() == [judged.cohort.training().y.mean()] * 2


def test_scores_that_point_the_wrong_way_give_the_base_rate():
    frame = with_scores(0.5, 1000)
    frame["facts"] = [[1 - score for score in scores] for scores in frame.facts]
    assert run(frame, TARGET, features=[])["auc"] == 0.5


def test_too_few_cases_give_a_stub():
    assert run(with_texts(100), TARGET, features=[]).result.stub


def test_a_reader_of_texts_refuses_scores():
    model = run(with_texts(600), TARGET, features=[]).frozen.model
    with pytest.raises(InputError, match="must hold lists of texts"):
        model.predict(pd.DataFrame({"facts": [[0.5]]}))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"params": {"combine": "dempster_shafer"}}, "not offered"),
        ({"params": {"combin": "mean"}}, "Did you mean 'combine'"),
        ({"params": {"reader": "document", "combine": "odds"}}, "nothing to combine"),
        ({"passages": None}, "go together"),
        ({"model": "logistic"}, "go together"),
    ],
)
def test_keys_that_do_not_fit_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        run(with_texts(100), {**TARGET, **keys}, features=[])
