"""External models whose recorded versions differ from ours, through the flows."""

import os
import subprocess
import sys
import time
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import psutil
import pytest

import timecut
from tests.faults.servers import wait_until
from tests.support import SETTLES, docket, docket_spec
from timecut.errors import ModelUnavailableError
from timecut.external import interpreters
from timecut.external.process import stop_workers

CASES = docket()
TRAINING_SCRIPT = """
import mlflow, numpy as np, pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

cases = pd.read_csv("cases.csv", parse_dates=["filed", "closed"])
is_settled = (cases.disposition == "Settled") & (cases.closed <= cases.filed + pd.DateOffset(months=6))
inputs, is_early = cases[["court", "claim", "amount_claimed", "defendants", "has_counsel"]], cases.filed < "2019-07-01"
for name, transform in [("function", lambda amounts: np.log(amounts + 1)), ("pipeline", np.log1p)]:
    encoder = make_column_transformer(
        (OneHotEncoder(), ["court", "claim"]),
        (FunctionTransformer(transform), ["amount_claimed"]),
        remainder="passthrough",
    )
    model = make_pipeline(encoder, LogisticRegression(max_iter=500)).fit(inputs[is_early], is_settled[is_early])
    options = {"pip_requirements": ["scikit-learn"], "metadata": {"trained_through": "2019-12-31"}}
    mlflow.sklearn.save_model(model, name, serialization_format="cloudpickle", **options)
    np.save(f"{name}.npy", model.predict_proba(inputs)[:, 1])
"""
PYFUNC_SOURCE = """
import ctypes, os, pathlib, time
import mlflow, numpy as np

class Model(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        {statement}
        return 0.2 + 0.3 * model_input["has_counsel"].to_numpy()

mlflow.models.set_model(Model())
"""
OTHER_VERSION = ["numpy==1.26.4"]


@pytest.fixture(scope="module")
def old_models(tmp_path_factory, old_python):
    """A directory with two models saved by Python 3.11 and scikit-learn 1.9, and their probabilities there."""
    directory = tmp_path_factory.mktemp("old_models")
    CASES.to_csv(directory / "cases.csv", index=False)
    subprocess.run([old_python, "-c", TRAINING_SCRIPT], cwd=directory, check=True, capture_output=True)
    return directory


def save_pyfunc(directory, statement, requirements):
    source = directory.with_suffix(".py")
    source.write_text(PYFUNC_SOURCE.format(statement=statement))
    options = {"pip_requirements": requirements, "metadata": {"trained_through": "2019-12-31"}}
    mlflow.pyfunc.save_model(directory, python_model=str(source), **options)
    return str(directory)


def list_workers(process_id=None):
    children = psutil.Process(process_id).children()
    return [child for child in children if child.status() != "zombie" and "worker.py" in " ".join(child.cmdline())]


def assert_matches_old_python(probabilities, model_directory, row_mask=slice(None), tolerance=1e-9):
    np.testing.assert_allclose(probabilities, np.load(model_directory.with_suffix(".npy"))[row_mask], atol=tolerance)


def test_function_pickled_by_old_python_is_validated_monitored_and_served(project, old_models, old_python):
    spec = docket_spec(model=str(old_models / "function"), python=old_python)
    target = timecut.validate(spec, CASES, as_of="2022-12-31").targets["settles"]
    assert target.promoted
    assert timecut.monitor(spec, CASES).exit_code == 0
    assert_matches_old_python(timecut.predict(spec, CASES).probability, old_models / "function")
    assert list_workers() == []
    loaded = mlflow.pyfunc.load_model(str(Path(target.predictions).with_name("model")))
    assert_matches_old_python(loaded.predict(CASES).probability, old_models / "function")
    stop_workers()


def test_pyfunc_loader_takes_interpreter_from_variable(project, old_models, old_python, monkeypatch):
    spec = docket_spec(model=str(old_models / "function"), python=old_python)
    model_directory = str(Path(timecut.validate(spec, CASES).targets["settles"].predictions).with_name("model"))
    monkeypatch.setattr(interpreters, "get_cache_directory", lambda: project / "empty cache")
    with pytest.raises(ModelUnavailableError, match="TIMECUT_MODEL_PYTHON"):
        mlflow.pyfunc.load_model(model_directory)
    monkeypatch.setenv("TIMECUT_MODEL_PYTHON", old_python)
    assert_matches_old_python(
        mlflow.pyfunc.load_model(model_directory).predict(CASES).probability, old_models / "function"
    )
    stop_workers()


