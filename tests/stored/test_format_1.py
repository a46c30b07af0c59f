"""The store of `make_format_1_extended.py`, against the output that release 0.2.0 gave for it."""

import io
import json
import sys
import tarfile
import tomllib
import zipfile
from dataclasses import asdict
from datetime import date
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

import timecut
from tests.support import champion, client, command, write_spec
from timecut.attempts import recipe_of
from timecut.drift.watch import Watch, with_trouble
from timecut.errors import ModelUnavailableError
from timecut.external.artifact import create_archive
from timecut.kinds import kind_of
from timecut.kinds.base import scored_rows
from timecut.notify import failure_notice
from timecut.store.documents import load_document
from timecut.store.registry import Registry
from timecut.store.tracking import Tracking
from timecut.store.watch import WatchStore

INCOMPATIBLE_TARGETS = ("import_forest", "uri_function", "uri_pyfunc")
"""A scikit-learn 1.9 forest, and two models with Python 3.11 bytecode."""


@pytest.fixture
def expected(project, monkeypatch):
    """Extract the store into the project directory, and return the recorded output of each command."""
    with tarfile.open(Path(__file__).with_name("format_1_extended.tar.xz")) as archive:
        archive.extractall(project, filter="data")
    monkeypatch.syspath_prepend(project)
    yield json.loads(Path("expected/commands.json").read_text())
    sys.modules.pop("second_model", None)


def edit_spec(names=None, **updates):
    """Keep only the targets `names` (by default all), and update the keys of the targets in `updates`."""
    keys = tomllib.loads(Path("spec.toml").read_text())
    targets = {name: keys["targets"][name] | updates.get(name, {}) for name in names or keys["targets"]}
    write_spec(Path("spec.toml"), keys | {"targets": targets})


def configure_old_python(interpreter):
    edit_spec(**{name: {"python": interpreter} for name in INCOMPATIBLE_TARGETS})


def assert_predictions_equal(actual, expected):
    assert len(actual) == len(expected) > 5000
    for name, column in expected.drop(columns=["id", "target"]).dropna(axis=1, how="all").items():
        if column.dtype.kind == "f":
            np.testing.assert_allclose(actual[name], column, rtol=1e-9, atol=1e-12, err_msg=name)
        else:
            assert actual[name].astype(str).tolist() == column.astype(str).tolist()


def read_model_files():
    return {path: path.read_bytes() for path in Path(".timecut/artifacts").glob("*/*/*/model/**/*") if path.is_file()}


def get_version(name):
    return Registry(Tracking(Path(".timecut").absolute()), "docket", name).require()


def test_status_keeps_versions_alerts_and_signatures(expected, old_python):
    configure_old_python(old_python)
    _, output = command("status", "spec.toml")
    for name, expected_target in expected["status"].items():
        target = output["targets"][name]
        assert {field: target[field] for field in expected_target} == expected_target
        assert target["model_error"] is None


def test_predict_and_pyfunc_match_release_without_modifying_models(expected, old_python, project, monkeypatch):
    configure_old_python(old_python)
    files, cases = read_model_files(), pd.read_csv("cases.csv")
    predictions = timecut.predict("spec.toml", "cases.csv", unvalidated=True)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{project}/.timecut/mlflow.db")
    expected_predictions = dict(list(pd.read_parquet("expected/predictions.parquet").groupby("target")))
    for name, target in expected["status"].items():
        assert_predictions_equal(predictions[predictions.target == name], expected_predictions[name])
        model = mlflow.pyfunc.load_model(f"models:/docket.{name}/{target['model_version']}")
        assert_predictions_equal(model.predict(cases), expected_predictions[name])
    assert len(files) > 400
    assert read_model_files() == files


def test_verify_accepts_every_run_and_its_csv_source(expected):
    for name, target in expected["status"].items():
        verification = timecut.verify(target["run_id"], "cases.csv")
        assert (name, verification.differing, verification.same_data) == (name, (), True)


@pytest.mark.parametrize(("metric", "change"), [("ece_if_perfect", 1e-3), ("ece", 1e-6)])
def test_verify_rejects_change_beyond_simulation_noise(expected, project, metric, change):
    version = get_version("event_logistic")
    document = json.loads(version.file("result.json").read_text())
    estimate = document["targets"]["event_logistic"]["metrics"][metric]
    estimate["value"] += change
    version.file("result.json").write_text(json.dumps(document))
    client(project).log_metric(version.run_id, metric, estimate["value"])
    assert timecut.verify(version.run_id).differing == (metric,)


def test_model_fingerprints_equal_those_recorded_by_release(expected, old_python):
    configure_old_python(old_python)
    spec = timecut.load_spec("spec.toml")
    for name in (name for name, target in spec.targets.items() if not target.uri and "recalibrated" not in name):
        assert recipe_of(spec, name) == get_version(name).attempt.recipe


def test_open_alerts_clear_as_with_release(expected):
    names = ["event_boosting", "amount_boosting", "choice_boosting", "cascade_stated", "recalibrated_choice"]
    edit_spec(names)
    earlier_series = {
        name: client(Path.cwd()).get_run(WatchStore(get_version(name)).started()).data.metrics for name in names
    }
    signals = {alert["signal"] for name in names for alert in expected["status"][name]["alerts"]}
    assert signals == {"calibration", "coverage", "discrimination", "feature", "triage"}
    result = timecut.monitor("spec.toml")
    for name in names:
        assert [asdict(alert) for alert in result.targets[name].alerts] == expected["monitor"][name]["alerts"] == []
        assert result.targets[name].status == expected["monitor"][name]["status"] == "validated"
        store = WatchStore(get_version(name))
        assert [claim.key for claim in store.reference.claims] == list_claim_keys(name)
        assert client(Path.cwd()).get_run(store.started()).data.metrics.keys() == earlier_series[name].keys()
        # Notifications that 0.2.0 could not deliver are still in the outbox, each once.
        keys = [(notice.event, notice.key) for notice in store.watch.outbox]
        assert len(set(keys)) == len(keys) == 2 * len(store.watch.episodes)
    assert client(Path.cwd()).get_experiment_by_name("docket").tags["timecut.format"] == "2"


