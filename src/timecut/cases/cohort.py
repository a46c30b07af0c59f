"""One target's cases, parted at the cut."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from timecut.arrays import Days, Ints, Mask
from timecut.cases.cases import Cases
from timecut.kinds.base import SEGMENT, Kind
from timecut.models.base import Model, Training
from timecut.models.encoder import declared
from timecut.models.splits import thinned
from timecut.records import Counts
from timecut.timerules import Timeline

STATUSES = ("scored", "pending", "not_closed", "missing")
_SCORED, _PENDING, _NOT_CLOSED, _MISSING = range(len(STATUSES))


@dataclass(frozen=True)
class Cohort:
    name: str
    cases: Cases
    features: tuple[str, ...]
    cut: date
    spent_through: date | None = None
    """Holdout cases opened up to this day have judged an earlier attempt, and are excluded."""

    @property
    def kind(self) -> Kind:
        return self.cases.targets[self.name].kind

    @cached_property
    def timeline(self) -> Timeline:
        cases = self.cases
        return Timeline(cases.opened.days, cases.closed, cases.targets[self.name].horizon, cases.lag, cases.as_of)

    @cached_property
    def included(self) -> Mask:
        return self.cases.targets[self.name].kept & ~self.cases.excluded

    @cached_property
    def trained(self) -> Mask:
        """Rule 3."""
        return self.included & self.timeline.before(self.cut).matured

    @cached_property
    def holdout(self) -> Mask:
        first = max(self.cut, self.spent_through + timedelta(1)) if self.spent_through else self.cut
        return self.included & (self.timeline.opened >= np.datetime64(first))

    @property
    def input_names(self) -> list[str]:
        """The columns that this target's model reads. Stated predictions need no feature."""
        target = self.kind.target
        return list(dict.fromkeys((*(self.features if target.stated is None else ()), *target.own_inputs)))

    @property
    def case_columns(self) -> list[str]:
        """Those of the holdout frame that are no prediction."""
        return list(self.frame(np.zeros(0, np.int64), None).columns)

    def outcomes(self, rows: Ints | slice, *, before: date | None = None) -> tuple[pd.DataFrame, Timeline]:
        """Some cases' outcomes as known on the as-of date, or `before` a cut, with their dates."""
        timeline, saved = self.timeline.take(rows), self.cases.targets[self.name].outcome
        timeline = timeline.before(before) if before else timeline
        saved = None if saved is None else saved.iloc[rows].reset_index(drop=True)
        return self.kind.outcomes(saved, timeline), timeline

    def training(self, *, since: date | None = None, most: int | None = None) -> Training:
        """The cases to fit on: those opened `since` a day, and at `most` so many, evenly spread over time."""
        opened = self.timeline.opened
        rows = np.flatnonzero(self.trained if since is None else self.trained & (opened >= np.datetime64(since)))
        # Ties in the opening day go by a hash of the id, so that the file's order cannot change the model.
        shuffled = pd.util.hash_pandas_object(self.cases.ids.iloc[rows], index=False, categorize=False).to_numpy()
        rows = rows[np.argsort((opened[rows].view(np.int64) << 40) + (shuffled >> np.uint64(24)).astype(np.int64))]
        rows = thinned(rows, most or len(rows))
        outcomes, timeline = self.outcomes(rows, before=self.cut)
        known = _status(outcomes, timeline) == _SCORED
        inputs = self.inputs(rows[known])
        return Training(
            inputs.assign(**{name: declared(inputs[name]) for name in self.cases.categories if name in inputs}),
            self.features,
            timeline.opened[known],
            timeline.matures[known],
            outcomes[known].reset_index(drop=True),
            self.cut,
            self.cases.lag,
        )

    def inputs(self, rows: Ints) -> pd.DataFrame:
        return self.cases.inputs[self.input_names].iloc[_unbroken(rows)].reset_index(drop=True)

    def frame(self, rows: Ints, predictions: pd.DataFrame | None) -> pd.DataFrame:
        """The holdout frame of `timecut.kinds.base` for some cases. One that lacks its prediction is missing."""
        picked = _unbroken(rows)
        outcomes, timeline = self.outcomes(picked)
        status = _status(outcomes, timeline)
        if predictions is not None:
            status[(status == _SCORED) & ~self.kind.answered(predictions)] = _MISSING
        about = {
            "id": self.cases.ids.array[picked],
            "line": self.cases.lines[picked],
            "opened": _seconds(timeline.opened),
            "matures": _seconds(timeline.matures),
            "status": pd.Categorical.from_codes(status, pd.Index(STATUSES)),
        }
        outcomes = outcomes.assign(outcome=outcomes["outcome"].where(status == _SCORED))
        segments = self.cases.segments.iloc[picked].reset_index(drop=True).add_prefix(SEGMENT)
        return pd.concat([pd.DataFrame(about, copy=False), outcomes, predictions, segments], axis=1)

    def predicted(self, model: Model | None) -> pd.DataFrame:
        """The holdout frame, with a frozen model's predictions."""
        rows = np.flatnonzero(self.holdout)
        return self.frame(rows, None if model is None else model.predict(self.inputs(rows)))

    def counts(self, holdout: pd.DataFrame) -> Counts:
        trained = int(self.trained.sum())
        waiting = int((self.included & (self.timeline.opened < np.datetime64(self.cut))).sum()) - trained
        by_status = {str(status): int(count) for status, count in holdout["status"].value_counts().items()}
        excluded = len(self.cases) - trained - waiting - len(holdout)
        return Counts(trained=trained, pending_at_cut=waiting, excluded=excluded, **by_status)

    def after(self, day: date | None) -> Cohort:
        return self if day is None else replace(self, spent_through=day)


def cohorts_of(cases: Cases, features: tuple[str, ...]) -> dict[str, Cohort]:
    return {name: Cohort(name, cases, features, cases.cut) for name in cases.targets}


def _unbroken(rows: Ints) -> Ints | slice:
    """In a file sorted by date a holdout is one stretch of rows, which a slice gives without a copy."""
    return slice(rows[0], rows[-1] + 1) if len(rows) and (np.diff(rows) == 1).all() else rows


def _seconds(days: Days) -> Days:
    """pandas has no unit of days, and its own conversion is ten times slower."""
    return (days.view(np.int64) * 86_400).view("datetime64[s]")


def _status(outcomes: pd.DataFrame, timeline: Timeline) -> Ints:
    """Positions in STATUSES. Without a horizon, an open case is evidence too (rule 5)."""
    if timeline.horizon is None:
        return np.full(len(outcomes), _SCORED)
    empty = outcomes["outcome"].isna().to_numpy()
    return np.select(
        [~timeline.matured, empty & ~timeline.closed_in_time, empty], [_PENDING, _NOT_CLOSED, _MISSING], _SCORED
    )
