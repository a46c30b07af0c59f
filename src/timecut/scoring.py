"""Figures for a log of predictions, at once: no spec, server or store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from timecut import __version__
from timecut.arrays import Mask
from timecut.cases.rejection import set_aside
from timecut.cases.typed import read_columns
from timecut.decisions.exhibits import decision_exhibits
from timecut.decisions.figures import Decisions, decision_metrics, decision_sentence
from timecut.decisions.routes import fit_routes
from timecut.errors import InputError
from timecut.kinds import checked_kind, kind_of
from timecut.kinds.base import SEGMENT, Columns, Kind
from timecut.kinds.choice_exhibits import doubt_listing, doubt_metrics
from timecut.logs import Asked, in_answers, in_columns, questions_in
from timecut.metrics.estimate import Estimate
from timecut.models.answers import Answers
from timecut.models.base import Model, Training
from timecut.periods import Period
from timecut.reading import Table, names_in, open_source
from timecut.reading.format import Format
from timecut.records import Counts, Result, Slice, Source, TargetResult
from timecut.segments import by_segment, read_segments
from timecut.spec import Data, Target
lazy from timecut.report import page


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, Estimate]
    """Empty for a log with several questions, which are never pooled."""
    rejected_rows: int
    counts: Counts
    sentence: str
    segments: tuple[Slice, ...]
    result: Result = field(repr=False)
    """The same figures as the report draws them."""
    questions: dict[str, TargetResult] = field(default_factory=dict, repr=False)
    """For a log of answers: each question by itself."""

    def figures(self) -> dict[str, Figure]:
        return self.result.figures()

    def _repr_html_(self) -> str:
        return self.result._repr_html_()


def score(
    data: str | Path | pd.DataFrame,
    stated: str | Sequence[str] | Mapping[str, str] = (),
    outcome: str | None = None,
    *,
    event: Sequence[str] = (),
    band: bool | tuple[float, float] = False,
    ordered: bool = False,
    triage: Mapping[str, Any] | None = None,
    costs: Mapping[str, Any] | None = None,
    by: str | Sequence[str] = (),
    where: str | None = None,
    report: str | Path | None = None,
    format: Format | None = None,
) -> Scores:
    """One `stated` column is an event's probability; several are a choice's, or with `band` a band's edges.

    In a log of answers `stated` names questions (by default all), and `outcome` the key that holds the true answers.
    `triage` and `costs` take the keys that they have in a spec.
    """
    names, by = ([each] if isinstance(each, str) else list(each) for each in (stated, by))
    columns = [*stated.values()] if isinstance(stated, Mapping) else names
    source = open_source(data, format)
    questions = questions_in(source.names, columns, outcome)
    if questions and (band or ordered):
        raise InputError("--band and --ordered are for columns; in a log of answers, each answer has its type.")
    if not questions and not (columns and outcome):
        raise InputError("Give --stated, the predictions' columns, and --outcome, the column with what happened.")
    if report and isinstance(data, str | Path) and Path(report).resolve() == Path(data).expanduser().resolve():
        raise InputError(f"--report would write over {data}. Give it another name.")
    wanted = [name for question in questions for name in question.columns] or [*columns, str(outcome)]
    table = source.read([*wanted, *by, *(names_in(where, source.names) if where else ())])
    kept = table.take(table.matches(where)) if where else table
    if not len(kept):
        raise InputError(f"{table.name}: no row {'matches --where' if where else 'is below the header'}.")

    if questions:
        asked = in_answers(kept, questions, event)
    else:
        named = stated if isinstance(stated, Mapping) else columns
        asked = [in_columns(kept, named, str(outcome), event=event, band=band, ordered=ordered)]
    parts = [_read(each, kept, {"triage": triage, "costs": costs}) for each in asked]
    rejected = int(set_aside(kept, _impossible(parts), None).sum())
    segments, results = read_segments(kept, by).add_prefix(SEGMENT), {}
    for part in parts:
        judged = _judged(part, segments, doubts=bool(questions))
        counts = replace(judged.counts, excluded=len(table) - int(part.asked.rows.sum()))
        results[part.asked.name] = replace(judged, counts=counts, where=(where,) if where else ())
    result = _reported(table, rejected, results, report)
    several = TargetResult(sentence=f"{len(results)} questions, each judged by itself.")
    only = several if len(results) > 1 else results[asked[0].name]
    by_question = results if questions else {}
    return Scores(only.metrics, rejected, only.counts, only.sentence, only.segments, result, by_question)


@dataclass(frozen=True)
class _Part:
    asked: Asked
    target: Target
    kind: Kind
    """Without routes, whose figures come from only some of the rows."""
    columns: Columns


def _read(asked: Asked, table: Table, routes: Mapping[str, object]) -> _Part:
    target = Target.checked({**asked.keys, **routes, "horizon": "0 days"}, asked.name)
    # A question with no true answer yet has no outcome column, which only a spec must name.
    checked_kind(target.model_copy(update={"outcome": target.outcome or "outcome"}), Data(opened=""), asked.name)
    kind = kind_of(target.model_copy(update=dict.fromkeys(routes)))
    return _Part(asked, target, kind, read_columns(table, kind, asked.alike))


def _impossible(parts: Sequence[_Part]) -> dict[str, Mask]:
    causes: dict[str, Mask] = {}
    for part in parts:
        for cause, rows in part.columns.impossible.items():
            causes[cause] = (rows & part.asked.rows) | causes.get(cause, False)
    return causes


def _judged(part: _Part, segments: pd.DataFrame, *, doubts: bool) -> TargetResult:
    kind, columns, no_days = part.kind, part.columns, np.zeros(0, "datetime64[D]")
    inputs = pd.DataFrame(dict(columns.stated))
    # Stated predictions are fitted on nothing.
    model = kind.fit(
        Training(inputs[:0], (), no_days, no_days, pd.DataFrame({"outcome": []}), date.min, Period())
    ).model
    frame = model.predict(inputs).assign(outcome=np.nan if columns.outcome is None else columns.outcome)
    possible = np.logical_and.reduce([part.asked.rows, *(~rows for rows in columns.impossible.values())])
    known, answered = frame["outcome"].notna().to_numpy(), kind.answered(frame)
    rows = possible & known & answered
    scored = pd.concat([frame, segments], axis=1)[rows].reset_index(drop=True)
    pending, missing = int((possible & ~known).sum()), int((possible & known & ~answered).sum())
    metrics = kind.metrics(scored)
    result = TargetResult(
        counts=Counts(scored=len(scored), pending=pending, missing=missing),
        metrics=metrics,
        kind=kind.target.kind,
        question=part.asked.question,
        sentence=kind.sentence(scored, metrics),
        headline=kind.headline,
        segments=by_segment(kind, scored),
        exhibits=tuple(kind.exhibits(scored)),
    )
    if doubts and (possible & answered).any():
        result = _with_doubts(result, Answers(frame[possible & answered]), ordered=part.asked.ordered)
    if part.target.triage or part.target.costs:
        result = _with_routes(result, model, scored, inputs[rows], part.target)
    return result


def _with_doubts(result: TargetResult, answers: Answers, *, ordered: bool) -> TargetResult:
    """An answer's doubt shows without its true answer, so pending ones count too."""
    listing = doubt_listing(answers, ordered=ordered)
    exhibits = (*(each for each in result.exhibits if each.key != listing.key), listing)
    return replace(result, metrics=result.metrics | doubt_metrics(answers, ordered=ordered), exhibits=exhibits)


