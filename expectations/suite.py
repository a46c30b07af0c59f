"""The suite that every run must get past, put together from a spec and its cases."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from great_expectations.expectations.core.expect_table_columns_to_match_set import ExpectTableColumnsToMatchSet
from great_expectations.expectations.expectation import Expectation

from timecut import expectations as ours
from timecut.arrays import Ints, Mask
from timecut.cases import Cases, Cohort
from timecut.cases.endings import Endings, endings_of, included
from timecut.cases.explaining import Coverage, explain
from timecut.cases.sources import ending_columns
from timecut.errors import TimecutError
from timecut.expectations.base import INSTANTS, leaks_in
from timecut.expectations.given import check_given
from timecut.expectations.running import run_ours
from timecut.findings import Checked
from timecut.leakage.leak import Leak, first_for_each_column, first_rows
from timecut.leakage.matching import differs, with_columns
from timecut.leakage.sample import drawn_rows
from timecut.spec import Spec
from timecut.timerules import Moments

_ROW_LEAKS = ("feature_is_outcome", "recorded_after_opened", "date_after_opened")
ID, OPENED, CLOSED, WANTED, INCLUDED = "[id]", "[opened]", "[closed]", "[wanted]", "[included]"


def check_cases(cases: Cases, cohorts: Mapping[str, Cohort], spec: Spec) -> Checked:
    """Every check, for a validation. The screens leave the holdout alone."""
    among = included(cases)
    frame = _frame(cases, among)
    leaks = _run(frame, list(_row_rules(cases, spec)))
    leaks += [*_filters(cases), *check_training(*cohorts.values())]
    screened, coverage = _screens(cases, spec, among, cases.cut, leaks)
    screened = list(first_for_each_column([*screened, *_stated_in_holdout(cases, spec, among)]))
    leaks += [*screened, *_twins(cases, spec, frame, [*leaks, *screened])]
    return explain([*leaks, *_restated(cases, among)], coverage, cases, cohorts, spec) + _given(cases, spec)


def check_new_cases(cases: Cases, spec: Spec, since: date) -> Checked:
    """The checks for a frozen model's new cases: those opened `since` a day."""
    among = included(cases) & (cases.opened.days >= np.datetime64(since))
    leaks = _run(_frame(cases, among | _entered_late(cases)), list(_row_rules(cases, spec)))
    screened, _ = _screens(cases, spec, among, None, leaks)
    # A frozen model is given the earliest value known, so no restatement can reach it.
    restated = (replace(leak, blocking=False) for leak in _restated(cases, included(cases)))
    return explain([*leaks, *screened, *restated], None, cases, {}, spec) + _given(cases, spec)


def check_rows(cases: Cases, spec: Spec) -> Checked:
    """The rules that a case can break before it has an outcome."""
    return explain(_run(_frame(cases, included(cases)), list(_row_rules(cases, spec))), None, cases, {}, spec)


def _entered_late(cases: Cases) -> Mask:
    """Holdout cases that the last run did not see. They get their first prediction now, so the row rules apply."""
    late, wanted = np.zeros(len(cases), bool), np.flatnonzero(cases.export.wanted)
    for added in (each.added for each in cases.export.compared if each.from_run):
        late[wanted[added[added < len(wanted)]]] = True  # Rejected rows come after the cases.
    return late & included(cases) & (cases.opened.days >= np.datetime64(cases.cut))


def _given(cases: Cases, spec: Spec) -> Checked:
    return Checked() if cases.export.table is None else check_given(cases.export.table, spec)


def _run(frame: pd.DataFrame, expectations: Sequence[Expectation]) -> list[Leak]:
    leaks = []
    for result in run_ours(frame, expectations):
        if "leaks" in result.result.get("details", {}):
            leaks += leaks_in(result.result)
        elif not result.success:
            raise TimecutError(f"The cases lack columns that were read: {result.result['details']}.")
    return leaks


def _frame(cases: Cases, among: Mask) -> pd.DataFrame:
    """The cases' own arrays, under the inputs' names and ours."""
    columns: dict[str, Any] = {str(name): column for name, column in cases.inputs.items()}
    columns |= {ID: cases.ids, WANTED: cases.export.wanted, INCLUDED: among}
    dates: dict[str, Moments] = {OPENED: cases.opened, **cases.export.dates}
    dates |= {_recorded(name): moments for name, moments in cases.recorded.items()}
    dates |= {} if cases.export.closed is None else {CLOSED: Moments(cases.export.closed)}
    for name, moments in dates.items():
        columns[name] = moments.days
        if moments.instants is not None:
            columns[name + INSTANTS] = moments.instants
    return pd.DataFrame(columns, copy=False)


