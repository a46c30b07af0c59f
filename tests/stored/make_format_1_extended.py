"""Create `format_1_extended.tar.xz`: a format 1 store with every type of model, and the output expected from it.

Run it with release 0.2.0 (commit c494258, Python 3.11, that commit's `constraints.txt`):

    python make_format_1_extended.py BUILD_DIRECTORY ARCHIVE

MLflow and cloudpickle store absolute paths, so BUILD_DIRECTORY and the virtual environment need generic ones, such as
/srv/docket and /srv/venv. BUILD_DIRECTORY must not exist yet.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

import timecut
from timecut.docket import simulate_docket

FEATURES = ["court", "claim", "amount_claimed", "defendants", "has_counsel", "prior_cases"]
EVENT = {
    "kind": "event",
    "outcome": "disposition",
    "event": ["Settled"],
    "horizon": "6 months",
    "gate": {"max_ece": 0.08, "min_auc": 0.55},
}
DURATION = {"kind": "duration", "gate": {"band_tolerance": 0.07}}
AMOUNT = {"kind": "amount", "outcome": "payout", "horizon": "12 months", "gate": {"band_tolerance": 0.08}}
CHOICE = {"kind": "choice", "outcome": "severity", "horizon": "12 months", "gate": {"max_ece": 0.1}}
SEVERITIES = ["low", "medium", "high"]
STATED_SEVERITY = {severity: f"p_{severity}" for severity in SEVERITIES}
TRIAGE = {"model": "logistic", "triage": {"accuracy_floor": 0.6}}
TARGETS = {
    **{f"event_{model}": EVENT | {"model": model} for model in ("logistic", "boosting", "pooled")},
    **{
        f"duration_{model}": DURATION | {"model": model}
        for model in ("overall", "kaplan_meier", "cox", "pooled", "boosting")
    },
    **{f"amount_{model}": AMOUNT | {"model": model} for model in ("overall", "quantiles", "pooled", "boosting")},
    **{f"choice_{model}": CHOICE | {"model": model} for model in ("logistic", "boosting")},
    "score": CHOICE | {"kind": "score", "options": SEVERITIES, "model": "logistic"},
    "evidence_passages": EVENT | {"model": "evidence", "passages": "summary"},
    "evidence_document": EVENT | {"model": "evidence", "passages": "summary", "params": {"reader": "document"}},
    "triage": EVENT | TRIAGE,
    "triage_sets": EVENT | {"model": "logistic", "triage": {"accuracy_floor": 0.6, "method": "sets"}},
    "costs": EVENT | {"model": "logistic", "costs": {"error": {"yes": 4, "no": 2}, "review": 1}},
    "cascade_stated": EVENT | TRIAGE | {"cascade": {"stated": "true_chance"}},
    "cascade_call": EVENT | TRIAGE | {"cascade": {"call": "second_model:predict_probability"}},
    "stated_event": EVENT | {"stated": "true_chance"},
    "stated_band": DURATION | {"stated": ["days_low", "days_high"]},
    "recalibrated_platt": EVENT | {"stated": "vendor_chance"},
    "recalibrated_isotonic": EVENT | {"stated": "vendor_chance"},
    "recalibrated_choice": CHOICE | {"stated": STATED_SEVERITY},
    "recalibrated_choice_isotonic": CHOICE | {"stated": STATED_SEVERITY},
    "stub_event": EVENT | {"where": "defendants > 4"},
    "stub_choice": CHOICE | {"where": "defendants > 5"},
    "import_forest": EVENT
    | {"model": "sklearn.ensemble.RandomForestClassifier", "params": {"n_estimators": 8, "min_samples_leaf": 40}},
    "import_lightgbm": CHOICE
    | {"model": "lightgbm.LGBMClassifier", "params": {"n_estimators": 20, "num_leaves": 3, "verbose": -1}},
    "import_regressor": AMOUNT | {"model": "sklearn.linear_model.Ridge"},
    "uri_pipeline": EVENT | {"model": "models:/pipeline/1"},
    "uri_function": EVENT | {"model": "models:/function/1"},
    "uri_refit": EVENT | {"model": "models:/pipeline/1", "refit": True},
    "uri_pyfunc": EVENT | {"model": "models:/rule/1"},
}
RECALIBRATION_METHODS = {
    "recalibrated_platt": "platt",
    "recalibrated_isotonic": "isotonic",
    "recalibrated_choice": "temperature",
    "recalibrated_choice_isotonic": "isotonic",
}
SECOND_MODEL_SOURCE = """
def predict_probability(cases):
    return 0.15 + 0.45 * cases["has_counsel"] + 0.3 * (cases["claim"] == "contract")
"""
TRAINING_SOURCE = """
import mlflow, numpy as np, pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

class Rule(mlflow.pyfunc.PythonModel):
    def predict(self, context, model_input, params=None):
        return 0.25 + 0.2 * model_input["has_counsel"] + 0.15 * (model_input["claim"] == "contract")

cases = pd.read_csv("cases.csv", parse_dates=["filed", "closed"]).query("filed < '2019-07-01'")
is_settled = (cases.disposition == "Settled") & (cases.closed <= cases.filed + pd.DateOffset(months=6))
inputs = cases[["court", "claim", "amount_claimed", "defendants", "has_counsel"]]
mlflow.set_tracking_uri("sqlite:///.timecut/mlflow.db")
options = {"name": "model", "tags": {"trained_through": "2019-12-31"}, "pip_requirements": ["scikit-learn"]}
for name, transform, serialization in [
    ("pipeline", np.log, "skops"), ("function", lambda amounts: np.log(amounts / 1000), "cloudpickle")
]:
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["court", "claim"]),
        (FunctionTransformer(transform), ["amount_claimed"]),
        remainder="passthrough",
    )
    model = make_pipeline(encoder, LogisticRegression(max_iter=500)).fit(inputs, is_settled)
    mlflow.sklearn.log_model(model, registered_model_name=name, serialization_format=serialization, **options)
