"""What the checks found, what they verified and what they could not, in words."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from timecut.cases.cases import Cases
from timecut.cases.cohort import Cohort
from timecut.errors import suggestion
from timecut.findings import Checked, Finding
from timecut.leakage.leak import Leak
from timecut.leakage.sample import MIN_CASES
from timecut.periods import as_date
from timecut.spec import Spec

_DROP_OR_CLEAR = "Take it out of the spec or, if it was known at opening, say why in data.cleared."
STATISTICAL = {
    "gives_answer": _DROP_OR_CLEAR,
    "gives_answer_together": "Take the late one out or, if all were known at opening, say why in data.cleared.",
    "certain_outcome": _DROP_OR_CLEAR,
    "filled_once_closed": _DROP_OR_CLEAR,
    "follows_closing": _DROP_OR_CLEAR,
    "grows_with_time": _DROP_OR_CLEAR,
    "date_after_opened": _DROP_OR_CLEAR,
    "stated_is_outcome": "Name the column of predictions or, if this is it, say so in data.cleared.",
    "same_case_twice": "Remove the repeats or, if they are other cases, say why under same_case_twice in data.cleared.",
    "restated": "Values that were restated before they were first seen may carry the outcome too. Give data.history, "
    "take it out of the spec, or say why it is no leak in data.cleared.",
    "where_selects_on_outcome": "Drop that condition (open_when marks live cases), or say why in data.cleared.",
}
"""The remedy for each check that `data.cleared` can lift."""
_REMEDIES = STATISTICAL | {
    "duplicate_id": "Keep one row for each case, or list more columns in data.id.",
    "feature_is_outcome": "Take it out of the spec.",
    "recorded_after_opened": "Take it out of the spec, give its earlier values in data.history, or list it in "
    "data.write_once if it is never overwritten.",
}
MAX_SHOWN_LENGTH = 60


@dataclass(frozen=True)
class Coverage:
    """What the screens looked at."""

    cases: int
    still_open: int
    features: tuple[str, ...]
    targets: frozenset[str]
    doubtful: tuple[str, ...]


def explain(
    leaks: Sequence[Leak], coverage: Coverage | None, cases: Cases, cohorts: Mapping[str, Cohort], spec: Spec
) -> Checked:
    """`coverage` is None where no screen ran."""
    findings = [_finding(leak, cases, spec) for leak in leaks]
    findings += [*cases.findings, *(finding for cohort in cohorts.values() for finding in _too_few(cohort))]
    if coverage:
        findings += _cleared_in_vain(findings, spec)
    failed = {leak.check for leak in leaks if leak.blocking}
    flagged = {name for leak in leaks for name in leak.columns[:1] if leak.blocking}
    verified = [
        *_verified(cases, spec, failed, flagged),
        *(_screened(coverage, cases, failed, flagged) if coverage else ()),
    ]
    unverified = [*_unverified(cases, spec), *(_unscreened(coverage, cases) if coverage else ())]
    return Checked(
        tuple(sorted(findings, key=lambda finding: not finding.blocking)), tuple(verified), tuple(unverified)
    )


def _finding(leak: Leak, cases: Cases, spec: Spec) -> Finding:
    if leak.check == "duplicate_id":
        first, lines = cases.ids.iloc[leak.examples[0]], ", ".join(map(str, cases.lines[list(leak.examples)]))
        example = f"{cases.source.name}: the id {first} is on {cases.export.line_word}s {lines}."
        message = f"{leak.evidence} {_REMEDIES[leak.check]}"
        return Finding(leak.check, ", ".join(spec.data.id), leak.rows, True, message, examples=(example,))
    column = leak.columns[0] if leak.columns else None
    reason = spec.data.cleared.get(column or leak.check) if leak.blocking and leak.check in STATISTICAL else None
    blocking = leak.blocking and reason is None
    message = f"{leak.evidence} {_REMEDIES.get(leak.check, '') if blocking else ''}".strip()
    examples = tuple(_example(row, leak, cases, spec) for row in leak.examples)
    return Finding(leak.check, column, leak.rows, blocking, message, leak.target, examples, reason)


def _example(row: int, leak: Leak, cases: Cases, spec: Spec) -> str:
    export, facts = cases.export, []
    for name in (name for name in leak.columns if name in cases.inputs):
        facts.append(f"{name} = {_shown(cases.inputs[name].iloc[row])}")
        if leak.check == "restated":
            facts.append(f"now {_shown(export.restated[name].exported.iloc[row])}")
        if dated := cases.recorded.get(name):
            times = dated.days if dated.instants is None or np.isnat(dated.instants[row]) else dated.instants
            facts.append(f"recorded {_shown(times[row])}")
    facts.append(f"opened {cases.opened.days[row]}")
    if export.closed is not None:
        facts.append("still open" if np.isnat(export.closed[row]) else f"closed {export.closed[row]}")
    if leak.target and (outcome := cases.targets[leak.target].exported) is not None:
        facts.append(f"final outcome {_shown(outcome.iloc[row])}")
    named = f" ({cases.ids.iloc[row]})" if spec.data.id else ""
    return f"{export.line_word} {cases.lines[row]}{named}: {', '.join(facts)}"


def _shown(value: object) -> str:
    if isinstance(value, date | np.datetime64) and not pd.isna(value):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    if not isinstance(value, list) and pd.isna(value):
        return "empty"
    return f"{value:.10g}" if isinstance(value, float) else str(value)[:MAX_SHOWN_LENGTH]


def _too_few(cohort: Cohort) -> Iterator[Finding]:
    """A target with nothing to train on or to score, and the cut that would give it enough."""
    target, timeline, cut = cohort.kind.target, cohort.timeline, np.datetime64(cohort.cut)
    needs_training = target.stated is None and (not target.uri or target.refit)
    untrained = needs_training and not cohort.trained.any()
    if not untrained and (cohort.holdout & timeline.matured).any():
        return
    matured = cohort.included & timeline.matured
    least = target.gate.min_cases
    known, opened = np.sort(timeline.matures[matured]), np.sort(timeline.opened[matured])
    if not (cohort.cases.export.wanted & cohort.cases.targets[cohort.name].kept).any():
        advice = "No case passes where: check its values."
    elif len(known) < least:
        advice = f"Only {len(known):,} cases have matured by {timeline.as_of}, so no cut gives it {least:,}."
    else:
        earliest, latest = known[least - 1] + np.timedelta64(1, "D"), opened[-least]
        if needs_training and earliest > latest:
            advice = f"No cut gives it {least:,} cases to train on and as many to score: try a shorter horizon."
        elif untrained:
            advice = f"The earliest workable cut is {as_date(earliest)}, which gives it {least:,} cases or more."
        else:
            advice = f"The latest workable cut is {as_date(latest)}, which gives it {least:,} cases or more."
    if untrained:
        first = f" The first outcome is known on {known[0]}." if len(known) else ""
        message = f"{cohort.name} has no outcome to train on before the cut, {cut}.{first} {advice}"
    else:
        message = f"{cohort.name} has no matured case to score from the cut, {cut}, on. {advice}"
    yield Finding("nothing_to_train_on" if untrained else "nothing_to_score", None, 0, False, message, cohort.name)


def _cleared_in_vain(findings: Sequence[Finding], spec: Spec) -> Iterator[Finding]:
    known = {*spec.inputs, "same_case_twice", *(finding.column for finding in findings if finding.column)}
    for name in (name for name in spec.data.cleared if name not in known):
        message = f"data.cleared names {name!r}, which is no input, so it lifts nothing.{suggestion(name, known)}"
        yield Finding("cleared_unknown", name, 0, False, message)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(names)


def _verified(cases: Cases, spec: Spec, failed: set[str], flagged: set[str]) -> Iterator[str]:
    yield "All columns are present, and each case's dates are in order."
    if spec.data.id and "duplicate_id" not in failed:
        yield "No id is repeated."
    if "feature_is_outcome" not in failed:
        yield "No input is an outcome or the closing date."
    if dated := _listed(name for name in cases.recorded if name not in flagged):
        yield f"No value that was recorded after its case opened reaches a model: {dated}."
    if cases.export.logged:
        yield f"Taken from the history as they stood at opening: {_listed(cases.export.logged)}."
    if cases.export.compared:
        yield f"Compared with the data as of {_listed(sorted({str(each.since) for each in cases.export.compared}))}."


def _screened(coverage: Coverage, cases: Cases, failed: set[str], flagged: set[str]) -> Iterator[str]:
    if failed.isdisjoint({"holdout_in_training", "training_outcome_after_cut"}):
        yield "No holdout case, and no outcome from the cut on, is in training."
    clean = [name for name in coverage.features if name not in flagged and name not in coverage.doubtful]
    if clean and coverage.cases >= MIN_CASES and (coverage.targets or cases.closed is not None):
        yield (
            f"The screens found no sign of a leak in {len(clean):,} of {len(coverage.features):,} features, "
            f"on {coverage.cases:,} cases opened before the cut."
        )


def _unverified(cases: Cases, spec: Spec) -> Iterator[str]:
    dated = {*cases.recorded, *cases.export.logged}
    if undated := _listed(name for name in spec.inputs if name not in dated):
        yield f"No recorded date shows that these were known at opening: {undated}."
    if not spec.data.id:
        yield "Without data.id, a repeated row or a restated value may go unseen."


def _unscreened(coverage: Coverage, cases: Cases) -> Iterator[str]:
    if texts := _listed(str(name) for name, column in cases.inputs.items() if column.dtype == object):
        yield f"No screen reads passages, which may tell the outcome in words: {texts}."
    if not coverage.features:
        return
    if coverage.cases < MIN_CASES:
        yield f"The screens need {MIN_CASES} cases opened before the cut, and there are {coverage.cases}."
        return
    unseen = (name for name, each in cases.targets.items() if each.horizon is not None and name not in coverage.targets)
    if targets := _listed(unseen):
        yield f"The cases before the cut have too few outcomes, or all one, to screen the features against: {targets}."
    if rising := _listed(name for name in coverage.doubtful if name not in (*cases.recorded, *cases.export.logged)):
        yield f"These rise with the length of a case. Make sure that they are not added to while it runs: {rising}."
    if cases.closed is None:
        yield "Without data.closed, no screen can see a feature that grows while a case runs, or is set at closing."
    elif coverage.still_open < 10:
        yield "Too few cases opened before the cut are still open to show a feature that is filled in at closing."
