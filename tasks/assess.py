"""Freezing a target's model, scoring the holdout, and judging it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from timecut.attempts import Terms, recipe_of, terms_for
from timecut.cases import Cohort
from timecut.comparing import compare
from timecut.definitions import define_target
from timecut.drift.inputs import shift_findings
from timecut.drift.ledger import merged
from timecut.drift.observed import Counted, counted_features
from timecut.drift.reference import build_reference
from timecut.findings import Checked
from timecut.freezing import Frozen, Given, freeze
from timecut.judging import judge
from timecut.models.splits import thinned
from timecut.records import Attempt
from timecut.spec import Spec
from timecut.store.model_files import package_model
from timecut.store.probes import SAMPLE_ROW_COUNT
from timecut.store.registry import Registry, Version
from timecut.store.tracking import Tracking
from timecut.store.validations import Assessment
from timecut.store.watch import WatchStore
from timecut.tasks.step import step


@dataclass(frozen=True)
class History:
    """What the registry holds against a new attempt."""

    recipe: str
    attempts: tuple[Attempt, ...]
    terms: Terms
    champion: Version | None


def read_history(tracking: Tracking, spec: Spec, name: str, recipe: str, reuse_holdout: str | None) -> History:
    registry = Registry(tracking, spec.name, name)
    attempts = registry.attempts()
    return History(recipe, attempts, terms_for(recipe, attempts, reuse_holdout), registry.champion())


def recipe_for(spec: Spec, name: str, given: Given | None) -> str:
    return recipe_of(spec, name, given.recipe if given else None)


@step("Comparing the holdout's features with earlier ones")
def count_features(cohorts: Mapping[str, Cohort]) -> tuple[dict[str, Counted], Checked]:
    """Each target's features by month, which the monitor will start from, and those that shifted at the cut."""
    counted = counted_features(cohorts.values())
    shared = {id(features): features.profiles(cohorts[name].cut) for name, features in counted.items()}
    shifts = (finding for profiles in shared.values() for finding in shift_findings(profiles))
    return counted, Checked(tuple(dict.fromkeys(shifts)))


@step("Fitting the model before the cut")
def freeze_model(cohort: Cohort, given: Given | None) -> Frozen:
    return freeze(cohort, given)


@step("Scoring the holdout")
def assess_model(
    spec: Spec, cohort: Cohort, frozen: Frozen, history: History, features: Counted | None, *, promote: bool
) -> Assessment:
    cohort = cohort.after(history.terms.spent_through)
    holdout = cohort.predicted(frozen.model)
    result = replace(judge(spec, cohort, frozen, holdout, history.terms), attempts=history.attempts)
    if history.champion and frozen.model:
        rival = history.champion.as_rival(spec, merged(WatchStore(history.champion).ledger()))
        comparison = compare(cohort, holdout, define_target(cohort.kind.target, spec.data), rival)
        result = replace(result, comparison=comparison)
        # A champion that cannot run serves no predictions, so any challenger that passes replaces it.
        promote = promote and not (comparison.worse and rival.model)
    result = replace(result, promoted=promote and result.verdict == "pass")
    if not frozen.model:
        return Assessment(cohort.name, result, frozen, history.recipe, holdout, None, None)
    stored_model, notes = package_model(frozen.model, _sample_inputs(cohort), cohort.kind.target)
    reference = build_reference(cohort, frozen.model, holdout, features)
    result = replace(result, notes=(*result.notes, *notes))
    return Assessment(cohort.name, result, frozen, history.recipe, holdout, stored_model, reference)


def _sample_inputs(cohort: Cohort) -> pd.DataFrame:
    """Return the inputs of some holdout cases, which the model is known to accept; of any cases if there are none."""
    rows = np.flatnonzero(cohort.holdout) if cohort.holdout.any() else np.arange(len(cohort.cases))
    return cohort.inputs(thinned(rows, SAMPLE_ROW_COUNT))
