"""The watch month by month: its figures as series for MLflow, and as charts and tables for the report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from timecut.drift.inputs import MATERIAL
from timecut.drift.months import month_name
from timecut.drift.sequential import MIN_CASES, Evidence
from timecut.drift.signals import Signals
from timecut.drift.watch import Watch
from timecut.exhibits import Chart, Exhibit, Listing, Series
from timecut.metrics.estimate import share_estimate
from timecut.records import Slice
from timecut.segments import span_of

Points = dict[str, dict[int, float]]
"""Series = month = value."""
CHARTED_CLAIMS = 4
CHARTED_FEATURES = 5
LISTED_FEATURES = 50
_SERIES_NAMES = {
    "event_rate": "had the event",
    "top_label_accuracy": "had the top label as their outcome",
    "option_rate": "had the outcome {option}",
    "lower_tail": "fell below the band",
    "upper_tail": "fell above the band",
    "both_tails": "fell outside the band",
    "automatic_error_rate": "were wrong (counting only those decided alone as {option})",
}
"""The documented names of MLflow series. Renaming one would split its history in two."""


def get_series_name(claim_key: str) -> str:
    quantity, _, option = claim_key.partition(":")
    return _SERIES_NAMES[quantity].format(option=option) if quantity in _SERIES_NAMES else claim_key


def monthly_figures(signals: Signals) -> dict[int, Slice]:
    """The headline figures of the cases that matured in each month that has any."""
    watched, figures = signals.watched, {}
    for month, rows in watched.scored_by_month(*signals.span).items():
        part = watched.scored.take(rows).reset_index(drop=True)
        figures[month] = Slice(
            "opened" if watched.timeline.horizon is None else "matured",
            month_name(month),
            len(rows),
            span_of(part),
            watched.kind.headline_metrics(part),
        )
    return figures


def monthly_points(signals: Signals, figures: dict[int, Slice], watch: Watch) -> Points:
    """A figure that is undefined in a month has no point there."""
    points: Points = {
        "cases_opened": _opened(signals),
        "cases_scored": {month: each.cases for month, each in figures.items()},
    }
    for month, each in figures.items():
        for name, figure in each.metrics.items():
            if figure.value is not None:
                points.setdefault(name, {})[month] = figure.value
    for claim, sums in signals.tallies:
        for side, totals in (("observed", sums.happened), ("stated", sums.stated)):
            points[f"{get_series_name(claim.key)} - {side}"] = dict(
                zip(sums.months, np.divide(totals, sums.cases).tolist(), strict=True)
            )
    for sort, columns in (("feature", signals.features), ("prediction", signals.predictions)):
        points |= {f"{sort} shift - {column.key}": _shifts(column) for column in columns}
    points["early events ratio"] = {month: seen / due for month, seen, due in _early(signals) if due >= 1}
    spans = [(each.alert.month, each.alert.cleared or "9999") for each in watch.episodes]
    active = sorted({*points["cases_opened"], *figures})
    points["open_alerts"] = {month: sum(start <= month_name(month) < end for start, end in spans) for month in active}
    return {name: values for name, values in points.items() if values}


def watch_exhibits(signals: Signals, watch: Watch) -> list[Exhibit]:
    first, last = signals.span
    months = range(first, last + 1)[-240:]
    if not months:
        return []
    exhibits = [*_claim_charts(signals, months), *_early_chart(signals), *_input_exhibits(signals, months)]
    if watch.episodes:
        alerts = [each.alert for each in reversed(watch.episodes)]
        rows = tuple((each.month, each.cleared or "open", each.signal, each.message) for each in alerts)
        columns = ("Opened", "Cleared", "Signal", "What changed")
        exhibits.append(Listing("alerts", "Every alert of this version", "The latest comes first.", columns, rows))
    basis = f"Months {month_name(months[0])} to {month_name(last)}"
    return [replace(each, basis=basis) for each in exhibits]


def _opened(signals: Signals) -> dict[int, float]:
    counted, (first, last) = signals.observed.features, signals.span
    counts = np.bincount(counted.months[counted.opened_in(first, last)] - first)
    return {first + at: float(count) for at, count in enumerate(counts) if count}


def _shifts(evidence: Evidence) -> dict[int, float]:
    """Cohen's h of the share that moved most, in each month by itself that has enough cases."""
    largest = (np.abs(evidence.size) * evidence.tested)[:, 0].max(axis=-1, initial=0) * MATERIAL
    kept = evidence.tested[:, 0].any(axis=-1)
    return dict(zip(evidence.windows.months[kept].tolist(), largest[kept].tolist(), strict=True))


