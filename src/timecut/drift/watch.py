"""The watch of one model version: what it has seen, and which alerts are open."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from timecut.drift.alert import Alert
from timecut.drift.months import first_day, month_name
from timecut.drift.sequential import Evidence
from timecut.records import Status
from timecut.wording import capital, first


@dataclass(frozen=True)
class Episode:
    """An alert, with what the test needs in order to clear it."""

    topic: str
    alert: Alert
    since: int
    through: int
    """The first and last month of the evidence on which it opened."""
    key: str = ""
    """The monitored quantity that opened it."""
    gauge: int = 0
    rose: bool = True
    calm_from: int | None = None
    """Once it has cleared, evidence for a new alert starts afresh in this month."""


@dataclass(frozen=True)
class Notice:
    """News for people. It stays in the outbox until every address has had it."""

    event: Literal["alert.opened", "alert.cleared", "monitor.blocked", "monitor.failed"]
    key: str
    """Identifies it whatever its wording: for an alert the index of its episode, else a hash of the cause."""
    text: str
    alert: Alert | None = None
    delivered: tuple[str, ...] = ()

    @classmethod
    def of(cls, alert: Alert, episode_index: int) -> Notice:
        name = f"{'early ' if alert.early else ''}{alert.signal} alert{f' on {alert.column}' if alert.column else ''}"
        if alert.cleared:
            return cls(
                "alert.cleared", str(episode_index), f"The {name} of {alert.month} cleared in {alert.cleared}.", alert
            )
        return cls("alert.opened", str(episode_index), f"{capital(name)}, {alert.month}. {alert.message}", alert)


@dataclass(frozen=True)
class Watch:
    month: int
    """The last whole month seen."""
    as_of: date
    as_of_since: date
    """The day on which a run first saw that as-of date."""
    episodes: tuple[Episode, ...] = ()
    outbox: tuple[Notice, ...] = ()
    last_failure_key: str = ""
    """The latest run that failed or was blocked, so that a rerun of it tells no one twice."""

    @property
    def open_alerts(self) -> tuple[Alert, ...]:
        return tuple(episode.alert for episode in self.episodes if episode.alert.cleared is None)

    def status(self, recorded: Status | None) -> Status | None:
        """A validated version drifts while an alert is open, unless that is early, or only about the file."""
        if recorded not in ("validated", "drifting"):
            return recorded
        drifting = any(not alert.early and alert.signal not in ("stale", "restatement") for alert in self.open_alerts)
        return "drifting" if drifting else "validated"

    @property
    def changed_from(self) -> date | None:
        """The first day of the months in which the cases behind the open calibration alert matured."""
        episode = self.open_episode("calibration:")
        return first_day(episode.since) if episode else None

    def latest(self, topic: str) -> Episode | None:
        return next((episode for episode in reversed(self.episodes) if episode.topic == topic), None)

    def open_episode(self, topic: str) -> Episode | None:
        last = self.latest(topic)
        return last if last and last.alert.cleared is None else None

    def opening(self, episode: Episode) -> Watch:
        return replace(
            self,
            episodes=(*self.episodes, episode),
            outbox=(*self.outbox, Notice.of(episode.alert, len(self.episodes))),
        )

    def clearing(self, episode: Episode, month: int, calm_from: int) -> Watch:
        cleared = replace(episode, alert=replace(episode.alert, cleared=month_name(month)), calm_from=calm_from)
        return replace(
            self._replacing(episode, cleared),
            outbox=(*self.outbox, Notice.of(cleared.alert, self.episodes.index(episode))),
        )

    def with_condition(self, signal: str, column: str | None, month: int, message: str | None) -> Watch:
        """For a signal that adds up no evidence: its alert is open while there is a `message`."""
        topic = f"{signal}:{column}" if column else signal
        episode = self.open_episode(topic)
        if message is None:
            return self.clearing(episode, month, month) if episode else self
        if episode:
            return self._replacing(episode, replace(episode, through=month))
        return self.opening(Episode(topic, Alert(signal, column, month_name(month), message), month, month))

    def _replacing(self, old: Episode, new: Episode) -> Watch:
        return replace(self, episodes=tuple(new if each is old else each for each in self.episodes))


def with_evidence(watch: Watch, evidence: Sequence[Evidence], month: int) -> Watch:
    """Open the alerts, and clear those, that the evidence calls for at the end of `month`."""
    topics: dict[str, list[Evidence]] = {}
    for each in evidence:
        topics.setdefault(each.topic, []).append(each)
    for topic, parts in topics.items():
        episode = watch.open_episode(topic)
        watch = _cleared_if_calm(watch, episode, parts, month) if episode else _opened_if_changed(watch, parts, month)
    return watch


def _cleared_if_calm(watch: Watch, episode: Episode, parts: Sequence[Evidence], month: int) -> Watch:
    for cause in (part for part in parts if part.key == episode.key):
        for start in cause.calm_starts(month, episode.gauge, episode.rose, episode.through):
            if not any(part.change(month, start) for part in parts):
                return watch.clearing(episode, month, start)
    return watch


def _opened_if_changed(watch: Watch, parts: Sequence[Evidence], month: int) -> Watch:
    last = watch.latest(parts[0].topic)
    found = [(part, change) for part in parts if (change := part.change(month, last.calm_from if last else None))]
    if not found:
        return watch
    cause, change = found[0]
    moved = [str(alert.column) for alert in watch.open_alerts if alert.signal == "feature"]
    sentences = [cause.describe(change), cause.where(change), *(part.describe(each) for part, each in found[1:2])]
    if moved and cause.signal != "feature":
        sentences.append(f"Features that have moved: {', '.join(first(moved, 5))}.")
    message = " ".join(sentence for sentence in (*sentences, cause.next_step) if sentence)
    alert = Alert(cause.signal, cause.column, month_name(month), message, cause.early)
    rose = bool(cause.size[change.cell] > 0)
    return watch.opening(Episode(cause.topic, alert, change.first, change.last, cause.key, change.gauge, rose))


def with_trouble(watch: Watch, notice: Notice, today: date) -> Watch:
    """The same trouble is told once in a calendar month."""
    key = f"{today:%Y-%m} {notice.key}"
    return (
        watch if key == watch.last_failure_key else replace(watch, last_failure_key=key, outbox=(*watch.outbox, notice))
    )


def with_restatement(watch: Watch, message: str | None) -> Watch:
    """It clears with the first later month that brings no restatement, and so not on a rerun."""
    episode = watch.open_episode("restatement")
    if episode and not message and watch.month <= episode.through:
        return watch
    return watch.with_condition("restatement", None, watch.month, message)
