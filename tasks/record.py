"""Recording results in MLflow, and writing the run's report."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

from timecut import __version__
from timecut.attempts import digest
from timecut.cases import Cases
from timecut.errors import InputError
from timecut.findings import Checked
from timecut.records import Result, TargetResult
from timecut.report import page
from timecut.spec import Spec
from timecut.store.tracking import Tracking
from timecut.store.validations import Assessment, record_run, record_validation
from timecut.tasks.step import step


def result_of(command: str, spec: Spec, cases: Cases, checked: Checked) -> Result:
    """A run's result before any target is added."""
    return Result(
        spec.name,
        command,
        cases.cut,
        cases.as_of,
        cases.rejected_rows,
        findings=checked.findings,
        verified=checked.verified,
        unverified=checked.unverified,
        source=cases.source,
        spec_file=spec.file.name if spec.file else None,
        spec_hash=digest(spec.shareable()),
        code_version=__version__,
        day=date.today(),
    )


@step("Recording in MLflow")
def record_target(tracking: Tracking, spec: Spec, result: Result, assessed: Assessment) -> TargetResult:
    return record_validation(tracking, spec, replace(result, cut=assessed.result.cut), assessed)


@step("Recording the findings")
def record_blocked(tracking: Tracking, spec: Spec, result: Result) -> Result:
    record_run(tracking, spec, result)
    return refuse_bad_input(write_report(spec, result))


@step("Writing the report")
def publish(spec: Spec, result: Result, targets: Mapping[str, TargetResult]) -> Result:
    return write_report(spec, replace(result, targets=dict(targets)))


def write_report(spec: Spec, result: Result) -> Result:
    folder = Path(spec.home, "reports", spec.name, f"{datetime.now():%Y-%m-%d_%H%M%S_%f}_{result.command}")
    folder.mkdir(parents=True)
    (folder / "report.html").write_text(page(result), encoding="utf-8")
    return replace(result, report=str(folder / "report.html"))


def refuse_bad_input(result: Result) -> Result:
    """An id that is there twice is bad input, not leakage."""
    for finding in result.findings:
        if finding.check == "duplicate_id":
            error = InputError("\n".join((finding.message, *finding.examples)))
            error.result = result
            raise error
    return result
