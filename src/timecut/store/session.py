"""One run at a time for a spec, which is also what makes it safe to tidy up after a killed one."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from timecut.external.process import stop_workers
from timecut.runtime.outages import explaining
from timecut.runtime.progress import announce
from timecut.spec import Spec
from timecut.store.registry import ATTEMPT, CHAMPION, FINISHED, REPLACED, Registry, Version
from timecut.store.tracking import Registered, Tracking
from timecut.store.turns import turn


@contextmanager
def open_store(spec: Spec) -> Iterator[Tracking]:
    """The store, for a run that writes to it. A second run of the same spec waits its turn."""
    announce("Opening the store")
    with explaining():
        tracking = Tracking(spec.home)
        with turn(tracking, spec.name):
            tracking.scratch_root /= spec.name
            shutil.rmtree(tracking.scratch_root, ignore_errors=True)
            tracking.upgrade_format(spec.name)
            _tidy(tracking, spec)
            try:
                yield tracking
            finally:
                stop_workers()


def _tidy(tracking: Tracking, spec: Spec) -> None:
    """The runs go last: they may be all that names a target which has since left the spec."""
    killed = tracking.runs(spec.name, status="RUNNING")
    for target in {*spec.targets, *(run.tags["target"] for run in killed if "target" in run.tags)}:
        _tidy_versions(tracking, Registry(tracking, spec.name, target).model)
    for run in killed:
        tracking.finish(run.id, "KILLED")


def _tidy_versions(tracking: Tracking, model: str) -> None:
    """Moving the alias is the step that counts: what a killed run did before it is undone, the rest is completed."""
    versions = {each.number: each for each in tracking.versions(model) if ATTEMPT in each.tags}
    aliased = tracking.aliased(model, CHAMPION) if versions else None
    champion = aliased and aliased.number
    for number, each in versions.items():
        finished = each.tags.get(FINISHED) == "true"
        leaving = "rolled_back" in each.tags and each.tags["status"] != "retired"
        replaced = versions.get(each.tags.get(REPLACED, ""))
        if number != champion and not finished:
            tracking.finish(each.run_id, "KILLED")
            tracking.delete_version(each)
        elif number != champion and leaving:
            _retire(tracking, each)
        elif not finished:
            _retire(tracking, replaced)
            tracking.tag_version(each, {FINISHED: "true"})
        elif leaving:
            _retire(tracking, replaced)
            if replaced and "restored" in replaced.tags:
                tracking.untag_version(replaced, "restored")
            tracking.untag_version(each, "rolled_back")


def _retire(tracking: Tracking, version: Registered | None) -> None:
    if version:
        Version(tracking, version).set_status("retired")
