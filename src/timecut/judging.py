"""From a holdout's predictions to figures and a verdict."""

from dataclasses import replace
from datetime import timedelta
from operator import gt, lt

import numpy as np
import pandas as pd

from timecut.attempts import Terms
from timecut.cases import Cohort
from timecut.freezing import Frozen
from timecut.gate import Check, demand_whole_interval, reasons_of, verdict_of
from timecut.kinds.base import Kind, Metrics, scored_rows
from timecut.metrics.estimate import share_estimate, undefined
from timecut.records import STATUS_OF, Counts, Span, TargetResult
from timecut.secrets import redact
from timecut.segments import by_month, by_segment, segment_rows, span_of
from timecut.spec import Gate, Spec
from timecut.timerules import MAX_MISSING_SHARE

BEFORE_CUT = "Training cases, before the cut"
_LOOSER = {"max_ece": gt, "min_auc": lt, "band_tolerance": gt, "min_cases": lt}


def outline(spec: Spec, cohort: Cohort, holdout: pd.DataFrame) -> TargetResult:
    """What can be said of a target before any figure: what it predicts, and on how many cases."""
    kind = cohort.kind
    return TargetResult(
        cut=cohort.cut,
        kind=kind.target.kind,
        question=kind.question(spec.data),
        where=tuple(expression for expression in (spec.data.where, kind.target.where) if expression),
        horizon=str(kind.target.horizon) if kind.target.horizon else None,
        inputs=tuple(cohort.input_names),
        model_uri=kind.target.uri and redact(kind.target.uri),
        headline=kind.headline,
        holdout=span_of(scored_rows(holdout[["opened", "status"]])),
        counts=cohort.counts(holdout),
        loosened=_loosened(kind.target.gate),
    )


def judge(spec: Spec, cohort: Cohort, frozen: Frozen, holdout: pd.DataFrame, terms: Terms) -> TargetResult:
    kind, result = cohort.kind, outline(spec, cohort, holdout)
    if frozen.model is None:
        why = f"There is no model: {frozen.stub}."
        nothing = dict.fromkeys(kind.headline, undefined("there is no model"))
        return _gated(replace(result, metrics=nothing, sentence=why, stub=True), [Check("model", "too_few", why)])
    scored = scored_rows(holdout)
    plain = baseline_predictions(frozen, scored)
    metrics = figures(kind, scored, plain, result.counts)
    if frozen.stub:
        checks = [Check("model", "too_few", f"This is a stub, with the baseline alone: {frozen.stub}.")]
    else:
        checks = [*kind.checks(scored, metrics), *_segment_checks(kind, scored), *_missing_check(result.counts)]
        checks = demand_whole_interval(checks) if terms.whole_interval else checks
        checks += _stops_short(result.holdout, terms)
    spent = _spent_note(cohort)
    if spent and any(check.standing == "too_few" for check in checks):
        checks.insert(0, Check("spent_holdout", "too_few", spent))
    result = replace(
        result,
        metrics=metrics,
        sentence=kind.sentence(scored, metrics),
        model=frozen.model.name,
        stub=bool(frozen.stub),
        training=frozen.training,
        baseline_model=frozen.baseline.name if frozen.baseline else None,
        baseline={} if plain is None else kind.headline_metrics(_outcomes_of(cohort, scored).join(plain)),
        segments=by_segment(kind, scored),
        months=by_month(kind, scored),
        reuse_holdout=terms.reuse_holdout,
        notes=(*_closing_note(metrics), *frozen.notes, *([spent] if spent else [])),
        exhibits=(*kind.exhibits(scored), *(replace(each, basis=each.basis or BEFORE_CUT) for each in frozen.exhibits)),
    )
    return _gated(result, checks)


def baseline_predictions(frozen: Frozen, scored: pd.DataFrame) -> pd.DataFrame | None:
    return frozen.baseline.predict(pd.DataFrame(index=scored.index)) if frozen.baseline else None


def figures(kind: Kind, scored: pd.DataFrame, baseline: pd.DataFrame | None, counts: Counts) -> Metrics:
    metrics = kind.metrics(scored, baseline)
    if counts.not_closed:
        matured = counts.scored + counts.missing + counts.not_closed
        metrics["closed_share"] = share_estimate(1 - counts.not_closed / matured, matured)
    return metrics


def _outcomes_of(cohort: Cohort, scored: pd.DataFrame) -> pd.DataFrame:
    """Without the model's predictions, whose options may be spelled otherwise than the baseline's."""
    return scored.filter(cohort.case_columns)


def _loosened(gate: Gate) -> tuple[str, ...]:
    given, usual = gate.model_dump(), Gate().model_dump()
    keys = (key for key, looser in _LOOSER.items() if looser(given[key], usual[key]))
    return tuple(f"{key} = {given[key]:g} (by default {usual[key]:g})" for key in keys)


def _gated(result: TargetResult, checks: list[Check]) -> TargetResult:
    verdict = verdict_of(checks)
    return replace(result, checks=tuple(checks), verdict=verdict, reasons=reasons_of(checks), status=STATUS_OF[verdict])


def _segment_checks(kind: Kind, scored: pd.DataFrame) -> list[Check]:
    checks = []
    for column, value, rows in segment_rows(scored) if kind.target.gate.each_segment else ():
        part, which = scored.take(rows).reset_index(drop=True), f"{column} = {value}"
        for check in kind.checks(part, kind.metrics(part)):
            if check.standing != "clear":
                checks.append(Check(f"{check.name} ({which})", check.standing, f"For {which}: {check.reason}"))
    return checks


def _missing_check(counts: Counts) -> list[Check]:
    share = counts.missing / max(counts.missing + counts.scored, 1)
    if share <= MAX_MISSING_SHARE:
        return []
    reason = (
        f"{share:.1%} of matured cases lack an outcome or a prediction; above {MAX_MISSING_SHARE:.0%} there is no pass."
    )
    return [Check("missing", "too_few", reason)]


def _stops_short(holdout: Span, terms: Terms) -> list[Check]:
    if not (terms.missed_through and holdout.end and holdout.end < terms.missed_through - timedelta(31)):
        return []
    reason = (
        f"This model has missed on cases opened through {terms.missed_through}; an earlier period cannot undo that."
    )
    return [Check("spent_holdout", "too_few", reason)]


def _spent_note(cohort: Cohort) -> str | None:
    if not np.any(replace(cohort, spent_through=None).holdout & ~cohort.holdout):
        return None
    return (
        f"An earlier attempt missed on the cases opened through {cohort.spent_through}, which spent them: this changed "
        'model is gated only on later ones. Try changes with backtest, or give --reuse-holdout "reason".'
    )


def _closing_note(metrics: Metrics) -> list[str]:
    if "closed_share" not in metrics:
        return []
    share = metrics["closed_share"].value
    return [f"The estimate holds only if a case closes within the horizon, as {share:.0%} of matured cases did."]