def _early(signals: Signals) -> list[tuple[int, float, float]]:
    """Each watched month, with the events seen and expected in it."""
    if (arrivals := signals.arrivals) is None:
        return []
    seen, expected = arrivals.events.seen.sum(axis=0).tolist(), arrivals.events.expected.sum(axis=0).tolist()
    return [each for each in zip(arrivals.months.tolist(), seen, expected, strict=True) if each[0] >= signals.span[0]]


def _line(label: str, style: Literal["line", "guide"], months: Sequence[int], values: dict[int, float]) -> Series:
    names, points = tuple(map(month_name, months)), tuple(values.get(month) for month in months)
    return Series(label, style, names, points)


def _claim_charts(signals: Signals, months: range) -> Iterator[Chart]:
    for at, (claim, sums) in enumerate(signals.tallies[:CHARTED_CLAIMS]):
        if not sums.months:
            continue
        found = {
            month: share_estimate(happened / cases, int(cases))
            for month, happened, cases in zip(sums.months, sums.happened, sums.cases, strict=True)
        }
        shares = [found.get(month) for month in months]
        observed = Series(
            "Observed",
            "points",
            tuple(map(month_name, months)),
            tuple(each.value if each else None for each in shares),
            tuple(each.low if each else None for each in shares),
            tuple(each.high if each else None for each in shares),
            tuple(not each or each.n < MIN_CASES for each in shares),
        )
        stated = dict(zip(sums.months, np.divide(sums.stated, sums.cases).tolist(), strict=True))
        yield Chart(
            f"watch_{at}",
            f"Cases that {claim.description}, month by month",
            "By the month in which the answer fell due, with 95% intervals. One month in twenty misses its interval "
            "by chance; an alert needs more.",
            "Month",
            "Share of cases",
            (_line("Stated", "line", months, stated), observed),
            "label",
            "share",
        )


def _early_chart(signals: Signals) -> Iterator[Chart]:
    if early := _early(signals):
        months = [month for month, _, _ in early]
        yield Chart(
            "early",
            "Early reading: events in pending cases",
            "Against what the model and the usual timing of events imply. It is no part of the gate.",
            "Month",
            "Events",
            (
                _line("Expected", "line", months, {month: due for month, _, due in early}),
                _line("Seen", "line", months, {month: seen for month, seen, _ in early}),
            ),
            "label",
        )


def _input_exhibits(signals: Signals, months: range) -> Iterator[Exhibit]:
    shifts = {each.key: found for each in (*signals.features, *signals.predictions) if (found := _shifts(each))}
    if not shifts:
        return
    recent = {name: float(np.mean(list(values.values())[-3:])) for name, values in shifts.items()}
    names = sorted(recent, key=recent.__getitem__, reverse=True)
    material = _line("Material", "guide", months, dict.fromkeys(months, MATERIAL))
    about = "How far the share that moved most is from the validated holdout's (Cohen's h)."
    yield Chart(
        "inputs",
        "The inputs and predictions that moved most",
        f"{about} A small month passes the line by chance; an alert needs more.",
        "Month of opening",
        "Shift",
        (material, *(_line(name, "line", months, shifts[name]) for name in names[:CHARTED_FEATURES])),
        "label",
    )
    rows = tuple((name, recent[name], max(shifts[name].values())) for name in names[:LISTED_FEATURES])
    yield Listing("shifts", "Shift by column", about, ("Column", "Mean of the last 3 months", "Largest month"), rows)
