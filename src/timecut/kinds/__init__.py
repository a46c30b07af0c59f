"""The kinds of target. This is the one place that asks which kind a target has."""

from timecut.errors import InputError
from timecut.kinds.amount import Amount
from timecut.kinds.base import Kind
from timecut.kinds.choice import Choice, Score
from timecut.kinds.deciding import Deciding
from timecut.kinds.duration import Duration
from timecut.kinds.event import Event
from timecut.kinds.evidence import Evidence
from timecut.kinds.probabilistic import Probabilistic
from timecut.spec import Data, Spec, Target

_KINDS: dict[str, type[Kind]] = {
    "event": Event,
    "duration": Duration,
    "amount": Amount,
    "choice": Choice,
    "score": Score,
}


def kind_of(target: Target) -> Kind:
    reads_passages = target.kind == "event" and (target.passages or target.model == "evidence")
    kind = Evidence(target) if reads_passages else _KINDS[target.kind](target)
    if not (target.triage or target.costs or target.cascade):
        return kind
    if not isinstance(kind, Probabilistic):
        raise InputError(f"triage, costs and cascade need probabilities, which the kind {target.kind} does not give.")
    return Deciding(target, kind)


def checked_kind(target: Target, data: Data, place: str) -> Kind:
    """The target's kind, once its keys are seen to fit it."""
    try:
        kind = kind_of(target)
        kind.check_spec(data)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    return kind


def kinds_of(spec: Spec) -> dict[str, Kind]:
    file = spec.file.name if spec.file else "spec"
    return {name: checked_kind(target, spec.data, f"{file}: targets.{name}") for name, target in spec.targets.items()}
