import json
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import timecut
from tests.support import SETTLES, client, command, docket, docket_spec, write_spec

CASES = docket()
TARGETS = {
    "settles": SETTLES | {"stated": "true_chance"},
    "payout": {"kind": "amount", "outcome": "payout", "horizon": "12 months", "model": "overall"},
}


@pytest.fixture
def validated(project):
    CASES.to_csv("docket.csv", index=False)
    return timecut.validate(
        write_spec(project / "spec.toml", docket_spec(data={"path": "docket.csv"}, targets=TARGETS))
    )


def test_verify_recomputes_the_figures_and_knows_the_data(validated):
    for target in validated.targets.values():
        checked = timecut.verify(target.run_id, "docket.csv")
        assert (checked.metrics, checked.same_data, checked.exit_code) == (target.metrics, True, 0)
    CASES.assign(defendants=CASES.defendants + (CASES.index == 7)).to_csv("other.csv", index=False)
    code, answer = command("verify", target.run_id, "--data", "other.csv")
    assert (code, answer["same_data"]) == (2, False)
    assert command("verify", "f" * 32)[0] == 2


def test_verify_notices_a_changed_prediction_and_a_changed_metric(validated, project):
    settles, payout = validated.targets.values()
    stored = pd.read_parquet(settles.predictions)
    stored.assign(probability=stored.probability.mask(stored.index == 0, 0.5)).to_parquet(settles.predictions)
    assert "brier" in timecut.verify(settles.run_id).differing
    client(project).log_metric(payout.run_id, "coverage", 0.8)
    code, answer = command("verify", payout.run_id)
    assert (code, answer["differing"]) == (1, ["coverage"])


def test_a_signature_reaches_the_version_its_card_and_its_report(validated, project):
    assert command("sign", "spec.toml", "--name", "Risk office")[0] == 2  # Which target?
    timecut.sign("spec.toml", "Risk office", "Fit for <reserves>", target="settles")
    signed = timecut.sign("spec.toml", "Audit", target="settles")
    assert [(each.name, each.day) for each in signed.targets["settles"].signatures] == [
        ("Risk office", date.today()),
        ("Audit", date.today()),
    ]
    assert "Fit for &lt;reserves&gt;" in Path(signed.report).read_text()
    assert "Risk office" in client(project).get_model_version("docket.settles", "1").description
    status = timecut.status("spec.toml").targets
    assert (len(status["settles"].signatures), len(status["payout"].signatures)) == (2, 0)
    assert (status["settles"].status, status["settles"].promoted) == ("validated", True)


def test_status_before_any_run_creates_nothing(project):
    assert timecut.status(docket_spec()).targets["settles"].model_version is None
    assert not list(project.iterdir())


def test_verify_knows_the_data_of_a_run_with_a_history(project):
    log = {"id": CASES.matter_id, "field": "defendants", "value": CASES.defendants, "recorded": CASES.filed}
    pd.DataFrame(log).to_csv("history.csv", index=False)
    cases = CASES.drop(columns="defendants")
    run = timecut.validate(docket_spec(stated="true_chance", data={"history": "history.csv"}), cases).targets["settles"]
    assert timecut.verify(run.run_id, cases).same_data
    assert not timecut.verify(run.run_id, cases[1:]).same_data


def test_verify_allows_no_simulation_noise_with_same_numpy(validated, project):
    target = validated.targets["settles"]
    path = Path(target.predictions).with_name("result.json")
    document = json.loads(path.read_text())
    estimate = document["targets"]["settles"]["metrics"]["ece_if_perfect"]
    estimate["value"] += 1e-6
    path.write_text(json.dumps(document))
    client(project).log_metric(target.run_id, "ece_if_perfect", estimate["value"])
    assert timecut.verify(target.run_id).differing == ("ece_if_perfect",)
