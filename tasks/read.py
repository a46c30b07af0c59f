"""Reading the spec, its cases and a user's own models."""

from collections.abc import Mapping

from timecut.cases import Cases, Cohort, build_cases
from timecut.errors import InputError
from timecut.findings import Checked
from timecut.freezing import Given
from timecut.runtime.handover import handed
from timecut.spec import Spec, load_spec
from timecut.store.external_models import Unusable, fetch_given
from timecut.store.seen import last_seen
from timecut.store.tracking import Tracking
from timecut.tasks.step import step


def read_spec(
    path: str, *, cut: str | None = None, as_of: str | None = None, models: Mapping[str, str] | None = None
) -> Spec:
    """The spec that a Python caller handed over, overrides and all; else the file."""
    return handover.spec if (handover := handed.get()) else load_spec(path, cut=cut, as_of=as_of, models=models)


@step("Reading the cases")
def read_cases(spec: Spec, tracking: Tracking | None) -> Cases:
    handover = handed.get()
    seen = last_seen(tracking, spec.name) if tracking and spec.data.id else None
    return build_cases(spec, handover.data if handover else None, seen=seen)


@step("Fetching the models")
def fetch_models(spec: Spec, cases: Cases, tracking: Tracking) -> tuple[dict[str, Given], Checked]:
    """The models given by URI, and whether any has seen the holdout."""
    given: dict[str, Given] = {}
    checked = Checked()
    for name in (name for name, target in spec.targets.items() if target.uri):
        inputs = cases.inputs[Cohort(name, cases, spec.data.features, cases.cut).input_names]
        try:
            given[name] = model = fetch_given(tracking, spec, name, inputs)
            checked += Checked(model.leak(name, cases.cut, refitted=spec.targets[name].refit))
        except InputError as error:
            given[name] = Unusable(InputError(f"targets.{name}.model: {error}"))
    return given, checked
