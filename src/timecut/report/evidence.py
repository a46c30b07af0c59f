"""The parts of a target's result that every kind has, as charts and tables like its own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from timecut.exhibits import Cell, Chart, Exhibit, Listing, Series
from timecut.metrics.estimate import Estimate
from timecut.records import Result, Slice, Span, TargetResult
from timecut.report.terms import term
from timecut.wording import basis, dates

MAX_MONTHS_DRAWN = 120
LEAST_SHOWN = 5
"""The dates and figures of a smaller segment or month would come close to showing its cases."""
_WITHHELD = Estimate(None, None, None, 0)
_AS_STATED = "What was stated, and what happened"
STANDINGS = {
    "clear": "Met",
    "met": "Met, narrowly",
    "too_few": "Cannot tell yet",
    "missed_within_chance": "Missed, within chance",
    "missed": "Missed",
}


@dataclass(frozen=True)
class Stage:
    """Some of the cases, and what became of them."""

    key: str
    label: str
    count: int
    meaning: str


def has_evidence(result: Result, target: TargetResult) -> bool:
    """There is none on a target that met an error, or on a recalibration that had to wait for more cases."""
    return bool(target.kind) and (result.command != "recalibrate" or bool(target.metrics))


def stages(result: Result, target: TargetResult) -> list[Stage]:
    counts = target.counts
    waits = "Not matured by the as-of date" if result.as_of else "No outcome yet"
    left_out = (
        "Opened after the as-of date, filtered out, spent, or left out by a finding."
        if result.as_of
        else "Filtered out."
    )
    every = [
        Stage(
            "trained",
            "Training",
            counts.trained,
            f"Known before the cut. {_opened('Those used opened', target.training)}",
        ),
        Stage(
            "waiting", "Pending at the cut", counts.pending_at_cut, "Opened before the cut, matured too late. Unused."
        ),
        Stage("scored", "Scored", counts.scored, f"The figures rest on these. {_opened('Opened', target.holdout)}"),
        Stage("other", "Not closed", counts.not_closed, "Matured, but did not close within the horizon."),
        Stage("other", "Missing", counts.missing, "They lack an outcome or a prediction."),
        Stage("waiting", "Pending", counts.pending, f"{waits}, so not scored."),
        Stage("excluded", "Excluded", counts.excluded, left_out),
    ]
    return [stage for stage in every if stage.count or stage.key == "scored"]


def _opened(words: str, span: Span) -> str:
    return f"{words} {dates(span)}." if span.start else ""


def scored_basis(target: TargetResult) -> str:
    return basis(target.counts.scored or max((each.n for each in target.metrics.values()), default=0), target.holdout)


def basis_of(exhibit: Exhibit, result: Result, target: TargetResult) -> str:
    if result.command == "backtest":
        return f"Only cases from before the cut of {result.cut}"
    return exhibit.basis or scored_basis(target)


def exhibits_of(target: TargetResult) -> list[Exhibit]:
    """Every chart and table of a target."""
    return [*target.exhibits, *figures(target), *comparison(target), *segments(target), *months(target)]


def charts(result: Result, name: str) -> dict[str, Chart]:
    return {each.key: each for each in exhibits_of(result.targets[name]) if isinstance(each, Chart)}


def own_exhibits(result: Result, target: TargetResult) -> list[tuple[str, list[Exhibit]]]:
    """The target's exhibits under their headings: those on the scored cases, and those on other cases."""
    scored, others = ([each for each in target.exhibits if bool(each.basis) == other] for other in (False, True))
    groups = {
        "backtest": [("At earlier cuts", [*target.exhibits])],
        "score": [(_AS_STATED, [*target.exhibits])],
        "monitor": [("What was watched", others), (_AS_STATED, scored)],
    }.get(result.command, [(_AS_STATED, scored), ("Chosen before the cut", others)])
    return [(heading, given) for heading, given in groups if given]


def figures(target: TargetResult) -> Iterator[Listing]:
    """Those of single options come last."""
    if names := sorted(target.metrics, key=lambda name: "." in name):
        yield Listing(
            "figures",
            "All figures",
            "Each with its 95% interval."
            + (f" The baseline knows no feature: it is {target.baseline_model}." if target.baseline else ""),
            ("Figure", "Meaning", "Value", "Baseline", "Cases"),
            tuple(
                (*term(name)[:2], target.metrics[name], target.baseline.get(name, ""), target.metrics[name].n)
                for name in names
            ),
            _shares(names),
        )