def _recorded(name: str) -> str:
    return f"[{name} recorded]"


def _row_rules(cases: Cases, spec: Spec) -> Iterator[Expectation]:
    data = spec.data
    yield ExpectTableColumnsToMatchSet(column_set=[ID, OPENED, *spec.inputs], exact_match=False)
    if data.id:
        # A log cannot tell two rows with one id apart, even if `where` does.
        yield ours.ExpectIdsToBeUnique(column=ID, among=None if data.history else WANTED)
    if data.closed:
        yield ours.ExpectCasesToCloseAfterOpening(opened=OPENED, closed=CLOSED)
    inputs = [name for name in spec.inputs if name not in cases.export.logged]
    yield ours.ExpectInputsToNotBeOutcomes(inputs=inputs, outcomes=ending_columns(spec))
    for name in cases.recorded:
        yield ours.ExpectValuesToBeRecordedByOpening(
            column=name, recorded=_recorded(name), opened=OPENED, write_once=name in data.write_once, among=INCLUDED
        )
    # A horizon is set at opening, and the closing date has a finding of its own.
    exempt = {data.closed, *(target.horizon for target in spec.targets.values())}
    for name in (name for name in cases.export.dates if name not in exempt):
        yield ours.ExpectDatesToNotFollowOpening(column=name, opened=OPENED, among=INCLUDED)


def _filters(cases: Cases) -> Iterator[Leak]:
    for selection in cases.export.selections:
        rows, endings = np.flatnonzero(selection.eligible), list(selection.endings)
        rule = ours.ExpectFilterToNotSelectOnOutcome(kept=WANTED, reads=endings, outcomes=endings)
        for leak in _placed(_run(pd.DataFrame({WANTED: selection.kept[rows]}), [rule]), rows):
            # One target may be conditional on purpose: the amount, if a case settles.
            yield replace(leak, target=selection.target, blocking=leak.blocking and selection.target is None)


def _twins(cases: Cases, spec: Spec, frame: pd.DataFrame, found: list[Leak]) -> list[Leak]:
    # Cases that are alike in a feature that gives the answer end alike without being one case.
    suspect = {name for leak in found for name in leak.columns if leak.blocking}
    features = [name for name in _screened(cases, spec) if name not in suspect]
    if not features or all(target.stated is not None for target in spec.targets.values()):
        return []
    endings = {
        f"[{each.kind.target.outcome}]": each.exported for each in cases.targets.values() if each.exported is not None
    }
    rule = ours.ExpectCasesToNotRecurAcrossCut(
        features=features, outcomes=list(endings), opened=OPENED, cut=cases.cut, among=INCLUDED
    )
    return _run(with_columns(frame, endings), [rule])


def check_training(*cohorts: Cohort) -> list[Leak]:
    """By each target's last opening and last outcome in training: if any case crosses the cut, one of these does."""
    last = [(cohort, row) for cohort in cohorts for row in _last_trained(cohort)]
    if not last:
        return []
    opened = np.array([cohort.timeline.opened[row] for cohort, row in last])
    known = np.array([cohort.timeline.matures[row] for cohort, row in last])
    cut = min(cohort.cut for cohort in cohorts)
    rule = ours.ExpectTrainingToEndBeforeCut(trained="trained", opened=OPENED, known="known", cut=cut)
    leaks = []
    for leak in _run(pd.DataFrame({"trained": True, OPENED: opened, "known": known}), [rule]):
        cohort, row = last[leak.examples[0]]
        leaks.append(replace(leak, target=cohort.name, examples=(row,)))
    return leaks


def _last_trained(cohort: Cohort) -> set[int]:
    rows, timeline = np.flatnonzero(cohort.trained), cohort.timeline
    return {int(rows[days.view(np.int64)[rows].argmax()]) for days in (timeline.opened, timeline.matures) if len(rows)}


def _screened(cases: Cases, spec: Spec) -> list[str]:
    """Features, and the columns that a model groups by. Passages are lists, which no screen reads."""
    groups = (name for target in spec.targets.values() for name in target.groups)
    return [name for name in dict.fromkeys((*spec.data.features, *groups)) if cases.inputs[name].dtype != object]


