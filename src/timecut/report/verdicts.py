"""What a result means for the person who has to sign, in a word and in a sentence."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from timecut.records import Result, TargetResult
from timecut.wording import clipped, counted, first, number

OLD_AFTER_DAYS = 100
"""A monthly rerun on a monthly export is never this far behind."""

TITLES = {
    "validate": "Validation report",
    "recalibrate": "Validation of a recalibrated model",
    "monitor": "Monitoring to date",
    "backtest": "Backtest",
    "score": "A log of predictions, scored",
    "check": "Input checks",
}
_GAINS_OVER_BASELINE = ("brier_skill", "interval_score_gain")


class Opinion(NamedTuple):
    word: str
    tone: Literal["good", "unsure", "bad"]
    meaning: str


_GATED = {
    "pass": Opinion("Pass", "good", "It met every threshold on a period that it never saw."),
    "fail": Opinion("Fail", "bad", "It missed a threshold by more than chance explains. Do not rely on it."),
    "insufficient": Opinion("Insufficient", "unsure", "The evidence does not yet show that it can be relied on."),
}
_SINCE = {
    "drifting": "It passed, but an alert has opened since. Read the monitoring report before you rely on it.",
    "retired": "It passed, but is no longer in use.",
}


def opinion(result: Result, target: TargetResult) -> Opinion:
    if not target.kind:
        return Opinion("Not run", "unsure", "There is no evidence on it here. The command's output says why.")
    if result.command == "monitor":
        return _monitored(target)
    if result.command == "backtest":
        return Opinion("Not gated", "unsure", "A backtest is a trial before the cut. It approves nothing.")
    if result.command == "score":
        return Opinion(
            "Not gated", "unsure", "The figures hold if each prediction was made before its outcome was known."
        )
    if target.verdict is None:
        return Opinion("Not gated", "unsure", "No model was judged.")
    gated = _GATED[target.verdict]
    if target.verdict == "pass" and target.status in _SINCE:
        return Opinion(f"Pass, now {target.status}", "unsure", _SINCE[target.status])
    if target.verdict == "pass" and target.reuse_holdout:
        return gated._replace(meaning="It met every threshold, on a holdout that was allowed to be used again.")
    return gated


def _monitored(target: TargetResult) -> Opinion:
    if any(not alert.cleared for alert in target.alerts):
        return Opinion("Alert", "bad", "Something has changed since its validation. Read on before you rely on it.")
    if target.status != "validated":
        return Opinion("No alert", "unsure", f"This version is not validated. Its status is: {target.status}.")
    if not target.months:
        return Opinion("No alert", "unsure", "No outcome has been scored since its validation.")
    return Opinion("No alert", "good", "No material change beyond chance has been found since its validation.")


def overall(result: Result) -> str:
    """The whole run in one sentence."""
    if result.blocked:
        blocking = counted(sum(finding.blocking for finding in result.findings), "finding")
        return f"Blocked by {blocking}. Nothing was scored, because any figure could mislead."
    words = Counter(opinion(result, target).word for target in result.targets.values())
    targets = counted(len(result.targets), "target")
    if result.command == "monitor":
        return f"{words['Alert'] or 'None'} of {targets} {'have' if words['Alert'] > 1 else 'has'} an open alert."
    return f"{targets}, not gated." if words["Not gated"] else f"{words['Pass'] or 'None'} of {targets} passed."


def age_warning(result: Result) -> str:
    if result.day is None or result.as_of is None or (days := (result.day - result.as_of).days) <= OLD_AFTER_DAYS:
        return ""
    age = counted(days // 365, "year") if days >= 730 else counted(days * 12 // 365, "month")
    return f"The data ends on {result.as_of}, {age} before this report. It says nothing of the time since."


def checks_in_brief(result: Result) -> str:
    """Completes "The input checks ...". A cleared finding would have blocked the run, so it is told apart."""
    made = counted(len(result.findings), "finding") if result.findings else "no finding"
    if cleared := sorted({each.column or each.check for each in result.findings if each.cleared}):
        made += f", and the model's owner cleared what looked like a leak in {', '.join(first(cleared, 5))}"
    return f"made {made}{'; some things could not be verified' * bool(result.unverified)}."


def grounds(result: Result, target: TargetResult) -> list[str]:
    """What stands under the verdict: open alerts, what kept it from a pass, and the cautions."""
    if not target.kind:
        return []  # Its reason is an error's message, which may quote a case.
    alerts = [alert.message for alert in sorted(target.alerts, key=lambda alert: alert.early) if not alert.cleared]
    against = target.reasons if target.verdict != "pass" and result.command != "monitor" else ()
    return [*first([*alerts, *against], 4), *cautions(target)]


def overrides(loosened: Sequence[str], reuse_holdout: str | None) -> list[str]:
    """How the model's owner made a pass easier."""
    said = [f"The spec loosens the gate: {', '.join(loosened)}."] if loosened else []
    return [*said, f"The holdout was used again, because: {reuse_holdout}"] if reuse_holdout else said


def cautions(target: TargetResult) -> list[str]:
    """What a reader of the verdict alone must not miss."""
    said = overrides(target.loosened, target.reuse_holdout)
    if target.comparison and target.comparison.worse:
        said.append(target.comparison.sentence)
    if any((gain := target.metrics.get(name)) and (gain.high or 0) < 0 for name in _GAINS_OVER_BASELINE):
        said.append("It scores worse than a baseline that knows no feature, by more than chance explains.")
    if flagged := [each for each in target.segments if each.flagged]:
        which = f"{len(flagged):,} segments miss, among them" if len(flagged) > 1 else "One segment misses,"
        said.append(f"{which} {flagged[0].column} = {clipped(flagged[0].value, 80)}: {flagged[0].flagged}")
    if target.verdict != "fail" and (flagged := [each for each in target.months if each.flagged]):
        which = f"{len(flagged):,} months miss, the latest being" if len(flagged) > 1 else "One month misses,"
        said.append(f"{which} {flagged[-1].value}: {flagged[-1].flagged}")
    if closed := target.metrics.get("closed_share"):
        share = number(closed.value, share=True)
        said.append(f"The figures speak only for the {share} of matured cases that closed within the horizon.")
    return said