def comparison(target: TargetResult) -> Iterator[Listing]:
    if (compared := target.comparison) and compared.differences:
        yield Listing(
            "comparison",
            "Against the champion",
            "Paired on the same cases. A difference whose interval takes in 0 is within chance.",
            ("Figure", "Meaning", f"This minus version {compared.champion}"),
            tuple((*term(name)[:2], difference) for name, difference in compared.differences.items()),
            _shares(compared.differences),
            basis(max(each.n for each in compared.differences.values()), compared.holdout),
        )


def segments(target: TargetResult) -> Iterator[Listing]:
    """The headline figures, then any others."""
    if not target.segments:
        return
    flagged, count = sum(bool(each.flagged) for each in target.segments), len(target.segments)
    missing = f"{flagged:,} of {count:,} miss{'es' * (flagged == 1)}" if flagged else f"None of {count:,} misses"
    order = "Those come first, then the largest." if flagged else "The largest come first."
    caption = f"{missing} materially and beyond chance, allowing for their number. {order} A small one can miss unseen."
    ordered = sorted(target.segments, key=lambda each: (not each.flagged, -each.cases))
    what = ordered[0].column
    if any(each.column != what for each in ordered):
        what, ordered = "Segment", [replace(each, value=f"{each.column} = {each.value}") for each in ordered]
    yield _slices("segments", caption, what, ordered, target.headline)
    if others := [name for name in ordered[0].metrics if name not in target.headline]:
        unflagged = [replace(each, flagged=None) for each in ordered]
        yield _slices("segments_more", "In the same order.", what, unflagged, others)


def months(target: TargetResult) -> Iterator[Exhibit]:
    """The charts, then the table."""
    if not target.months:
        return
    when = f"in which cases {'matured' if target.months[0].column == 'matured' else 'opened'}"
    computed = [name for name in target.headline if sum(_shown(each, name).n > 0 for each in target.months) > 1]
    for name in sorted(computed, key=lambda name: name == "below_band")[:2]:  # An overrun is the costlier miss.
        yield _months_chart(target, name, f"Month {when}")
    table = _slices("months", f"By the month {when}, latest first.", "Month", target.months[::-1], target.headline)
    yield replace(table, basis=_basis_of_all(target.months))


def _basis_of_all(parts: Sequence[Slice]) -> str:
    """A watch's months, and those that a chart has room for, hold only some of the scored cases."""
    days = [day for each in parts for day in (each.holdout.start, each.holdout.end) if day]
    return basis(sum(each.cases for each in parts), Span(min(days, default=None), max(days, default=None)))


def _months_chart(target: TargetResult, name: str, x_label: str) -> Chart:
    drawn = {each.value: each for each in target.months}
    last = np.datetime64(max(drawn), "M")
    start = max(np.datetime64(min(drawn), "M"), last - np.timedelta64(MAX_MONTHS_DRAWN - 1, "M"))
    x = tuple(np.arange(start, last + np.timedelta64(1, "M")).astype(str).tolist())
    estimates = [_shown(drawn[month], name) if month in drawn else _WITHHELD for month in x]
    y, low, high = zip(*((each.value, each.low, each.high) for each in estimates), strict=True)
    whole = target.metrics.get(name, _WITHHELD).value
    return Chart(
        f"months_{name}",
        f"{term(name).label}, by month",
        "A month has few cases: read the intervals, not the points."
        + " Chance alone lifts a month's error above that of all cases." * (name == "ece")
        + f" Only the latest {len(x)} months are drawn." * (x[0] > min(drawn)),
        x_label,
        term(name).label,
        (
            Series("All scored cases", "guide", (x[0], x[-1]), (whole, whole)),
            Series("Month, with 95% interval", "points", x, y, low, high),
        ),
        "label",
        "share" if term(name).share else "number",
        _basis_of_all([drawn[month] for month in x if month in drawn]),
    )


def _shown(part: Slice, name: str) -> Estimate:
    estimate = part.metrics.get(name, _WITHHELD)
    return estimate if part.cases >= LEAST_SHOWN and estimate.value is not None else _WITHHELD


def _slices(key: str, caption: str, what: str, slices: Sequence[Slice], names: Sequence[str]) -> Listing:
    shown = [each for each in slices if each.cases >= LEAST_SHOWN or each.flagged]
    if small := len(slices) - len(shown):
        caption += f" Left out, lest they show single cases: {small:,} with under {LEAST_SHOWN} cases."
    rows: tuple[tuple[Cell, ...], ...] = tuple(
        (
            each.value,
            dates(each.holdout),
            each.cases,
            *(each.metrics.get(name) for name in names),
            f"Misses: {each.flagged}" if each.flagged else "",
        )
        for each in shown
    )
    columns = (what, "Opened", "Cases", *(term(name).label for name in names), "Note")
    return Listing(key, key.capitalize(), caption, columns, rows, _shares(names))


def _shares(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(term(name).label for name in names if term(name).share)
