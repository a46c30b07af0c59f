"""What the input and leakage checks found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    check: str
    column: str | None
    rows: int
    blocking: bool
    message: str
    """Evidence and remedy. It reaches the report, so it holds no case's id or values."""
    target: str | None = None
    examples: tuple[str, ...] = ()
    """A few rows that show it, such as "line 12 (M00180): ...". For the terminal and JSON only."""
    cleared: str | None = None
    """The reason in `data.cleared` that lifted it."""


@dataclass(frozen=True)
class Checked:
    """The outcome of all checks: what was found, what was verified, and what could not be."""

    findings: tuple[Finding, ...] = ()
    verified: tuple[str, ...] = ()
    unverified: tuple[str, ...] = ()

    @property
    def blocked(self) -> bool:
        return any(finding.blocking for finding in self.findings)

    def __add__(self, other: Checked) -> Checked:
        return Checked(
            self.findings + other.findings, self.verified + other.verified, self.unverified + other.unverified
        )
