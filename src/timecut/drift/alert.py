"""What people hear from the monitor."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Alert:
    """A change that is both material and beyond chance. It opens once, stays open, and clears."""

    signal: str
    """calibration, discrimination, coverage, triage, prediction, feature, restatement or stale."""
    column: str | None
    month: str
    """The month in which it opened, as 2022-07."""
    message: str
    """What changed, since when, by how much, where, and what to do next."""
    early: bool = False
    """An early reading of pending cases. It never bears on the gate."""
    cleared: str | None = None
    """The month in which it cleared; None while it is open."""
