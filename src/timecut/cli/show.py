"""A command's answer in the terminal: the verdict, why, and where to look next."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from timecut.cli.commands import Written
from timecut.exhibits import Listing
from timecut.findings import Finding
from timecut.metrics.estimate import Estimate
from timecut.records import Counts, Result, Slice, TargetResult
from timecut.report.tables import grid_of
from timecut.report.terms import metric_text, term
from timecut.report.verdicts import overrides
from timecut.runtime.progress import announce
from timecut.wording import basis, capital, counted, dates, first, value_of
lazy from timecut.story import Chapter

_COLOURS = {"pass": "bold green", "fail": "bold red", "insufficient": "bold yellow"}
_MOST_ROWS = 20
_LISTINGS = {"score": ("buckets", "options", "routes", "thresholds"), "validate": ("routes", "thresholds", "cascade")}


def show(answer: Any) -> None:
    if isinstance(answer, Result):
        _result(answer)
    elif isinstance(answer, Written):
        _path("Wrote", answer.path)
        _say(answer.message)
    elif hasattr(answer, "runs"):
        for run in answer.runs:
            _say(f"\n{run.spec}: exit code {run.exit_code}", "dim", wrap=False)
            if run.result:
                _result(run.result)
    elif hasattr(answer, "chapters"):
        _say(f'\nTo review these runs in MLflow: timecut ui "{answer.folder}"', "bold", wrap=False)
    elif hasattr(answer, "same_data"):
        _metrics(answer.metrics)
        _say("" if answer.differing else "Every recorded figure follows from the stored predictions and outcomes.")
        _say("It is the data that the run used." if answer.same_data else "")
    else:
        _result(answer.result)


def show_chapter(chapter: Chapter) -> None:
    announce("")
    _say(f"\n{chapter.title}", "bold underline")
    _say(f"$ {chapter.command}", "dim", wrap=False)
    _result(chapter.result)
    _say(f"Exit code {chapter.result.exit_code}", "dim")


def _result(result: Result) -> None:
    when = [f"{label} {day}" for label, day in (("cut", result.cut), ("as of", result.as_of)) if day]
    rejected = [counted(result.rejected_rows, "rejected row")] if result.rejected_rows else []
    _say(", ".join([result.name, *when, *rejected]), "bold")
    explaining = result.command == "check"
    _findings(result.findings, every=explaining)
    if explaining:
        for title, lines in (("Verified", result.verified), ("Not verified", result.unverified)):
            _say(title if lines else "", "bold")
            _points(lines)
    for name, target in result.targets.items():
        _target(name, target, result.command)
    if result.blocked and not explaining:
        _say("Blocked: nothing was fitted, scored or registered.", "bold red")
    if result.report:
        _path("\nReport:", result.report)


def _findings(findings: Sequence[Finding], *, every: bool) -> None:
    urgent = [each for each in findings if each.blocking or each.check == "delivery" or every]
    others = [each.message for each in findings if each not in urgent]
    for finding in urgent:
        label = "Blocking" if finding.blocking else "Cleared" if finding.cleared else "Finding"
        _say(f"{label}: {finding.message}", "red" if finding.blocking else "")
        _points(finding.examples)
    for message in others[:2]:
        _say(f"Finding: {message}", "dim")
    _say(f"The report has {counted(len(others) - 2, 'more finding')}." if others[2:] else "", "dim")


def _target(name: str, target: TargetResult, command: str) -> None:
    _heading(name, target, gated=command in ("validate", "recalibrate"))
    _say(capital(target.question), "dim", indent=2)
    _say(target.model_error or "", "red", indent=2, wrap=False)
    _say(target.sentence, indent=2)
    if target.backtest:
        _backtest(target)
    elif target.metrics:
        names = [metric for metric in target.metrics if "." not in metric] if command == "score" else target.headline
        _metrics({metric: target.metrics[metric] for metric in (*names, "closed_share") if metric in target.metrics})
        _say(f"On {basis(target.counts.scored, target.holdout)}.", "dim", indent=2)
    if command in ("check", "score"):
        _counts(target.counts)
    _listings(target, _LISTINGS.get(command, ()))
    _segments(target, target.segments if command == "score" else ())
    _points(target.reasons if target.verdict != "pass" else ())
    _points(overrides(target.loosened, None))
    _points([target.comparison.sentence] if target.comparison and command != "monitor" else ())
    flagged = [each for each in (*target.segments, *reversed(target.months)) if each.flagged]
    _points(first([f"{each.column} = {each.value}: {each.flagged}" for each in flagged], 5))
    _points(target.notes if command in ("score", "status") else ())
    for alert in target.alerts:
        state = f"Alert, cleared in {alert.cleared}" if alert.cleared else "ALERT"
        _say(f"{state} ({alert.signal}, {alert.month}): {alert.message}", "" if alert.cleared else "red", indent=2)
    for signature in target.signatures:
        _say(f"Signed by {signature.name} on {signature.day}. {signature.note}", indent=2)
    if command == "status" and target.attempts:
        _say(f"MLflow run {target.run_id}", "dim", indent=2)
        rows = [
            (each.version, str(each.day), each.verdict, dates(each.holdout), each.model) for each in target.attempts
        ]
        _table(("Version", "Day", "Verdict", "Holdout", "Model"), rows[-_MOST_ROWS:])


def _heading(name: str, target: TargetResult, *, gated: bool) -> None:
    """Outside the gate an old PASS beside a new alert would mislead, so the status stands alone."""
    heading = Text(f"\n{_safe(name)}", "bold")
    if gated and target.verdict:
        heading.append(f"  {target.verdict.upper()}", _COLOURS[target.verdict])
    if target.model_version:
        role = "the champion" if target.promoted else "not promoted" if gated else ""
        about: tuple[str | None, ...] = (
            f"version {target.model_version}",
            "" if gated else target.status,
            role,
            "a stub" * target.stub,
        )
        about += ("cannot run",) if target.model_error else ()
        heading.append("  " + ", ".join(filter(None, about)), "not bold")
    Console().print(heading)


def _listings(target: TargetResult, keys: Sequence[str]) -> None:
    for listing in target.exhibits:
        if isinstance(listing, Listing) and listing.key in keys:
            grid = grid_of(listing, _MOST_ROWS)
            _table(grid.columns, [[cell.text for cell in row.cells] for row in grid.rows])


def _metrics(metrics: dict[str, Estimate]) -> None:
    _table(
        ("Figure", "Value (95% interval)"),
        [(term(name).label, metric_text(name, each)) for name, each in metrics.items()],
    )


def _counts(counts: Counts) -> None:
    told = [f"{count:,} {name.replace('_', ' ')}" for name, count in vars(counts).items() if count or name == "scored"]
    _say(f"Cases: {', '.join(told)}.", indent=2)


def _segments(target: TargetResult, segments: Sequence[Slice]) -> None:
    rows = [(f"{each.column} = {each.value}", f"{each.cases:,}", *_values(target, each.metrics)) for each in segments]
    _table(("Segment", "Cases", *target.headline), rows[:_MOST_ROWS])
    _say(f"and {len(rows) - _MOST_ROWS:,} more; --json has them all." if rows[_MOST_ROWS:] else "", "dim", indent=2)


def _backtest(target: TargetResult) -> None:
    rows = [
        (str(each.cut or "random split"), f"{each.counts.scored:,}", *_values(target, each.metrics), str(each.verdict))
        for each in (*target.backtest, target.random_split)
        if each
    ]
    _table(("Cut", "Scored", *target.headline, "Verdict"), rows)


def _values(target: TargetResult, metrics: dict[str, Estimate]) -> list[str]:
    return [value_of(metrics[name], share=term(name).share) for name in target.headline]


def _table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        table = Table(*map(_safe, columns), box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
        for row in rows:
            table.add_row(*(Text(_safe(cell)) for cell in row))
        Console(markup=False).print(Padding.indent(table, 2))


def _points(lines: Iterable[str]) -> None:
    for line in lines:
        _say(f"- {line}", indent=2)


def _path(label: str, path: str) -> None:
    _say(f"{label} {path}", wrap=False)


def _say(text: str, style: str = "", *, indent: int = 0, wrap: bool = True) -> None:
    """As `Text`, so that brackets in a user's words are never taken for markup. A log gets whole lines."""
    if text:
        console, words = Console(), Text(_safe(text), style)
        if wrap and console.is_terminal:
            console.print(Padding.indent(words, indent))
        else:
            console.print(Text(" " * indent) + words, soft_wrap=True)


def _safe(text: str) -> str:
    """Without control characters, with which a value in the data could redraw the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
