"""Recomputing a run's figures from what it stored."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from timecut.cases.building import fingerprint_of
from timecut.errors import InputError
from timecut.external.environment import parse_requirements
from timecut.judging import figures
from timecut.kinds import kind_of
from timecut.kinds.base import scored_rows
from timecut.metrics.calibration import simulate_calibrated_ece
from timecut.metrics.estimate import Estimate, undefined
from timecut.records import Result
from timecut.spec import load_spec
from timecut.store.documents import load_document
from timecut.store.registry import BASELINE, PREDICTIONS, RESULT, SPEC
from timecut.store.tracking import Tracking

SIMULATED_METRIC = "ece_if_perfect"
MAX_STANDARD_ERRORS = 4
"""Two independent simulations differ by more in about one comparison in 16,000."""


@dataclass(frozen=True)
class Verification:
    run_id: str
    target: str
    metrics: dict[str, Estimate]
    """Recomputed from the stored predictions and outcomes."""
    differing: tuple[str, ...]
    """The figures that the run's record or its MLflow metrics give otherwise."""
    same_data: bool | None
    """None if no data was given."""

    @property
    def error(self) -> str | None:
        if self.differing:
            return f"The stored predictions do not give the recorded {', '.join(self.differing)}."
        return "That is not the data that the run used." if self.same_data is False else None

    @property
    def exit_code(self) -> int:
        return 1 if self.differing else 2 if self.same_data is False else 0


def verify_run(tracking: Tracking, run_id: str, data: pd.DataFrame | str | None, folder: Path) -> Verification:
    """`folder` is the spec's, against which its other paths are resolved."""
    run = tracking.run(run_id)
    if run is None or run.status != "FINISHED" or "version" not in run.tags or run.tags["command"] == "monitor":
        raise InputError(f"No finished validation in this store has the run id {run_id}. `timecut status` lists them.")
    result = load_document(Result, "result", tracking.file(run_id, RESULT).read_bytes())
    spec = load_spec(json.loads(tracking.file(run_id, SPEC).read_bytes())).beside(folder)
    ((name, recorded),) = result.targets.items()
    scored, baseline = scored_rows(pd.read_parquet(tracking.file(run_id, PREDICTIONS))), None
    if recorded.baseline_model:
        baseline = (
            pd.read_parquet(tracking.file(run_id, BASELINE)).take(np.zeros(len(scored), int)).set_axis(scored.index)
        )
    metrics = figures(kind_of(spec.targets[name]), scored, baseline, recorded.counts)
    differing = []
    for metric, figure in recorded.metrics.items():
        again = metrics.get(metric, undefined("not recomputed"))
        tolerance = _compute_simulation_tolerance(tracking, run_id, scored) if metric == SIMULATED_METRIC else 0.0
        if not (
            again.n == figure.n
            and _same(again.value, figure.value, tolerance)
            and _same(figure.value, run.metrics.get(metric, figure.value))
        ):
            differing.append(metric)
    same = None
    if data is not None and result.source:
        same = fingerprint_of(spec, data) == result.source.fingerprint
    return Verification(run_id, name, metrics, tuple(differing), same)


def _compute_simulation_tolerance(tracking: Tracking, run_id: str, scored: pd.DataFrame) -> float:
    """Return the Monte Carlo error allowed in `SIMULATED_METRIC`: none, unless the run used another NumPy.

    A seed gives the same draws only within one NumPy version.
    """
    requirements = parse_requirements(tracking.file(run_id, "model/requirements.txt").read_text("utf-8"))
    if requirements.get("numpy") == f"=={np.__version__}" or not len(scored):
        return 0.0
    draws = simulate_calibrated_ece(scored["probability"].to_numpy(np.float64))
    return MAX_STANDARD_ERRORS * math.sqrt(2 * draws.var() / len(draws))


def _same(first: float | None, second: float | None, tolerance: float = 0.0) -> bool:
    if first is None or second is None:
        return first == second
    return math.isclose(first, second, rel_tol=1e-7, abs_tol=1e-10 + tolerance)
