"""The flows, called from Python. Each takes a spec's path, its keys as a dictionary, or a `Spec`.

A verdict, a leak or an alert is in the record that comes back, with the `exit_code` that the command would give.
Bad input raises `InputError`.
"""

from collections.abc import Mapping, Sequence
from datetime import date
from importlib import import_module
from pathlib import Path
from typing import Any

lazy import pandas as pd

from timecut.errors import InputError
from timecut.runtime import embedded
from timecut.runtime.connection import prefect_session
from timecut.runtime.handover import Handover, handed, handed_options
from timecut.runtime.outages import PrefectOutage, explaining
from timecut.runtime.progress import announce
from timecut.spec import Spec, home_for, load_spec, parse_day
lazy from timecut.notify import send_failure
lazy from timecut.records import Batch, Result

_FOR_MANY = ("check", "validate", "monitor", "backtest")
SpecLike = str | Path | Mapping[str, Any] | Spec
Day = str | date | None
Models = Mapping[str, str] | None


def check(
    spec: SpecLike, data: pd.DataFrame | None = None, *, cut: Day = None, as_of: Day = None, models: Models = None
) -> Result:
    """Run the input and leakage checks, and count the cases that each target would get."""
    result: Result = _run("check", spec, data, {"cut": cut, "as_of": as_of, "models": models})
    return result


def validate(
    spec: SpecLike,
    data: pd.DataFrame | None = None,
    *,
    cut: Day = None,
    as_of: Day = None,
    models: Models = None,
    promote: bool = True,
    reuse_holdout: str | None = None,
    workers: int | str | None = None,
) -> Result:
    """Check, freeze, score, gate, register and report.

    `data` stands in for `data.path`. `workers` is a number of Dask workers to start, or a scheduler's address.
    """
    overrides = {"cut": cut, "as_of": as_of, "models": models}
    reason = _reason(reuse_holdout)
    result: Result = _run("validate", spec, data, overrides, promote=promote, reuse_holdout=reason, workers=workers)
    return result


def monitor(spec: SpecLike, data: pd.DataFrame | None = None, *, as_of: Day = None) -> Result:
    """Run every whole month since the last one seen, for each target's champion (else its newest version)."""
    try:
        result: Result = _run("monitor", spec, data, {"as_of": as_of})
    except PrefectOutage as error:  # The flow, which tells of its own failures, may never have started.
        send_failure(load_spec(spec), error)
        raise
    return result


def recalibrate(
    spec: SpecLike,
    data: pd.DataFrame | None = None,
    *,
    targets: Sequence[str] | None = None,
    method: str | None = None,
    version: str | int | None = None,
    since: Day = None,
    cut: Day = None,
    as_of: Day = None,
    promote: bool = True,
    reuse_holdout: str | None = None,
) -> Result:
    """Refit a version's probabilities on cases opened `since` a day, and gate them on those from `cut` on."""
    result: Result = _run(
        "recalibrate",
        spec,
        data,
        {"as_of": as_of, "cut": cut},
        targets=_listed(targets),
        method=method,
        version=None if version is None else str(version),
        since=since and parse_day(since),
        cut=cut and parse_day(cut),
        promote=promote,
        reuse_holdout=_reason(reuse_holdout),
    )
    return result


def backtest(
    spec: SpecLike,
    data: pd.DataFrame | None = None,
    *,
    cuts: int | Sequence[str | date] = 4,
    cut: Day = None,
    as_of: Day = None,
    models: Models = None,
    workers: int | str | None = None,
) -> Result:
    """Validate at earlier `cuts` (how many, or which), with the data from before the spec's cut alone."""
    days = cuts if isinstance(cuts, int) else [parse_day(day) for day in cuts]
    overrides = {"cut": cut, "as_of": as_of, "models": models}
    result: Result = _run("backtest", spec, data, overrides, cuts=days, workers=workers)
    return result


def predict(
    spec: SpecLike,
    cases: pd.DataFrame | str | Path,
    *,
    targets: Sequence[str] | None = None,
    unvalidated: bool = False,
) -> pd.DataFrame:
    """The champions' estimates for new cases: a row for each case and target, with its evidence."""
    source = str(cases) if isinstance(cases, Path) else cases
    frame: pd.DataFrame = _run("predict", spec, source, {}, targets=_listed(targets), unvalidated=unvalidated)
    return frame


def run_many(command: str, specs: Sequence[str | Path], *, workers: int | str | None = None, **options: Any) -> Batch:
    """Run a command for each spec, with the same `options`. One spec's trouble does not stop the others."""
    if command not in _FOR_MANY or not specs or isinstance(specs, str):
        raise InputError(f"Give one of {', '.join(_FOR_MANY)}, and a list of specs.")
    files = [Path(spec).expanduser().absolute() for spec in specs]
    home = home_for(next((file.parent for file in files if file.is_file()), Path.cwd()))
    with handed_options.holding(options):
        batch: Batch = _call("many", home, command, [*map(str, files)], workers)
    return batch


def _run(name: str, given: SpecLike, data: Any, overrides: Mapping[str, Any], **parameters: object) -> Any:
    if isinstance(given, Mapping) and isinstance(keys := given.get("data"), Mapping):
        path = keys.get("path")
        if hasattr(path, "columns"):  # A DataFrame in place of the path.
            given, data = {**given, "data": {**keys, "path": None}}, path if data is None else data
    spec = load_spec(given, **overrides)
    with handed.holding(Handover(spec, str(data) if isinstance(data, Path) else data)):
        return _call(name, spec.home, str(spec.file or spec.name), **parameters)


def _call(name: str, home: Path, *arguments: object, **parameters: object) -> Any:
    with explaining():
        announce("Starting")
        embedded.start(home)
        flow = getattr(import_module(f"timecut.flows.{name}"), name)
        with prefect_session(home):
            return flow(*arguments, **parameters)


def _listed(names: Sequence[str] | None) -> list[str] | None:
    return [names] if isinstance(names, str) else list(names) if names else None


def _reason(text: str | None) -> str | None:
    if text is not None and not text.strip():
        raise InputError("--reuse-holdout needs a reason, which the model card will show.")
    return text
