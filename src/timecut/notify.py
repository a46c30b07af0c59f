"""Telling people: mail, Slack, Teams, a webhook, or anything else that Apprise reaches.

An address may be a secret, so it appears in nothing that is logged, stored or returned.
"""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256

lazy import apprise

from timecut.attempts import digest
from timecut.drift.watch import Notice
from timecut.errors import InputError, as_ours
from timecut.findings import Finding
from timecut.secrets import expand
from timecut.spec import Spec
from timecut.wording import counted

Outboxes = Mapping[str, tuple[Notice, ...]]
"""Each target's notices."""
MAX_NOTICES = 50


def address_key(address: str) -> str:
    """Tells one of a spec's addresses from the others, and is too short to give one away."""
    return sha256(address.encode()).hexdigest()[:8]


def waiting(outboxes: Outboxes, key: str) -> list[tuple[str, Notice]]:
    return [(target, each) for target, notices in outboxes.items() for each in notices if key not in each.delivered]


def marked(notices: Sequence[Notice], key: str, every: Sequence[str]) -> tuple[Notice, ...]:
    """The notices once `key` has had them, without those that `every` key now has."""
    told = (each if key in each.delivered else replace(each, delivered=(*each.delivered, key)) for each in notices)
    return tuple(each for each in told if not set(every) <= set(each.delivered))


def message_of(name: str, notices: Sequence[tuple[str, Notice]]) -> tuple[str, str]:
    """One message's title and body. News that several targets share is told once."""
    targets: dict[tuple[str, str], list[str]] = {}
    for target, notice in notices:
        targets.setdefault((notice.event, notice.text), []).append(target)
    events = [event for event, _ in targets]
    parts = [
        f"the monthly run {state}"
        for state, event in (("failed", "monitor.failed"), ("was blocked", "monitor.blocked"))
        if event in events
    ]
    for change in ("opened", "cleared"):
        if count := events.count(f"alert.{change}"):
            parts.append(f"{counted(count, 'alert')} {change}")
    lines = [
        f"{', '.join(dict.fromkeys(who))}: {text}" if event.startswith("alert") else text
        for (event, text), who in targets.items()
    ]
    if len(lines) > MAX_NOTICES:
        lines[MAX_NOTICES:] = [f"And {len(lines) - MAX_NOTICES:,} more, which are in MLflow."]
    return f"timecut {name}: {', '.join(parts)}", "\n\n".join(lines)


def send(address: str, position: int, name: str, notices: Sequence[tuple[str, Notice]]) -> Finding | None:
    """Deliver the notices to one address; or say why not. With none, it only checks that the address can be used."""

    # Apprise's own log lines quote hosts, users and tokens.
    logging.getLogger("apprise").propagate = False
    place = f"alerts.notify, address {position}"
    try:
        service = apprise.Apprise.instantiate(expand(address))
    except InputError as error:
        return _undelivered(f"{place}: {error}", notices)
    if service is None:
        return _undelivered(f"{place} is not a URL that Apprise can use, such as mailto://... or json://...", notices)
    if not notices:
        return None
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # Else a long message would be refused at every retry.
        service.overflow_mode = apprise.OverflowMode.SPLIT
    title, body = message_of(name, notices)
    good = all(notice.event == "alert.cleared" for _, notice in notices)
    kind = apprise.NotifyType.SUCCESS if good else apprise.NotifyType.WARNING
    if apprise.Apprise(service).notify(body, title, kind, body_format=apprise.NotifyFormat.TEXT):
        return None
    return _undelivered(f"{place} ({service.service_name}) did not take the message. Check the service.", notices)


def failure_notice(error: Exception) -> Notice:
    cause = str(as_ours(error)).partition("\n")[0]  # Later lines may quote cases.
    return Notice("monitor.failed", digest(cause)[:16], f"The monthly run failed; the next one will catch up. {cause}")


def send_failure(spec: Spec, error: Exception) -> None:
    """For a run that cannot reach its outboxes. It raises nothing, since `error` is the one to raise."""
    for position, address in enumerate(spec.alerts.notify, 1):
        with suppress(Exception):
            send(address, position, spec.name, [("", failure_notice(error))])


def _undelivered(cause: str, notices: Sequence[tuple[str, Notice]]) -> Finding:
    kept = " The next run will try again." if notices else ""
    return Finding("delivery", None, len(notices), False, cause + kept)
