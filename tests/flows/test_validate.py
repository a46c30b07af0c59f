import json
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

import timecut
from tests.support import SETTLES, champion, client, command, docket, docket_spec, write_spec

CASES = docket()


def test_a_good_model_is_recorded_registered_and_promoted(project, monkeypatch):
    CASES.to_csv("docket.csv", index=False)
    targets = {"settles": SETTLES, "time": {"kind": "duration", "unit": "months"}}
    code, answer = command(
        "validate", write_spec(project / "spec.toml", docket_spec(data={"path": "docket.csv"}, targets=targets))
    )
    settles = answer["targets"]["settles"]
    assert (code, settles["verdict"], settles["promoted"], settles["model_version"]) == (0, "pass", True, "1")
    assert sum(settles["counts"].values()) == len(CASES)
    assert answer["targets"]["time"]["metrics"]["coverage"]["value"] == pytest.approx(0.8, abs=0.03)

    holdout = pd.read_parquet(settles["predictions"])
    assert len(holdout) == (CASES.filed >= "2020-01-01").sum()
    scored = holdout.dropna(subset="outcome")
    assert settles["metrics"]["auc"]["value"] == pytest.approx(roc_auc_score(scored.outcome, scored.probability))
    assert settles["metrics"]["brier"]["value"] == pytest.approx(brier_score_loss(scored.outcome, scored.probability))

    store = client(project)
    run = store.get_run(settles["run_id"])
    assert run.data.metrics["ece"] == settles["metrics"]["ece"]["value"]
    assert run.data.params["cut"] == "2020-01-01"
    assert (run.data.tags["data_hash"], run.data.tags["spec_hash"]) == (
        answer["source"]["fingerprint"],
        answer["spec_hash"],
    )
    files = {file.path for file in store.list_artifacts(run.info.run_id)}
    assert {"model", "predictions.parquet", "report.html", "reliability.svg"} <= files
    assert store.get_model_version_by_alias("docket.settles", "champion").tags["verdict"] == "pass"

    monkeypatch.setenv("MLFLOW_TRACKING_URI", store.tracking_uri)
    loaded = mlflow.pyfunc.load_model("models:/docket.settles@champion")
    as_read = pd.read_csv("docket.csv").set_index("matter_id").loc[holdout.id]
    assert loaded.predict(as_read).probability.tolist() == pytest.approx(holdout.probability.tolist())


def test_a_blocked_run_is_recorded_and_registers_nothing(project):
    result = timecut.validate(docket_spec(data={"features": ["court", "disposition"]}), CASES)
    assert result.exit_code == 3
    assert "disposition" in {finding.column for finding in result.findings if finding.blocking}
    store = client(project)
    (run,) = store.search_runs([store.get_experiment_by_name("docket").experiment_id])
    assert run.data.tags["verdict"] == "blocked"
    stored = json.loads(Path(store.download_artifacts(run.info.run_id, "result.json")).read_text())
    assert any(finding["blocking"] for finding in stored["findings"])
    assert not store.search_registered_models()


def test_an_id_that_is_there_twice_is_refused_with_its_lines(project):
    pd.concat([CASES, CASES[:1].assign(disposition="Settled")]).to_csv("docket.csv", index=False)
    code, answer = command("validate", write_spec(project / "spec.toml", docket_spec(data={"path": "docket.csv"})))
    assert code == 2
    assert str(len(CASES) + 2) in answer["error"].replace(",", "")


