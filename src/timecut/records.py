"""What a run returns, prints as JSON and stores. Fields may be added, with a default; none may be renamed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter
lazy from matplotlib.figure import Figure

from timecut.drift.alert import Alert
from timecut.exhibits import Exhibit
from timecut.findings import Finding
from timecut.gate import Check, Verdict
from timecut.metrics.estimate import Estimate
lazy from timecut.report import charts, figure, notebook

Status = Literal["validated", "failed", "not yet shown", "drifting", "retired"]
STATUS_OF: dict[Verdict, Status] = {"pass": "validated", "fail": "failed", "insufficient": "not yet shown"}


@dataclass(frozen=True)
class Source:
    name: str
    fingerprint: str
    rows: int


@dataclass(frozen=True)
class Span:
    """The first and last opening days of some cases."""

    start: date | None = None
    end: date | None = None


@dataclass(frozen=True)
class Counts:
    """They add up to the rows that were not rejected."""

    trained: int = 0
    pending_at_cut: int = 0
    scored: int = 0
    pending: int = 0
    missing: int = 0
    not_closed: int = 0
    excluded: int = 0


@dataclass(frozen=True)
class Slice:
    """The figures for one value of a segment, or for one month."""

    column: str
    value: str
    cases: int
    holdout: Span
    metrics: dict[str, Estimate]
    flagged: str | None = None
    """How it misses, where it does so materially and beyond chance, allowing for the number of slices."""


@dataclass(frozen=True)
class Attempt:
    """One validation of a target, as the rule of the spent holdout sees it."""

    version: str
    day: date
    model: str
    recipe: str
    verdict: Verdict
    missed: bool
    holdout: Span
    reuse_holdout: str | None = None


@dataclass(frozen=True)
class Comparison:
    """The challenger minus the champion, on the cases that neither saw."""

    champion: str
    holdout: Span
    differences: dict[str, Estimate]
    worse: bool
    sentence: str


@dataclass(frozen=True)
class Retrial:
    """In a backtest, the validation at one earlier cut; or, with no cut, on a random split."""

    cut: date | None
    verdict: Verdict | None
    model: str | None
    holdout: Span
    counts: Counts
    metrics: dict[str, Estimate]
    ages: tuple[Slice, ...] = ()
    """By the time from the cut to the cases' opening."""


@dataclass(frozen=True)
class Signature:
    name: str
    day: date
    note: str


@dataclass(frozen=True)
class TargetResult:
    verdict: Verdict | None = None
    """None where nothing was gated, as in `check`."""
    reasons: tuple[str, ...] = ()
    run_id: str | None = None
    model_version: str | None = None
    promoted: bool = False
    holdout: Span = Span()
    counts: Counts = Counts()
    metrics: dict[str, Estimate] = field(default_factory=dict)
    predictions: str | None = None
    alerts: tuple[Alert, ...] = ()
    cut: date | None = None
    """A recalibrated version has its own."""
    kind: str = ""
    question: str = ""
    horizon: str | None = None
    inputs: tuple[str, ...] = ()
    model_uri: str | None = None
    where: tuple[str, ...] = ()
    sentence: str = ""
    status: Status | None = None
    model: str | None = None
    model_error: str | None = None
    """In `status`, why the version's model cannot run on this machine."""
    stub: bool = False
    """Too little data for a model: the predictions are the baseline's."""
    training: Span = Span()
    headline: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    baseline_model: str | None = None
    baseline: dict[str, Estimate] = field(default_factory=dict)
    segments: tuple[Slice, ...] = ()
    months: tuple[Slice, ...] = ()
    comparison: Comparison | None = None
    backtest: tuple[Retrial, ...] = ()
    random_split: Retrial | None = None
    recalibrated_from: str | None = None
    recalibration_method: str | None = None
    """Only one that the user chose."""
    attempts: tuple[Attempt, ...] = ()
    """The earlier ones, oldest first."""
    reuse_holdout: str | None = None
    signatures: tuple[Signature, ...] = ()
    notes: tuple[str, ...] = ()
    loosened: tuple[str, ...] = ()
    """The thresholds that the spec sets looser than the defaults."""
    exhibits: tuple[Exhibit, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Result:
    name: str
    command: str
    cut: date | None
    as_of: date | None
    rejected_rows: int = 0
    report: str | None = None
    findings: tuple[Finding, ...] = ()
    targets: dict[str, TargetResult] = field(default_factory=dict)
    verified: tuple[str, ...] = ()
    unverified: tuple[str, ...] = ()
    source: Source | None = None
    spec_file: str | None = None
    spec_hash: str | None = None
    code_version: str | None = None
    day: date | None = None
    """On which it was run."""

    def figures(self, target: str | None = None) -> dict[str, Figure]:
        """A target's charts (by default the first target's), as Matplotlib figures."""

        return {key: figure(chart) for key, chart in charts(self, target or next(iter(self.targets))).items()}

    def _repr_html_(self) -> str:

        return notebook(self)

    @property
    def blocked(self) -> bool:
        return any(finding.blocking for finding in self.findings)

    @property
    def exit_code(self) -> int:
        if self.blocked:
            return 3
        if self.command in ("monitor", "status") and any(target.alerts for target in self.targets.values()):
            return 5
        gated = self.command in ("validate", "recalibrate")
        return 4 if gated and any(target.verdict != "pass" for target in self.targets.values()) else 0


@dataclass(frozen=True)
class Outcome:
    """How one spec of many ended."""

    spec: str
    exit_code: int
    result: Result | None = None
    error: str | None = None


@dataclass(frozen=True)
class Batch:
    runs: tuple[Outcome, ...]

    @property
    def exit_code(self) -> int:
        """The gravest, which is the lowest but 0."""
        return min((run.exit_code for run in self.runs if run.exit_code), default=0)

    @property
    def error(self) -> str | None:
        return "\n".join(f"{run.spec}: {run.error}" for run in self.runs if run.error) or None


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def to_json(record: object) -> str:
    return _adapter(type(record)).dump_json(record).decode()


def from_json[Record](kind: type[Record], text: str | bytes) -> Record:
    record: Record = _adapter(kind).validate_json(text, extra="forbid")
    return record


def to_plain(record: object) -> Any:
    """Dictionaries and lists for `--json`, without the chart data, and with a reason only where there is one."""
    return _trimmed(_adapter(type(record)).dump_python(record, mode="json"))


def _trimmed(value: Any) -> Any:
    if isinstance(value, list):
        return [_trimmed(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _trimmed(each)
        for key, each in value.items()
        if not (key == "exhibits" and isinstance(each, list))
        and not (key == "result" and "rejected_rows" in value)
        and not (key == "reason" and each is None)
    }