def _screens(cases: Cases, spec: Spec, among: Mask, cut: date | None, found: list[Leak]) -> tuple[list[Leak], Coverage]:
    blocked = {leak.columns[0] for leak in found if leak.check in _ROW_LEAKS}
    screened = _screened(cases, spec)
    features = [name for name in screened if name not in blocked]
    predictions = [name for name in spec.stated_columns if name not in screened and name not in blocked]
    rows = drawn_rows(cases.opened.days, cut, len(features) * max(len(cases.targets) // 2, 1), among)
    endings = endings_of(cases, rows)
    closed = cases.export.closed
    frame = _sample(cases, rows, [*features, *predictions], endings)
    keys: dict[str, Any] = {
        "features": features,
        "opened": OPENED,
        "closed": None if closed is None else CLOSED,
        "outcomes": list(endings.columns),
        "stated": predictions,
        "cut": cut,
        "last_day": cases.export.last_day,
    }
    expectations: list[Expectation] = [
        ours.ExpectFeaturesToNotGiveTheAnswer(**keys),
        ours.ExpectFeaturesToNotMakeTheOutcomeCertain(**keys),
        ours.ExpectPredictionsToNotBeTheOutcome(**keys),
    ]
    if closed is not None:
        frame = with_columns(frame, {CLOSED: closed[rows]})
        expectations += [
            ours.ExpectFeaturesToNotBeWrittenAtClosing(**keys),
            ours.ExpectFeaturesToNotGrowWithTime(**keys),
        ]
    results = run_ours(frame, expectations)
    leaks = first_for_each_column(leak for result in results for leak in leaks_in(result.result))
    details = results[0].result["details"]
    targets = {target for name in details["outcomes"] for target in endings.targets[name]}
    still_open = 0 if closed is None else int(np.isnat(closed[rows]).sum())
    return _placed(leaks, rows, endings), Coverage(
        len(rows), still_open, tuple(screened), frozenset(targets), tuple(details["doubtful"])
    )


def _stated_in_holdout(cases: Cases, spec: Spec, among: Mask) -> list[Leak]:
    """Nothing is fitted to stated predictions, so their screen may read the holdout, where the answer would be put."""
    if not (stated := spec.stated_columns):
        return []
    rows = drawn_rows(cases.opened.days, None, 1, among & (cases.opened.days >= np.datetime64(cases.cut)), most=20_000)
    endings = endings_of(cases, rows)
    rule = ours.ExpectPredictionsToNotBeTheOutcome(
        features=[], stated=stated, opened=OPENED, outcomes=list(endings.columns)
    )
    return _placed(_run(_sample(cases, rows, stated, endings), [rule]), rows, endings)


def _restated(cases: Cases, among: Mask) -> Iterator[Leak]:
    for name, restated in cases.export.restated.items():
        changed = differs(cases.inputs[name], restated.exported)
        # Those that were restated may be few among millions, so they are drawn apart from the others.
        drawn = [drawn_rows(cases.opened.days, None, 1, among & restated.seen & side) for side in (changed, ~changed)]
        rows = np.sort(np.concatenate(drawn))
        endings = endings_of(cases, rows, durations=True)
        frame = with_columns(_sample(cases, rows, [name], endings), {"[latest]": restated.exported.array[rows]})
        rule = ours.ExpectRestatementsToNotGoWithOutcome(
            column=name, latest="[latest]", opened=OPENED, outcomes=list(endings.columns)
        )
        found = _placed(_run(frame, [rule]), rows, endings)
        count = int(changed.sum())
        told = f"{name} was restated in {count:,} cases, and the earliest value known is used."
        renaming = "To start afresh from the new values, give the column a new name." if count > len(cases) / 2 else ""
        leak = found[0] if found else Leak("restated", (name,), count, renaming, blocking=False)
        yield replace(leak, rows=count, evidence=f"{told} {leak.evidence}".strip(), examples=first_rows(changed))


def _sample(cases: Cases, rows: Ints, inputs: list[str], endings: Endings) -> pd.DataFrame:
    columns = {name: cases.inputs[name].array[rows] for name in inputs}
    return pd.DataFrame({**columns, **endings.columns, OPENED: cases.opened.days[rows]}, copy=False)


def _placed(leaks: Sequence[Leak], rows: Ints, endings: Endings | None = None) -> list[Leak]:
    """Leaks that were found in some rows, with positions among all cases, and targets in place of outcome columns."""
    return [
        replace(
            leak,
            examples=tuple(rows[list(leak.examples)].tolist()),
            target=endings.targets[leak.target][0] if endings and leak.target else None,
        )
        for leak in leaks
    ]
