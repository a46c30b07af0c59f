"""Finding the version to recalibrate, and refitting its probabilities."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from timecut.attempts import digest, recipe_of
from timecut.cases import Cohort
from timecut.errors import InputError, TimecutError
from timecut.expectations.suite import check_training
from timecut.freezing import Frozen, freeze
from timecut.kinds import kind_of
from timecut.periods import as_date
from timecut.recalibrating import Origin, choose_cut, recalibrate
from timecut.spec import Spec
from timecut.store.as_validated import as_validated
from timecut.store.registry import Registry, Version
from timecut.store.tracking import Tracking
from timecut.store.watch import WatchStore
from timecut.tasks.assess import History
from timecut.tasks.step import step


@step("Finding the versions")
def find_versions(
    tracking: Tracking, spec: Spec, targets: Sequence[str] | None, number: str | None
) -> tuple[Spec, dict[str, Version | None]]:
    """The version behind each target that needs the remedy; None for stated predictions never validated."""
    found = {
        name: _in_trouble(Registry(tracking, spec.name, name), spec, number) for name in spec.target_names(targets)
    }
    bands = [
        name for name, each in found.items() if not kind_of((each.spec if each else spec).targets[name]).recalibrates
    ]
    if bands and (targets or len(bands) == len(found)):
        raise InputError(f"{', '.join(bands)}: a band has no probabilities to recalibrate. Validate it at a later cut.")
    if not targets:
        found = {name: each for name, each in found.items() if name not in bands}
        found = {name: each for name, each in found.items() if not each or each.status != "validated"} or found
    origins = {name: each and _origin(Registry(tracking, spec.name, name), each) for name, each in found.items()}
    versions = {name: each for name, each in origins.items() if each}
    return as_validated(spec, versions, [name for name in origins if name not in versions]), origins


def origin_of(
    spec: Spec, cohort: Cohort, version: Version | None, method: str | None, since: date | None, cut: date | None
) -> Origin:
    """`method`, `since` and `cut` are the user's choices, and another choice is another model."""
    model = version.load_model(spec) if version else freeze(cohort).model
    assert model
    learned = cohort.kind.target.stated is None or (version and version.result.command == "recalibrate")
    unseen = version.cut if version and learned else None
    recipe = digest(version.attempt.recipe if version else recipe_of(spec, cohort.name), method, since, cut)[:16]
    since = since or (_changed_from(cohort, version) if version else None)
    return Origin(model, version.number if version else None, recipe, max(filter(None, (since, unseen)), default=None))


@step("Recalibrating")
def refit_probabilities(
    cohort: Cohort, origin: Origin, history: History, method: str | None, cut: date | None
) -> tuple[Cohort, Frozen]:
    """The cohort at its new cut, and the recalibrated model."""
    cohort = replace(cohort, cut=choose_cut(cohort, origin, history.terms.spent_through, cut))
    if check_training(cohort):
        raise TimecutError(f"A case that matured from {cohort.cut} on would be fitted on. This is our fault.")
    return cohort, recalibrate(cohort, origin, method)


def _changed_from(cohort: Cohort, version: Version) -> date | None:
    """A version that passed was right on its holdout, and until its alert began; what needs mending came after."""
    timeline, attempt = cohort.timeline, version.attempt
    if matured := WatchStore(version).watch.changed_from:
        behind = timeline.opened[cohort.included & (timeline.matures >= np.datetime64(matured))]
        return as_date(behind.min()) if len(behind) else None
    return attempt.holdout.end + timedelta(1) if attempt.verdict == "pass" and attempt.holdout.end else None


def _in_trouble(registry: Registry, spec: Spec, number: str | None) -> Version | None:
    """The champion if it is drifting; else the newest version."""
    if number:
        return registry.require(number)
    champion, newest = registry.champion(), registry.newest()
    if newest is None and spec.targets[registry.target].stated is None:
        return registry.require()
    return champion if champion and champion.status == "drifting" else newest


def _origin(registry: Registry, version: Version) -> Version | None:
    """A recalibration that did not pass is done afresh from what was behind it, not stacked."""
    if version.result.command != "recalibrate" or version.attempt.verdict == "pass":
        return version
    return registry.require(behind) if (behind := version.target.recalibrated_from) else None
