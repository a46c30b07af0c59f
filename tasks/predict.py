"""The versions in use, and their estimates for new cases."""

from collections.abc import Sequence

import pandas as pd

from timecut.cases import Cases, Cohort, build_cases
from timecut.errors import InputError, LeakError
from timecut.findings import Checked
from timecut.inputs import refuse_new_texts
from timecut.predicting import with_evidence
from timecut.spec import Spec
from timecut.store.registry import Registry, Version
from timecut.store.tracking import Tracking
from timecut.store.watch import WatchStore
from timecut.tasks.step import step


@step("Finding the champions")
def versions_in_use(
    tracking: Tracking, spec: Spec, targets: Sequence[str] | None, unvalidated: bool
) -> dict[str, Version]:
    registries = {name: Registry(tracking, spec.name, name) for name in spec.target_names(targets)}
    without = [name for name, registry in registries.items() if not registry.champion()]
    if without and not unvalidated:
        raise InputError(
            f"{', '.join(without)}: there is no champion, since no version has passed the gate and been promoted. "
            "Validate one, pick other targets with --target, or give --unvalidated to use the newest version."
        )
    return {name: registry.require() for name, registry in registries.items()}


@step("Reading the cases")
def read_new_cases(spec: Spec, source: pd.DataFrame | str) -> Cases:
    return build_cases(spec, source, outcomes=False)


def refuse_leaks(checked: Checked) -> None:
    for finding in checked.findings:
        if finding.blocking:
            error = InputError if finding.check == "duplicate_id" else LeakError
            raise error("\n".join((finding.message, *finding.examples)))


@step("Predicting")
def estimate(spec: Spec, cohort: Cohort, version: Version) -> pd.DataFrame:
    inputs = cohort.cases.inputs[[*version.manifest.inputs]]
    refuse_new_texts(inputs, version.manifest.categories)
    predictions = version.load_model(spec).predict(inputs)
    WatchStore(version).enter(cohort.kind, predictions.assign(id=cohort.cases.ids.array))
    return with_evidence(cohort, predictions, version.target, version.holdout())