def test_compatible_old_model_needs_no_interpreter(project, old_models):
    target = timecut.validate(docket_spec(model=str(old_models / "pipeline")), CASES).targets["settles"]
    assert_matches_old_python(
        pd.read_parquet(target.predictions).probability, old_models / "pipeline", CASES.filed >= "2020-01-01"
    )


def test_refit_runs_in_old_python(project, old_models, old_python):
    spec = docket_spec(model=str(old_models / "function"), python=old_python, refit=True)
    assert timecut.validate(spec, CASES).targets["settles"].model.endswith("refitted")
    assert_matches_old_python(timecut.predict(spec, CASES).probability, old_models / "function", tolerance=5e-3)


def test_bytecode_of_old_python_is_refused_with_both_versions(project, old_models):
    with pytest.raises(timecut.InputError, match=r"saved with Python 3\.11.*timecut has Python 3\.15.*-m venv"):
        timecut.validate(docket_spec(model=str(old_models / "function")), CASES)


def test_champion_keeps_its_interpreter_when_spec_names_challengers(project, old_models, old_python):
    timecut.validate(docket_spec(model=str(old_models / "function"), python=old_python), CASES, as_of="2021-12-31")
    challenger = docket_spec(model=save_pyfunc(project / "model", "pass", []), python=sys.executable)
    target = timecut.validate(challenger, CASES).targets["settles"]
    assert (target.comparison.worse, target.comparison.differences["brier"].n) == (True, target.counts.scored)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("ctypes.string_at(0)", "signal 11"), ("print('no licence'); os._exit(7)", r"exit code 7 \(no licence\)")],
)
def test_crash_stops_only_its_own_target(project, statement, cause, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    crashing = SETTLES | {"model": save_pyfunc(project / "model", statement, OTHER_VERSION)}
    spec = docket_spec(targets={"settles": crashing, "stated": SETTLES | {"stated": "true_chance"}})
    with pytest.raises(timecut.InputError, match=rf"targets\.settles\.model: .*{cause}.*numpy 1\.26\.4") as caught:
        timecut.validate(spec, CASES)
    assert caught.value.result.targets["stated"].promoted


@pytest.mark.parametrize(("requirements", "is_same_process"), [([], True), (OTHER_VERSION, False)])
def test_subprocess_is_used_only_if_versions_differ(project, requirements, is_same_process):
    statement = f"print('output'); pathlib.Path({str(project / 'pid')!r}).write_text(str(os.getpid()))"
    timecut.check(docket_spec(model=save_pyfunc(project / "model", statement, requirements)), CASES)
    assert (int((project / "pid").read_text()) == os.getpid()) == is_same_process


def test_error_of_model_is_redacted(project):
    statement = "raise OSError('cannot reach postgresql://ann:s3cret@db/features')"
    with pytest.raises(timecut.InputError, match="failed on the spec's features") as caught:
        timecut.check(docket_spec(model=save_pyfunc(project / "model", statement, OTHER_VERSION)), CASES)
    assert "s3cret" not in str(caught.value)


def test_mlflow_setting_that_forbids_model_code_is_honored(project, old_models, monkeypatch):
    monkeypatch.setenv("MLFLOW_ALLOW_MODEL_CODE_EXECUTION", "false")
    with pytest.raises(timecut.InputError, match="MLFLOW_ALLOW_MODEL_CODE_EXECUTION is false"):
        timecut.check(docket_spec(model=str(old_models / "pipeline")), CASES)


def test_busy_worker_ends_when_its_parent_is_killed(project):
    marker = project / "started"
    model = save_pyfunc(project / "model", f"pathlib.Path({str(marker)!r}).touch(); time.sleep(600)", OTHER_VERSION)
    CASES.to_csv("cases.csv", index=False)
    spec = docket_spec(model=model, data={"path": "cases.csv"})
    with subprocess.Popen([sys.executable, "-c", f"import timecut; timecut.check({spec!r})"]) as parent:
        while not marker.exists() and parent.poll() is None:
            time.sleep(0.1)
        (worker,) = list_workers(parent.pid)
        parent.kill()
    assert wait_until(lambda: not worker.is_running() or worker.status() == "zombie", timeout=30)
