"""The gate: checks are data, and the verdict follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

Verdict = Literal["pass", "insufficient", "fail"]
Standing = Literal["clear", "met", "too_few", "missed_within_chance", "missed"]
"""`clear`: met with the whole interval. `too_few`: the cases cannot show it either way. `missed`: beyond chance."""


@dataclass(frozen=True)
class Check:
    name: str
    standing: Standing
    reason: str
    """One plain sentence, with the figure and its threshold."""

    @property
    def missed(self) -> bool:
        return self.standing in ("missed", "missed_within_chance")

    @property
    def met(self) -> bool:
        return self.standing in ("clear", "met")


def verdict_of(checks: Sequence[Check]) -> Verdict:
    """Nothing checked is never a pass."""
    if any(check.standing == "missed" for check in checks):
        return "fail"
    return "pass" if checks and all(check.met for check in checks) else "insufficient"


def reasons_of(checks: Sequence[Check]) -> tuple[str, ...]:
    """Why the verdict is what it is, the worst first."""
    against = sorted((check for check in checks if not check.met), key=lambda check: check.standing != "missed")
    return tuple(check.reason for check in against or checks)


def threshold_check(name: str, reason: str, *, met: bool, clear: bool, beyond_chance: bool) -> Check:
    if met:
        return Check(name, "clear" if clear else "met", f"{reason}.")
    if beyond_chance:
        return Check(name, "missed", f"{reason}, by more than chance explains.")
    return Check(name, "missed_within_chance", f"{reason}, but chance could explain that on so few cases.")


def count_check(name: str, count: int, what: str, least: int) -> Check:
    if count >= least:
        return Check(name, "clear", f"{count:,} {what} are enough to judge.")
    return Check(name, "too_few", f"Only {count:,} {what}; the gate needs {least:,}.")


def demand_whole_interval(checks: Sequence[Check]) -> list[Check]:
    """After a miss, an unchanged model must clear each threshold with its whole interval."""
    why = " An earlier attempt missed, so the whole interval must clear the threshold, and it does not."
    return [
        replace(check, standing="too_few", reason=check.reason + why) if check.standing == "met" else check
        for check in checks
    ]
