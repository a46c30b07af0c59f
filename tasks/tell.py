"""Telling people, and Prefect, what is in the watches' outboxes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import date
from uuid import NAMESPACE_URL, uuid5

from prefect.artifacts import create_table_artifact
from prefect.events import emit_event

from timecut.attempts import digest
from timecut.drift.watch import Notice, with_trouble
from timecut.findings import Finding
from timecut.notify import address_key, failure_notice, marked, send, send_failure, waiting
from timecut.records import Result
from timecut.spec import Spec
from timecut.store.session import open_store
from timecut.store.watch import with_undelivered
from timecut.tasks.step import step
from timecut.tasks.watch import Watches, find_watches

PREFECT = "prefect"
"""Stands in the outbox beside the addresses."""


@step("Sending the alerts")
def tell(spec: Spec, watches: Watches) -> tuple[Finding, ...]:
    """One message to each address, with all that it has not had yet. Gives the deliveries that failed."""
    addresses = {address_key(address): (at, address) for at, address in enumerate(spec.alerts.notify, 1)}
    keys, failures, watches = [*addresses, PREFECT], [], with_undelivered(watches)
    for key in keys:
        notices = waiting({name: store.watch.outbox for name, store in watches.items()}, key)
        if key == PREFECT:
            _emit(spec, watches, notices)
        elif failure := send(addresses[key][1], addresses[key][0], spec.name, notices):
            failures.append(failure)
            continue
        for store in watches.values():
            store.save(replace(store.watch, outbox=marked(store.watch.outbox, key, keys)))
    return tuple(failures)


def with_findings(result: Result, failures: tuple[Finding, ...]) -> Result:
    return replace(result, findings=failures + result.findings)


def note_trouble(watches: Watches, notice: Notice) -> bool:
    """Whether it is news."""
    before = [store.watch for store in watches.values()]
    for store in watches.values():
        store.save(with_trouble(store.watch, notice, date.today()))
    return before != [store.watch for store in watches.values()]


def blocked_notice(result: Result) -> Notice:
    findings = [finding for finding in result.findings if finding.blocking]
    key = digest(result.as_of, [(finding.check, finding.column, finding.target, finding.rows) for finding in findings])
    reasons = " ".join(finding.message for finding in findings)
    return Notice(
        "monitor.blocked", key[:16], f"The monthly run as of {result.as_of} was blocked, and judged nothing. {reasons}"
    )


@contextmanager
def telling_of_failure(spec: Spec) -> Iterator[None]:
    """A run that fails says so: through the outboxes, or at once if the store is what failed."""
    try:
        yield
    except Exception as error:
        try:
            with open_store(spec) as tracking:
                watches = find_watches(tracking, spec)
                note_trouble(watches, failure_notice(error))
                tell(spec, watches)
        except Exception:
            send_failure(spec, error)
        raise


def _emit(spec: Spec, watches: Watches, notices: Sequence[tuple[str, Notice]]) -> None:
    """An alert's event has a fixed id, so that Prefect keeps one even if a killed run has sent it before."""
    for watch, notice in notices:
        version = watches[watch].version
        (target,) = version.result.targets
        emit_event(
            f"timecut.{notice.event}",
            {"prefect.resource.id": f"timecut.{spec.name}.{target}", "prefect.resource.name": f"{spec.name}.{target}"},
            payload={
                "target": target,
                "version": version.number,
                **(asdict(notice.alert) if notice.alert else {"message": notice.text}),
            },
            id=uuid5(NAMESPACE_URL, f"{version.run_id} {notice.event} {notice.key}") if notice.alert else None,
        )
    if notices:
        rows = [{"target": target, "event": notice.event, "news": notice.text} for target, notice in notices]
        create_table_artifact(rows, key="timecut-alerts", description=f"News from the monitor of {spec.name}")
