"""A monthly run's work on each target's watch."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

from timecut.cases import Cases, Cohort
from timecut.drift.months import first_day
from timecut.drift.observed import Counted
from timecut.drift.restated import restatement_of
from timecut.drift.review import Review, Watched, review
from timecut.drift.watch import with_restatement
from timecut.records import Result, TargetResult
from timecut.spec import Spec
from timecut.store.as_validated import as_validated
from timecut.store.registry import Registry
from timecut.store.tracking import Tracking
from timecut.store.watch import WatchStore
from timecut.tasks.step import step

Watches = Mapping[str, WatchStore]


@step("Finding the champions")
def find_watches(tracking: Tracking, spec: Spec) -> Watches:
    """The watch of each target's champion, else of its newest version. At least one target must have a version."""
    registries = {name: Registry(tracking, spec.name, name) for name in spec.targets}
    versions = {name: registry.in_use() for name, registry in registries.items()}
    if not any(versions.values()):
        next(iter(registries.values())).require()
    return {name: WatchStore(version) for name, version in versions.items() if version}


def spec_as_watched(spec: Spec, watches: Watches) -> Spec:
    return as_validated(spec, {name: store.version for name, store in watches.items()})


@step("Noting restatements")
def pass_on_restatement(tracking: Tracking, spec: Spec, cases: Cases) -> None:
    """A validation is about to become what the next run compares with, so the monitor would never see these."""
    if message := restatement_of(cases):
        for name in spec.targets:
            version = Registry(tracking, spec.name, name).in_use()
            if version and (store := WatchStore(version)).begun:
                store.save(with_restatement(store.watch, message))


def first_unseen_day(watches: Watches) -> date:
    return first_day(min(store.watch.month for store in watches.values()) + 1)


def cohorts_as_watched(cases: Cases, watches: Watches) -> dict[str, Cohort]:
    versions = {name: store.version for name, store in watches.items()}
    return {name: Cohort(name, cases, each.spec.data.features, each.cut) for name, each in versions.items()}


@step("Judging the new months")
def review_months(spec: Spec, store: WatchStore, cohort: Cohort, features: Counted, restated: str | None) -> Review:
    version = store.version
    watched = Watched(version.target, version.load_model(spec), store.reference, store.watch, store.ledger)
    return review(watched, cohort, features, restated, date.today())


@step("Recording in MLflow")
def record_months(store: WatchStore, result: Result, name: str, reviewed: Review) -> TargetResult:
    """Saving the watch is the step that counts, and comes last. Replaying an older file leaves the record as it is."""
    target = reviewed.result
    if result.as_of == reviewed.watch.as_of:
        store.add_page(reviewed.page)
        store.log_series(reviewed.points)
        target = replace(target, run_id=store.started())
        path = store.write_review(replace(result, cut=target.cut, targets={name: target}), reviewed.holdout)
        target = replace(target, predictions=path)
    store.save(reviewed.watch)
    if target.status and target.status != store.version.status:
        store.version.set_status(target.status)
    return target
