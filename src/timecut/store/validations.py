"""Recording a validation. The champion moves last, so that it is always a finished, passing version."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

import pandas as pd

from timecut.drift.reference import Reference
from timecut.freezing import Frozen
from timecut.records import Attempt, Result, TargetResult
from timecut.report import card, write_review
from timecut.spec import Spec
from timecut.store.documents import dump_document
from timecut.store.model_files import StoredModel, save_model
from timecut.store.presentation import run_metrics, run_name, run_params, run_tags
from timecut.store.registry import (
    ATTEMPT,
    BASELINE,
    FINISHED,
    PREDICTIONS,
    PROMOTING,
    REFERENCE,
    RESULT,
    SPEC,
    Registry,
)
from timecut.store.tracking import Registered, Tracking


@dataclass(frozen=True)
class Assessment:
    """All that is kept of one target's validation."""

    name: str
    result: TargetResult
    frozen: Frozen
    recipe: str
    holdout: pd.DataFrame
    stored_model: StoredModel | None
    reference: Reference | None
    """What the monitor will compare later months with."""


def record_validation(tracking: Tracking, spec: Spec, frame: Result, assessed: Assessment) -> TargetResult:
    """`frame` is the run's result without its targets."""
    name, target = assessed.name, assessed.result
    registry = Registry(tracking, spec.name, name)
    run = _start(tracking, spec, replace(frame, targets={name: target}))
    with tracking.writing(run) as folder:
        _write_evidence(folder, spec, frame, assessed)
    version = _register(registry, run, frame, assessed) if assessed.frozen.model else None
    target = replace(target, run_id=run, model_version=version.number if version else None)
    result = replace(frame, targets={name: target})
    tracking.log(run, metrics=run_metrics(target), tags={"version": version.number} if version else {})
    _finish(tracking, run, result)
    if version:
        tracking.describe_version(version, card(result))
        tracking.tag_version(version, {FINISHED: PROMOTING if target.promoted else "true"})
        if target.promoted:
            registry.promote(version)
    return replace(target, predictions=str(tracking.file(run, PREDICTIONS)))


def record_run(tracking: Tracking, spec: Spec, result: Result) -> str:
    """A run that registers nothing: a blocked one, or one target's backtest."""
    run = _start(tracking, spec, result)
    _finish(tracking, run, result, "FAILED" if result.blocked else "FINISHED")
    return run


def _start(tracking: Tracking, spec: Spec, result: Result) -> str:
    run = tracking.start_run(spec.name, run_name(result), run_tags(result))
    tracking.log(run, params=run_params(result, spec))
    if result.source:
        tracking.log_source(run, result.source)
    return run


def _write_evidence(folder: Path, spec: Spec, frame: Result, assessed: Assessment) -> None:
    baseline = assessed.frozen.baseline
    assessed.holdout.to_parquet(folder / PREDICTIONS, index=False, use_dictionary=False)
    (folder / SPEC).write_text(spec.shareable(), encoding="utf-8")
    if baseline:
        baseline.predict(pd.DataFrame(index=[0])).to_parquet(folder / BASELINE, index=False)
    if assessed.stored_model:
        save_model(assessed.stored_model, folder / "model", _seen(frame))
    if assessed.reference:
        (folder / REFERENCE).write_text(dump_document(assessed.reference), encoding="utf-8")


def _register(registry: Registry, run: str, frame: Result, assessed: Assessment) -> Registered:
    target = assessed.result
    assert target.verdict
    missed = any(check.missed for check in target.checks)
    reason = target.reuse_holdout and target.reuse_holdout[:1000]
    attempt = Attempt(
        "", date.today(), str(target.model)[:300], assessed.recipe, target.verdict, missed, target.holdout, reason
    )
    tags = {"verdict": target.verdict, "status": str(target.status), "cut": str(frame.cut), "as_of": str(frame.as_of)}
    tags |= {"trained_through": _seen(frame), "reasons": " ".join(target.reasons), ATTEMPT: dump_document(attempt)}
    return registry.tracking.register(registry.model, run, tags, f"Predicts {target.question}.")


def _seen(frame: Result) -> str:
    assert frame.cut
    return str(frame.cut - timedelta(1))


def _finish(tracking: Tracking, run: str, result: Result, status: str = "FINISHED") -> None:
    with tracking.writing(run) as folder:
        (folder / RESULT).write_text(dump_document(result), encoding="utf-8")
        write_review(result, folder)
    tracking.finish(run, status)
