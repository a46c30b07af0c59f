"""How cases ended, in the forms that a leak may give away."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from timecut.arrays import Ints, Mask
from timecut.cases.cases import Cases
from timecut.cases.typed import rows_of
from timecut.leakage.matching import Column
from timecut.timerules import Timeline


@dataclass(frozen=True)
class Endings:
    columns: Mapping[str, Column]
    """Each is named by a phrase for messages, and is empty where the ending is not known."""
    targets: Mapping[str, list[str]]
    """Those that each column stands for."""


def included(cases: Cases) -> Mask:
    """The cases that some target uses."""
    used = np.zeros(len(cases), bool)
    for target in cases.targets.values():
        used |= target.kept
    return used & ~cases.excluded


def endings_of(cases: Cases, rows: Ints, *, durations: bool = False) -> Endings:
    """Each target's outcome at its horizon, and at closing however late: a leak is often plainer against that.

    A target with no horizon is a duration, which the screens work out from the dates unless `durations` are asked for.
    """
    closed = None if cases.export.closed is None else cases.export.closed[rows]
    columns: dict[str, Column] = {}
    targets: dict[str, list[str]] = {}
    names: dict[bytes, str] = {}
    for name, target in cases.targets.items():
        if target.horizon is None and not durations:
            continue
        saved = None if target.exported is None else rows_of(target.exported, rows)
        horizon = None if target.horizon is None else target.horizon[rows]
        timeline = Timeline(cases.opened.days[rows], closed, horizon, cases.lag, cases.export.last_day)
        forms = {f"the outcome of {name}": target.kind.outcomes(saved, timeline)["outcome"]}
        if saved is not None and closed is not None:
            forms[f"the final outcome of {name}"] = saved.where(~np.isnat(closed))
        for phrase, outcome in forms.items():
            outcome = outcome.where(target.kept[rows])
            values = outcome.cat.codes if isinstance(outcome.dtype, pd.CategoricalDtype) else outcome
            first = names.setdefault(values.to_numpy().tobytes(), phrase)
            columns.setdefault(first, outcome)
            targets.setdefault(first, []).append(name)
    return Endings(columns, targets)
