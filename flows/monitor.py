"""Monitoring: are the probabilities and bands still right?"""

from prefect import flow

from timecut.drift.observed import counted_features
from timecut.drift.restated import restatement_of
from timecut.flows.ending import Troubles, conclude, tell_of_crash
from timecut.records import Result, TargetResult
from timecut.spec import Spec
from timecut.store.session import open_store
from timecut.store.tracking import Tracking
from timecut.tasks.check import check_month, note_seen
from timecut.tasks.read import read_cases, read_spec
from timecut.tasks.record import publish, record_blocked, refuse_bad_input, result_of
from timecut.tasks.tell import blocked_notice, note_trouble, tell, telling_of_failure, with_findings
from timecut.tasks.watch import (
    cohorts_as_watched,
    find_watches,
    first_unseen_day,
    record_months,
    review_months,
    spec_as_watched,
)


@flow(name="timecut-monitor", persist_result=False, on_crashed=[tell_of_crash])
def monitor(spec: str, as_of: str | None = None) -> Result:
    """Judge every whole month since the last one seen, for each target's champion, and tell people what changed."""
    given = read_spec(spec, as_of=as_of)
    with telling_of_failure(given), open_store(given) as tracking:
        result = _watch(given, tracking)
    return conclude(result)


def _watch(given: Spec, tracking: Tracking) -> Result:
    watches = find_watches(tracking, given)
    job = spec_as_watched(given, watches)
    cases = read_cases(job, tracking)
    result = refuse_bad_input(result_of("monitor", job, cases, check_month(cases, job, first_unseen_day(watches))))
    if result.blocked:
        news = note_trouble(watches, blocked_notice(result))
        result = with_findings(result, tell(given, watches))
        return record_blocked(tracking, job, result) if news else publish(job, result, {})

    cohorts = cohorts_as_watched(cases, watches)
    counted, restated = counted_features(cohorts.values()), restatement_of(cases)

    def watch_target(name: str) -> TargetResult:
        if name not in watches:
            return TargetResult(sentence="It has no version yet, so there is nothing to watch.")
        reviewed = review_months(job, watches[name], cohorts[name], counted[name], restated)
        return record_months(watches[name], result, name, reviewed)

    troubles = Troubles()
    targets = troubles.each(given.targets, watch_target)
    if not troubles.errors:  # Else a target would never hear of this export's restatements.
        note_seen(tracking, job, cases)
    return conclude(publish(job, with_findings(result, tell(given, watches)), targets), troubles)