def list_claim_keys(name):
    version = get_version(name)
    holdout = version.holdout()
    return [claim.key for claim in kind_of(version.spec.targets[name]).claims(scored_rows(holdout))]


def test_champion_is_compared_with_challenger_as_with_release(expected):
    names = ["event_logistic", "duration_cox", "amount_pooled", "score", "uri_pipeline"]
    edit_spec(names)
    timecut.monitor("spec.toml")
    _, output = command("validate", "spec.toml", "--cut", "2023-07-01", "--no-promote")
    for name in names:
        actual, recorded = output["targets"][name]["comparison"], expected["validate"][name]["comparison"]
        assert (actual["champion"], actual["worse"]) == (recorded["champion"], recorded["worse"])
        assert actual["differences"].keys() == recorded["differences"].keys() != set()
        for metric, difference in recorded["differences"].items():
            assert actual["differences"][metric] == pytest.approx(difference, rel=1e-6, abs=1e-9)


def test_status_names_both_versions_and_environment_command(expected):
    edit_spec(["event_logistic", "import_forest", "uri_function"])
    targets = timecut.status("spec.toml").targets
    assert targets["event_logistic"].model_error is None
    for name in ("import_forest", "uri_function"):
        for text in ("Python 3.11.7", "Python 3.15", "scikit-learn 1.9.1", "python3.11 -m venv", "scikit-learn==1.9.1"):
            assert text in targets[name].model_error


def test_other_targets_proceed_if_one_model_cannot_run(expected):
    edit_spec(["uri_function", "event_logistic"])
    code, output = command("predict", "spec.toml", "cases.csv")
    assert (code, "Version 2 of uri_function cannot run" in output["error"]) == (2, True)
    assert set(pd.read_csv(output["path"]).target) == {"event_logistic"}
    code, output = command("monitor", "spec.toml")
    assert (code, output["targets"]["event_logistic"]["status"]) == (2, "validated")


def test_rollback_promotes_only_model_that_can_run(expected, project, old_python):
    with pytest.raises(ModelUnavailableError, match="Version 1 of uri_function cannot run"):
        timecut.rollback("spec.toml", "Regression", target="uri_function")
    assert champion(project, "docket.uri_function") == "2"
    assert "rolled_back" not in get_version("uri_function").registered.tags
    configure_old_python(old_python)
    timecut.rollback("spec.toml", "Regression", target="uri_function")
    assert champion(project, "docket.uri_function") == "1"


@pytest.mark.parametrize(("name", "is_promoted"), [("uri_function", True), ("event_logistic", False)])
def test_worse_challenger_replaces_champion_only_if_that_cannot_run(expected, name, is_promoted):
    edit_spec([name], **{name: {"model": "logistic"}})
    keys = tomllib.loads(Path("spec.toml").read_text())
    keys["data"]["features"] = ["amount_claimed"]
    target = timecut.validate(keys, cut="2020-04-01", as_of="2022-06-30").targets[name]
    assert (target.verdict, target.comparison.worse, target.promoted) == ("pass", True, is_promoted)


def test_recalibrated_format_1_model_is_stored_in_format_2(expected, old_python):
    edit_spec(["import_forest"], import_forest={"python": old_python})
    target = timecut.recalibrate("spec.toml", since="2023-04-01", method="platt").targets["import_forest"]
    holdout = pd.read_parquet(target.predictions).set_index("id")
    version = Registry(Tracking(Path(".timecut").absolute()), "docket", "import_forest").require(target.model_version)
    assert json.loads(version.file("model/data/frozen/manifest.json").read_text())["format"] == 2
    inputs = pd.read_csv("cases.csv").set_index("matter_id").loc[holdout.index]
    predictions = mlflow.pyfunc.load_model(str(version.file("model"))).predict(inputs)
    np.testing.assert_allclose(predictions.probability, holdout.probability, rtol=1e-9)


def test_external_model_that_predicts_otherwise_after_upgrade_is_rejected(expected):
    """Format 1 has no probe, so the holdout's recorded predictions serve as one."""
    edit_spec(["import_regressor"])
    path = get_version("import_regressor").file("model/data/frozen/model.skops")
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    regressor = json.loads(files["schema.json"])["content"]["content"]["model"]["content"]["content"]
    name = regressor["estimators"]["content"][0]["content"]["content"]["coef_"]["file"]
    np.save(buffer := io.BytesIO(), np.load(io.BytesIO(files[name])) * 1.01)
    path.write_bytes(create_archive(files | {name: buffer.getvalue()}))
    assert "does not reproduce" in timecut.status("spec.toml").targets["import_regressor"].model_error


def test_failure_notified_by_release_is_not_notified_again():
    text = "The monthly run failed; the next one will catch up. cases.csv: No such file."
    state = {"month": 640, "as_of": "2023-05-31", "as_of_since": "2023-06-01", "episodes": [], "outbox": []}
    watch = load_document(Watch, "monitor state", json.dumps(state | {"trouble": f"2023-06 {text}"}))
    notice = failure_notice(timecut.InputError("cases.csv: No such file."))
    assert with_trouble(watch, notice, date(2023, 6, 2)).outbox == ()
    assert with_trouble(watch, notice, date(2023, 7, 1)).outbox == (notice,)
