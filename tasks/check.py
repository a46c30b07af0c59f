"""The input and leakage checks, and the snapshot that lets the next run see what was restated."""

from collections.abc import Mapping
from datetime import date

from timecut.cases import Cases, Cohort
from timecut.expectations.suite import check_cases, check_new_cases, check_rows
from timecut.findings import Checked
from timecut.spec import Spec
from timecut.store.seen import keep_seen
from timecut.store.tracking import Tracking
from timecut.tasks.step import step


@step("Checking for leaks")
def check_inputs(cases: Cases, cohorts: Mapping[str, Cohort], spec: Spec) -> Checked:
    """Without cohorts the cases are new ones, with no outcome to screen against."""
    return check_cases(cases, cohorts, spec) if cohorts else check_rows(cases, spec)


@step("Checking for leaks")
def check_month(cases: Cases, spec: Spec, since: date) -> Checked:
    return check_new_cases(cases, spec, since)


@step("Noting what was seen")
def note_seen(tracking: Tracking, spec: Spec, cases: Cases) -> None:
    """Not after a blocked run: its values are about to be corrected, and must not count as the earliest known."""
    if (seen := cases.export.snapshot) is not None:
        keep_seen(tracking, spec.name, seen, cases.source.fingerprint)
