"""A version's watch in MLflow: one run, which every monthly rerun adds to.

The ledger, the series and the watch are each replaced all at once, and in that order. Doing the first two again
changes nothing, so a run that is killed before the watch is saved is simply repeated by the next.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from timecut.drift.ledger import merged, not_entered
from timecut.drift.months import last_whole_month, month_name
from timecut.drift.reference import Reference
from timecut.drift.series import Points
from timecut.drift.watch import Watch
from timecut.kinds.base import Kind
from timecut.records import Result
from timecut.report import write_review
from timecut.report.cards import summary_markdown
from timecut.store.documents import dump_document, load_document
from timecut.store.presentation import DESCRIPTION, alert_tags
from timecut.store.registry import PREDICTIONS, REFERENCE, RESULT, Registry, Version
from timecut.store.tracking import Point, Run

WATCH, LEDGER, SERIES = "watch", "ledger", "series"
WATCHES = "timecut.watches"
"""The tag that names the validation run whose version is watched."""
UNDELIVERED = "undelivered"


@dataclass(frozen=True)
class Logged:
    """The points that MLflow holds. It cannot replace one, so a later value is told by its later time."""

    revision: int = 0
    points: Points = field(default_factory=dict)


@dataclass
class WatchStore:
    """For one command, while it holds the store's lock."""

    version: Version

    @cached_property
    def reference(self) -> Reference:
        return load_document(Reference, "reference", self.version.file(REFERENCE).read_bytes())

    @cached_property
    def watch(self) -> Watch:
        """A version that has not been watched yet starts from its validation."""
        if folder := self._kept(WATCH):
            return load_document(Watch, "monitor state", (folder / "watch.json").read_bytes())
        as_of, day = self.version.result.as_of, self.version.result.day
        assert as_of
        return Watch(last_whole_month(as_of), as_of, day or date.today())

    def save(self, watch: Watch) -> None:
        if watch != self.watch:
            tracking, alerts = self.version.tracking, alert_tags(watch.open_alerts)
            # A nested run is folded away at first, so the validation's shows the alerts too.
            tracking.log(self.version.run_id, tags=alerts)
            shown = {"watched_through": month_name(watch.month), UNDELIVERED: "yes" if watch.outbox else "no", **alerts}
            with tracking.replacing(self.started(), WATCH, shown) as folder:
                (folder / "watch.json").write_text(dump_document(watch), encoding="utf-8")
            self.watch = watch

    def ledger(self) -> list[pd.DataFrame]:
        """The validation's predictions are its first page."""
        return [self.version.holdout(), *self._later_pages]

    def enter(self, kind: Kind, page: pd.DataFrame) -> None:
        """Keep those of `page`, which has `id` and the prediction columns, that are their cases' first."""
        self.add_page(not_entered(kind, page, self.ledger()))

    def add_page(self, page: pd.DataFrame) -> None:
        if len(page):
            self._later_pages = [merged([*self._later_pages, page])]
            with self.version.tracking.replacing(self.started(), LEDGER) as folder:
                self._later_pages[0].to_parquet(folder / "ledger.parquet", index=False, use_dictionary=False)

    def log_series(self, points: Points) -> None:
        """The step is the month's number in the watch, and the time is the month's last day."""
        folder = self._kept(SERIES)
        logged = load_document(Logged, "series", (folder / "series.json").read_bytes()) if folder else Logged()
        new = [
            Point(name, value, month - self.reference.first_month + 1, _milliseconds(month) + logged.revision)
            for name, values in points.items()
            for month, value in values.items()
            if not math.isclose(value, logged.points.get(name, {}).get(month, math.nan), abs_tol=1e-9)
        ]
        if new:
            self.version.tracking.log(self.started(), metrics=new)
            with self.version.tracking.replacing(self.started(), SERIES) as folder:
                (folder / "series.json").write_text(
                    dump_document(Logged(logged.revision + 1, points)), encoding="utf-8"
                )

    def write_review(self, result: Result, holdout: pd.DataFrame) -> str:
        """For a result with this one target. Gives the path of the predictions file."""
        tracking, run = self.version.tracking, self.started()
        with tracking.writing(run) as folder:
            holdout.to_parquet(folder / PREDICTIONS, index=False, use_dictionary=False)
            (folder / RESULT).write_text(dump_document(result), encoding="utf-8")
            write_review(result, folder)
        tracking.log(run, tags={DESCRIPTION: summary_markdown(result, next(iter(result.targets.values())))})
        return str(tracking.file(run, PREDICTIONS))

    @property
    def begun(self) -> bool:
        return self._run is not None

    def started(self) -> str:
        """The run's id. It is kept as finished, since a running one would be taken for a killed command's."""
        version, tracking = self.version, self.version.tracking
        if self._run is None:
            (target,) = version.result.targets
            tags = {WATCHES: version.run_id, "command": "monitor", "target": target, "version": version.number}
            name = f"{target}: watch of version {version.number}"
            self._run = tracking.run(tracking.start_run(version.result.name, name, tags, parent=version.run_id))
        assert self._run
        if self._run.status != "FINISHED":
            tracking.finish(self._run.id)
            self._run = replace(self._run, status="FINISHED")
        return self._run.id

    @cached_property
    def _run(self) -> Run | None:
        runs = self.version.tracking.runs(self.version.result.name, tags={WATCHES: self.version.run_id})
        return runs[0] if runs else None

    @cached_property
    def _later_pages(self) -> list[pd.DataFrame]:
        folder = self._kept(LEDGER)
        return [pd.read_parquet(folder / "ledger.parquet")] if folder else []

    def _kept(self, key: str) -> Path | None:
        return self.version.tracking.kept(self._run, key) if self._run else None


def with_undelivered(watches: Mapping[str, WatchStore]) -> dict[str, WatchStore]:
    """These watches, and those of versions that have since been replaced but still have news to deliver."""
    every, some = dict(watches), next(iter(watches.values())).version
    in_use, name = {store.version.run_id for store in watches.values()}, some.result.name
    for run in some.tracking.runs(name, tags={UNDELIVERED: "yes"}):
        if run.tags[WATCHES] not in in_use:
            for version in Registry(some.tracking, name, run.tags["target"]).versions():
                if version.run_id == run.tags[WATCHES]:
                    every[f"{run.tags['target']} (version {version.number})"] = WatchStore(version)
    return every


def _milliseconds(month: int) -> int:
    """MLflow takes no time before 1970."""
    last_day = np.datetime64(month + 1, "M") - np.timedelta64(1, "D")
    return max(int(last_day.astype("datetime64[ms]").astype(np.int64)), 1)
