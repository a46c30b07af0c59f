"""One target's monthly run, from its cases to its alerts and its figures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from timecut.cases import Cohort
from timecut.drift.alert import Alert
from timecut.drift.ledger import first_predictions
from timecut.drift.months import month_name, span_name
from timecut.drift.observed import Counted, Observed
from timecut.drift.reference import Reference
from timecut.drift.series import Points, monthly_figures, monthly_points, watch_exhibits
from timecut.drift.signals import Signals
from timecut.drift.stale import with_freshness, with_missing_outcomes
from timecut.drift.watch import Watch, with_evidence, with_restatement
from timecut.kinds.base import scored_rows
from timecut.models.base import Model
from timecut.records import Counts, TargetResult
from timecut.segments import by_segment, span_of
from timecut.wording import capital

GRAVEST = ("stale", "calibration", "coverage", "triage", "discrimination", "restatement", "feature", "prediction")


@dataclass(frozen=True)
class Watched:
    """A version as the store has it before the run."""

    validated: TargetResult
    model: Model
    reference: Reference
    watch: Watch
    ledger: Callable[[], Sequence[pd.DataFrame]]
    """Read when it is needed, and let go at once: it is as long as the holdout."""


@dataclass(frozen=True)
class Review:
    result: TargetResult
    watch: Watch
    holdout: pd.DataFrame
    page: pd.DataFrame
    """The first predictions to add to the ledger."""
    points: Points


def review(watched: Watched, cohort: Cohort, features: Counted, restated: str | None, today: date) -> Review:
    """Every whole month since the last one seen. `restated` says how cases that were already seen have changed."""
    cases, validated = cohort.cases, watched.validated
    predictions, page = first_predictions(cohort, watched.model, watched.ledger())
    holdout = cohort.frame(np.flatnonzero(cohort.holdout), predictions)
    to_date = _to_date(validated, cohort, holdout)
    signals = Signals(watched.reference, Observed(cohort, features, holdout))

    watch = before = watched.watch
    if cases.as_of >= before.as_of:  # An older file has nothing to add.
        watch = with_restatement(judge_months(watch, signals, validated.counts), restated)
    dates = [cases.opened.days] if cases.closed is None else [cases.opened.days, cases.closed]
    watch = with_freshness(watch, cases.as_of, today, dates)

    figures = monthly_figures(signals)
    result = replace(
        to_date,
        alerts=_alerts(before, watch),
        status=watch.status(validated.status),
        sentence=_sentence(signals, before, watch),
        months=tuple(figures.values()),
        exhibits=(*watch_exhibits(signals, watch), *to_date.exhibits),
    )
    return Review(result, watch, holdout, page, monthly_points(signals, figures, watch))


def judge_months(watch: Watch, signals: Signals, validated: Counts) -> Watch:
    """Open and clear alerts month by month. The last month seen is judged again, for outcomes that came late."""
    evidence, seen, last = signals.evidence, watch.month, signals.span[1]
    for month in range(seen, last + 1):
        watch = with_evidence(watch, evidence, month)
        if month > seen or month == last:  # Outcomes that have come since the last run clear their alert now, not then.
            watch = with_missing_outcomes(watch, signals.observed, validated, month)
    return replace(watch, month=max(seen, last))


def _alerts(before: Watch, after: Watch) -> tuple[Alert, ...]:
    """Those still open, and those that this run opened: the open ones first, then by how grave they are."""
    earlier = len(before.episodes)
    alerts = [each.alert for at, each in enumerate(after.episodes) if at >= earlier or not each.alert.cleared]
    return tuple(sorted(alerts, key=lambda alert: (bool(alert.cleared), GRAVEST.index(alert.signal), alert.early)))


def _to_date(validated: TargetResult, cohort: Cohort, holdout: pd.DataFrame) -> TargetResult:
    """The figures of all the cases scored since the cut. The verdict stays the validation's."""
    scored, kind = scored_rows(holdout), cohort.kind
    return replace(
        validated,
        reasons=(),
        checks=(),
        promoted=False,
        comparison=None,
        baseline={},
        predictions=None,
        holdout=span_of(scored),
        counts=cohort.counts(holdout),
        metrics=kind.headline_metrics(scored),
        segments=by_segment(kind, scored),
        exhibits=tuple(kind.exhibits(scored)),
    )


def _sentence(signals: Signals, before: Watch, after: Watch) -> str:
    count = len(after.open_alerts)
    alerts = f"{count or 'No'} {'alerts are' if count > 1 else 'alert is'} open."
    if after.month == before.month:
        return f"There is no new whole month after {month_name(after.month)}. {alerts}"
    observed, span = signals.observed, (before.month + 1, after.month)
    text = f"{capital(span_name(*span))}, {observed.features.opened_in(*span).sum():,} cases opened"
    if observed.timeline.horizon is not None:
        scored = sum(map(len, signals.watched.scored_by_month(*span).values()))
        text += f", and {scored:,} matured and were scored"
    if missing := observed.matured_as("missing", *span):
        text += f". {missing:,} more matured without an outcome or a prediction"
    return f"{text}. {alerts}"
