"""How a run reads in the MLflow UI: its name, description, metrics, parameters and tags."""

from collections.abc import Sequence

from timecut.drift.alert import Alert
from timecut.records import Result, TargetResult
from timecut.report.cards import blocked_markdown, summary_markdown
from timecut.spec import Spec
from timecut.store.tracking import Point

DESCRIPTION = "mlflow.note.content"


def run_name(result: Result) -> str:
    """The target and the verdict come first, since the table cuts long names short."""
    if result.blocked:
        return f"blocked: {result.command}, as of {result.as_of}"
    ((name, target),) = result.targets.items()
    how = "recalibrated, " * (result.command == "recalibrate")
    return f"{name}: {target.verdict or result.command}, {how}cut {result.cut}"


def run_tags(result: Result) -> dict[str, str]:
    """For a result with one target, or a blocked one."""
    tags = {"command": result.command, "data_hash": result.source.fingerprint if result.source else ""}
    tags |= {"spec_hash": result.spec_hash or "", "code_version": result.code_version or ""}
    if result.blocked:
        return tags | {"verdict": "blocked", DESCRIPTION: blocked_markdown(result)}
    ((name, target),) = result.targets.items()
    tags |= {f"{metric}_reason": str(each.reason) for metric, each in target.metrics.items() if each.value is None}
    tags |= {"verdict": target.verdict} if target.verdict else {}
    return tags | {"target": name, DESCRIPTION: summary_markdown(result, target)}


def alert_tags(alerts: Sequence[Alert]) -> dict[str, str]:
    """For a watch, and for the validation that it is grouped under, which is all that the table shows at first."""
    signals = sorted({alert.signal for alert in alerts if not alert.cleared})
    return {"alert": "open" if signals else "none", "alert_signals": ", ".join(signals) or "none"}


def run_params(result: Result, spec: Spec) -> dict[str, str]:
    params = {"cut": result.cut, "as_of": result.as_of, "features": ", ".join(spec.data.features)}
    for name, target in result.targets.items():
        keys = spec.targets[name]
        params |= {
            "kind": keys.kind,
            "model": target.model,
            "horizon": str(keys.horizon or ""),
            **keys.gate.model_dump(),
        }
        params |= {"holdout_start": target.holdout.start, "holdout_end": target.holdout.end}
    return {name: str(value) for name, value in params.items() if value not in (None, "")}


def run_metrics(target: TargetResult) -> list[Point]:
    """The headline first. An undefined figure is left out, with its reason as a tag: a NaN would break the page."""
    figures = sorted(target.metrics.items(), key=lambda each: each[0] not in target.headline)
    values = {name: figure.value for name, figure in figures} | vars(target.counts)
    values |= {f"{name}_{end}": getattr(figure, end) for name, figure in figures for end in ("low", "high")}
    return [Point(name, value) for name, value in values.items() if value is not None]
