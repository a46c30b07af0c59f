"""What a target predicts, as structured values. Two versions are comparable if their definitions are equal."""

from dataclasses import dataclass

from timecut.kinds.event import YES_VALUES
from timecut.models.answers import option_key
from timecut.periods import Period
from timecut.reading.names import folded
from timecut.spec import Data, Target


@dataclass(frozen=True)
class TargetDefinition:
    """Column names and event values are normalized. A field that does not apply to `kind` is empty."""

    kind: str
    has_closing_date: bool
    outcome_column: str | None
    event_values: frozenset[str]
    horizon: Period | str | None
    band: tuple[float, float] | None
    unit: str | None


def define_target(target: Target, data: Data) -> TargetDefinition:
    """Return the definition of `target`. Its model, features, filters and gate are not part of it."""
    event_values = [option_key(value) for value in target.event or ["yes"]] if target.kind == "event" else []
    return TargetDefinition(
        kind=target.kind,
        has_closing_date=data.closed is not None,
        outcome_column=folded(target.outcome) if target.outcome else None,
        event_values=frozenset("yes" if value in YES_VALUES else value for value in event_values),
        horizon=folded(target.horizon) if isinstance(target.horizon, str) else target.horizon,
        band=target.band if target.kind in ("duration", "amount") else None,
        unit=target.unit if target.kind == "duration" else None,
    )