def _with_routes(
    result: TargetResult, model: Model, scored: pd.DataFrame, inputs: pd.DataFrame, target: Target
) -> TargetResult:
    """A log has no cut, so its first half certifies the thresholds and its second half tests them."""
    half = len(scored) // 2 if target.triage else 0
    fitted = fit_routes(model, scored[:half], inputs[:half], target)
    routed = fitted.model.predict(inputs[half:]).assign(outcome=scored["outcome"].array[half:])
    decisions = Decisions(routed, target)
    halves = f"The first {half:,} cases set the thresholds; figures on routes are from the other {len(routed):,}."
    return replace(
        result,
        metrics=result.metrics | decision_metrics(decisions),
        sentence=f"{result.sentence} {decision_sentence(decisions)}",
        notes=(halves, *fitted.notes) if half else fitted.notes,
        exhibits=(*result.exhibits, *decision_exhibits(decisions), *fitted.exhibits),
    )


def _reported(table: Table, rejected: int, targets: dict[str, TargetResult], report: str | Path | None) -> Result:
    result = Result(
        name=table.name,
        command="score",
        cut=None,
        as_of=None,
        rejected_rows=rejected,
        report=str(Path(report).absolute()) if report else None,
        findings=(),
        targets=targets,
        source=Source(table.name, table.fingerprint, len(table)),
        code_version=__version__,
        day=date.today(),
    )
    if report:
        try:
            Path(report).write_text(page(result), encoding="utf-8")
        except OSError as error:
            raise InputError(f"--report: {report} cannot be written: {error.strerror}. Give another path.") from None
    return result
