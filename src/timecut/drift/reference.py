"""What a validation leaves for the monitor to compare with. It holds sums by month, and no case."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from timecut.cases import Cohort
from timecut.drift.baseline import HISTORY_MONTHS
from timecut.drift.bins import sampled
from timecut.drift.claims import Tally, due_months, tally
from timecut.drift.discrimination import ValidatedRanking, validated_ranking
from timecut.drift.early import Timing, fit_timing
from timecut.drift.months import last_whole_month, month_number
from timecut.drift.observed import Counted, Observed, Profile, counted_features
from timecut.models.base import Model

EARLIER_PREDICTIONS = 20_000
ROUTE = "route"
WATCHED = re.compile(rf"probability.*|low|middle|high|{ROUTE}", re.DOTALL)
"""The prediction columns whose distribution is watched."""


@dataclass(frozen=True)
class Reference:
    cut: date
    as_of: date
    features: tuple[Profile, ...]
    predictions: tuple[Profile, ...]
    claims: tuple[Tally, ...]
    ranking: ValidatedRanking | None
    timing: Timing | None

    @property
    def first_month(self) -> int:
        """The watch starts after the validation's last whole month."""
        return last_whole_month(self.as_of) + 1


def build_reference(cohort: Cohort, model: Model, holdout: pd.DataFrame, features: Counted | None = None) -> Reference:
    """From the validation's cohort and its holdout frame. `features` is the target's `counted_features`."""
    observed = Observed(cohort, features or counted_features([cohort])[cohort.name], holdout)
    first, last = month_number(cohort.cut), month_number(cohort.cases.as_of)
    claims = cohort.kind.claims(observed.scored)
    return Reference(
        cohort.cut,
        cohort.cases.as_of,
        observed.features.profiles(cohort.cut),
        _predictions(observed, model).profiles(cohort.cut) if len(holdout) else (),
        tuple(tally(claim, due_months(claim, observed), first, last) for claim in claims),
        validated_ranking(observed, first, last),
        fit_timing(observed),
    )


def _predictions(observed: Observed, model: Model) -> Counted:
    """The holdout's predictions, and some for the years before the cut, which show whether they have seasons."""
    cohort, features = observed.cohort, observed.features
    recent = features.opened_in(observed.last_month - HISTORY_MONTHS, observed.last_month)
    rows = sampled(np.flatnonzero(recent & (features.opened < np.datetime64(cohort.cut))), EARLIER_PREDICTIONS)
    # With no earlier case, one of the holdout's is enough to learn the model's columns.
    earlier = model.predict(cohort.inputs(rows if len(rows) else observed.held[:1]))
    names = tuple(name for name in earlier.columns if WATCHED.fullmatch(name))
    frame = pd.concat([earlier[[*names]][: len(rows)], observed.holdout[[*names]]], ignore_index=True)
    opened = features.opened[np.concatenate([rows, observed.held])]
    return Counted(frame, names, opened, np.ones(len(frame), bool))