mlflow.pyfunc.log_model(python_model=Rule(), registered_model_name="rule", **options)
"""


def make_cases():
    """Return cases of 2018 to 2024. The outcomes of those opened from 2022-07 to 2023-03 drift."""
    period = {"start": date(2018, 1, 1), "end": date(2024, 12, 31)}
    stable, drifted = simulate_docket(90, **period), simulate_docket(90, drift_from=period["start"], **period)
    is_drifted = stable.filed.between("2022-07-01", "2023-03-31")
    cases = pd.concat([stable[~is_drifted], drifted[is_drifted]]).sort_index()
    generator = np.random.default_rng(1)
    prior_cases = generator.poisson(2 + 3 * cases.filed.between("2023-06-01", "2023-11-30")).astype(float)
    size = np.log(cases.amount_claimed.clip(lower=100)) - 10.5
    latent_severity = size + 1.5 * is_drifted + generator.logistic(0, 0.6, len(cases))
    severity = pd.cut(latent_severity, [-np.inf, -0.6, 0.6, np.inf], labels=SEVERITIES)
    overconfident_weights = np.exp(2.5 * np.outer(size, [-1, 0, 1]))
    probabilities = overconfident_weights / overconfident_weights.sum(axis=1, keepdims=True)
    counsel = np.where(cases.has_counsel, "represented by counsel", "filed without counsel")
    return cases.assign(
        prior_cases=np.where(generator.random(len(cases)) < 0.1, np.nan, prior_cases),
        payout=cases.payout * np.where(is_drifted, 6, 1),
        severity=severity.where(cases.closed.notna()),
        summary=cases.claim.astype(str) + " claim in the " + cases.court.astype(str) + " court, " + counsel,
        days_low=50,
        days_high=(400 * np.exp(0.15 * size)).round(),
        **dict(zip(STATED_SEVERITY.values(), probabilities.round(6).T, strict=True)),
    )


def format_toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {format_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value)


def write_inputs():
    make_cases().to_csv("cases.csv", index=False)
    Path("second_model.py").write_text(SECOND_MODEL_SOURCE.lstrip())
    data = {"path": "cases.csv", "id": "matter_id", "opened": "filed", "closed": "closed", "features": FEATURES}
    # The variable is never set, so that notifications stay in the outbox.
    settings = {"name": "docket", "cut": "2020-01-01", "data": data, "alerts": {"notify": ["${DOCKET_WEBHOOK}"]}}
    lines = [f"{key} = {format_toml(value)}" for key, value in settings.items()]
    lines += ["[targets]", *(f"{name} = {format_toml(target)}" for name, target in TARGETS.items())]
    Path("spec.toml").write_text("\n".join(lines) + "\n")


def populate_store():
    Path(".timecut").mkdir()
    subprocess.run([sys.executable, "-c", TRAINING_SOURCE], check=True, env=os.environ | {"LOGNAME": "analyst"})
    timecut.validate("spec.toml", as_of="2021-12-31")
    timecut.validate("spec.toml", cut="2020-04-01", as_of="2022-06-30")
    for name, method in RECALIBRATION_METHODS.items():
        timecut.recalibrate("spec.toml", targets=[name], method=method, as_of="2022-12-31", reuse_holdout="Approved")
    timecut.monitor("spec.toml", as_of="2023-09-30")
    timecut.sign("spec.toml", "Risk office", "Approved for reserving", target="event_boosting")


def run_command(*arguments):
    process = subprocess.run([sys.executable, "-m", "timecut", *arguments, "--json"], capture_output=True, text=True)
    return json.loads(process.stdout)


def write_expected_output(output_directory):
    """Run the commands that change the store, and record what this release returns."""
    output_directory.mkdir()
    predictions = timecut.predict("spec.toml", "cases.csv", unvalidated=True)
    columns = predictions.filter(regex="^(id|target|probability.*|low|middle|high|more_than|choice|decision|route)$")
    columns.to_parquet(output_directory / "predictions.parquet", compression="zstd", use_dictionary=False)
    outputs = {
        "status": run_command("status", "spec.toml"),
        "monitor": run_command("monitor", "spec.toml"),
        "validate": run_command("validate", "spec.toml", "--cut", "2023-07-01", "--no-promote"),
    }
    fields = ("verdict", "status", "model", "model_version", "run_id", "promoted", "alerts", "signatures", "comparison")
    summaries = {
        command: {name: {field: target[field] for field in fields} for name, target in output["targets"].items()}
        for command, output in outputs.items()
    }
    (output_directory / "commands.json").write_text(json.dumps(summaries, indent=1))


def filter_member(member):
    is_transient = {"prefect", "reports", "scratch", "locks", "__pycache__"} & set(Path(member.name).parts[:2])
    return None if is_transient else member.replace(uname="", gname="", deep=False)


def create_archive(build_directory, archive_path):
    build_directory.mkdir()
    os.chdir(build_directory)
    os.environ["PYTHONPATH"] = "."
    sys.path.insert(0, ".")
    write_inputs()
    populate_store()
    with tarfile.open(archive_path, "x:xz", preset=9) as archive:
        for path in sorted(Path().iterdir()):
            archive.add(path, filter=filter_member)
        write_expected_output(Path("expected"))
        archive.add("expected", filter=filter_member)
    shutil.rmtree(build_directory)


if __name__ == "__main__":
    create_archive(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute())
