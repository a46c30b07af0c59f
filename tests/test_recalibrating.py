import numpy as np
import pytest

from tests.decisions.tickets import CHOICE, STATED, run, tickets
from timecut.metrics import auc
from timecut.models.recalibration import fit_curve
from timecut.recalibrating import Origin, choose_cut


@pytest.mark.parametrize("method", ["temperature", "platt"])
def test_a_stated_certainty_is_mended_like_any_other_probability(method):
    rng = np.random.default_rng(0)
    stated = rng.choice([0, 0.05, 0.2, 0.5, 0.8, 0.95, 1], 20_000)
    curve = fit_curve(method, 1.0 * (rng.random(len(stated)) < 0.15 + 0.7 * stated), stated)
    assert curve(np.array([0.0, 1.0])) == pytest.approx([0.15, 0.85], abs=0.06)
    assert auc([0, 1], curve(np.array([1e-5, 1e-4]))).value == 1


def test_a_choice_that_is_seldom_wrong_need_not_wait_for_errors(tmp_path, monkeypatch):
    monkeypatch.setenv("TIMECUT_HOME", str(tmp_path))
    judged = run(tickets(2000, strength=4), {**CHOICE, "stated": STATED})
    assert judged["accuracy"] > 0.99
    assert choose_cut(judged.cohort, Origin(judged.frozen.model, None, "", None), None, None).year in (2020, 2021)