def test_trying_models_until_one_passes_makes_no_champion(project):
    early = {"as_of": "2021-12-31"}
    assert timecut.validate(docket_spec(stated="vendor_chance"), CASES, **early).targets["settles"].verdict == "fail"
    for _ in range(2):
        result = timecut.validate(docket_spec(stated="true_chance"), CASES, **early)
        settles = result.targets["settles"]
        assert (result.exit_code, settles.verdict, settles.counts.scored) == (4, "insufficient", 0)
        assert "spent" in settles.reasons[0]
    assert champion(project) is None

    later = timecut.validate(docket_spec(stated="true_chance"), CASES, promote=False).targets["settles"]
    assert (later.verdict, later.promoted, champion(project)) == ("pass", False, None)
    assert later.holdout.start > later.attempts[0].holdout.end
    assert [attempt.verdict for attempt in later.attempts] == ["fail", "insufficient", "insufficient"]

    reused = timecut.validate(docket_spec(stated="true_chance"), CASES, **early, reuse_holdout="Wrong column at first")
    assert reused.targets["settles"].promoted
    assert "Wrong column at first" in Path(reused.report).read_text()


def test_a_worse_challenger_passes_but_is_not_promoted_and_rollback_returns(project):
    weaker = docket_spec(data={"features": ["court", "claim", "amount_claimed"]})
    assert timecut.validate(weaker, CASES).targets["settles"].promoted
    better = timecut.validate(docket_spec(), CASES, cut="36 months ago").targets["settles"]
    assert better.promoted
    assert better.comparison.differences["brier"].high < 0 < better.comparison.differences["auc"].low
    assert str(better.comparison.holdout.start) >= "2020-12-31"

    worse = timecut.validate(weaker, CASES).targets["settles"]
    assert (worse.verdict, worse.promoted, worse.comparison.worse) == ("pass", False, True)
    assert worse.comparison.holdout == better.comparison.holdout
    assert str(champion(project)) == "2"

    timecut.rollback(weaker, "The feed for defendants is down")
    assert str(champion(project)) == "1"
    left = client(project).get_model_version("docket.settles", "2").tags
    assert left["status"] == "retired"
    assert "feed for defendants" in left["rolled_back"]
    with pytest.raises(timecut.InputError, match="no earlier champion"):
        timecut.rollback(weaker, "Again")


def test_undefined_figures_are_tags_not_metrics(project):
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=300), "p": 0.2, "y": 0})
    frame.loc[299, "p"] = 1
    target = {"kind": "event", "outcome": "y", "stated": "p", "horizon": "0 days"}
    keys = {"name": "log", "cut": "2020-03-01", "data": {"path": frame, "opened": "day"}, "targets": {"t": target}}
    run_id = timecut.validate(keys).targets["t"].run_id
    run = client(project).get_run(run_id)
    assert not {"auc", "log_loss"} & set(run.data.metrics)
    assert run.data.tags["auc_reason"] == "no case had the event"
    assert "infinite" in run.data.tags["log_loss_reason"]


def test_one_targets_trouble_does_not_stop_the_others(project):
    targets = {
        "broken": SETTLES | {"model": "sklearn.svm.LinearSVC"},
        "untrained": SETTLES | {"horizon": "5 years"},
        "settles": SETTLES,
    }
    with pytest.raises(timecut.InputError, match="labels") as caught:
        timecut.validate(docket_spec(targets=targets), CASES)
    done = caught.value.result.targets
    assert [each.verdict for each in done.values()] == ["insufficient", "insufficient", "pass"]
    assert done["untrained"].metrics["auc"].reason == "there is no model"
    assert str(champion(project)) == "1"


def test_check_counts_the_cases_and_stores_nothing(project):
    result = timecut.check(docket_spec(), CASES)
    assert result.exit_code == 0
    assert result.targets["settles"].counts.trained == (CASES.filed < "2019-07-01").sum()
    assert not (project / ".timecut" / "mlflow.db").exists()


def test_the_answer_stated_in_the_holdout_alone_is_blocked(project):
    settled = (CASES.disposition == "Settled") & (CASES.closed <= CASES.filed + pd.DateOffset(months=6))
    cases = CASES.assign(true_chance=CASES.true_chance.mask(CASES.filed >= "2020-01-01", 1.0 * settled))
    findings = timecut.check(docket_spec(stated="true_chance"), cases).findings
    assert [each.check for each in findings if each.blocking] == ["stated_is_outcome"]
