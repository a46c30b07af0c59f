from dataclasses import replace

from tests.decisions.tickets import CHOICE, STATED, run, tickets
from timecut.comparing import Rival, compare
from timecut.decisions.cascade import Second
from timecut.definitions import define_target
from timecut.spec import Data


def test_a_champion_that_no_longer_runs_is_compared_on_its_first_predictions(tmp_path, monkeypatch):
    monkeypatch.setenv("TIMECUT_HOME", str(tmp_path))
    judged = run(tickets(1000), {**CHOICE, "stated": STATED, "costs": {"error": 9, "value": 1}})
    cohort, model = judged.cohort, judged.frozen.model
    definition = define_target(cohort.kind.target, Data(opened="opened"))
    broken = replace(model, second=Second((), "retired.models:ask"), second_rule=model.rule)
    champion = Rival("1", definition, cohort.cut, broken, tuple(STATED.values()), judged.holdout[:200])
    assert compare(cohort, judged.holdout, definition, champion).differences["brier"].n == 200
