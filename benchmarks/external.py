"""The cost of running an external model in a subprocess, against the same model in timecut's own process."""

import sys
from pathlib import Path

import pandas as pd
lazy import mlflow
lazy from sklearn.compose import make_column_transformer
lazy from sklearn.linear_model import LogisticRegression
lazy from sklearn.pipeline import make_pipeline
lazy from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.everyday import by_size, docket_keys, docket_project
from benchmarks.processes import measure
from tests.support import SETTLES
from timecut.docket import FEATURES

REQUIREMENTS = {"in process": [], "in a subprocess": ["numpy==1.26.4"]}
"""The second is not the installed version, so the model runs in a subprocess of the same interpreter."""
PYTHON_CALLER = """import statistics, timeit, timecut
call = lambda: timecut.predict("spec.toml", "cases.parquet", unvalidated=True)
print(statistics.median(timeit.repeat(call, number=1, repeat={runs} + 1)[1:]))
"""


def save_pipeline(cases: pd.DataFrame, directory: Path, requirements: list[str]) -> None:
    training = cases[cases.filed < "2018-07-01"]
    is_settled = (training.disposition == "Settled") & (training.closed <= training.filed + pd.DateOffset(months=6))
    encoder = make_column_transformer((OneHotEncoder(), ["court", "claim"]), remainder=StandardScaler())
    pipeline = make_pipeline(encoder, LogisticRegression()).fit(training[[*FEATURES]], is_settled)
    mlflow.sklearn.save_model(pipeline, directory, pip_requirements=requirements)


def measure_commands(runs: int, case_count: int):
    for location, requirements in REQUIREMENTS.items():
        project, cases = docket_project(runs, case_count)
        save_pipeline(cases, project.folder / "model", requirements)
        project.spec(docket_keys(SETTLES | {"model": "./model", "trained_through": "2018-12-31"}))
        yield f"`validate`, {location}", project.time("validate", "spec.toml")
        project.do("validate", "spec.toml", "--as-of", "2020-12-31")
        for command in ("monitor", "status"):
            yield f"`{command}`, {location}", project.time(command, "spec.toml")
        measure([sys.executable, "-c", PYTHON_CALLER.format(runs=runs)], project.folder)
        seconds = float((project.folder / "output.log").read_text().split()[-1])
        yield f"`predict` from Python, later calls, {location}", f"{seconds:.2f} s"


def measure_external_models(runs: int):
    return by_size("A scikit-learn pipeline by URI", measure_commands, runs)
