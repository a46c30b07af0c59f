"""Recalibration: a frozen model's probabilities are refitted on matured cases, and gated on later ones."""

import math
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from timecut.cases import Cohort
from timecut.errors import CannotFit
from timecut.freezing import Frozen, fit_baseline
from timecut.models.base import Model
from timecut.periods import as_date
from timecut.records import Span
from timecut.wording import dates

LEAST_CASES = 300
"""On either side. With fewer, chance alone would miss the ECE threshold most of the time, and spend the holdout."""


class NotYet(CannotFit):
    """No period exists yet that could judge a recalibration."""


@dataclass(frozen=True)
class Origin:
    """The model to recalibrate."""

    model: Model
    version: str | None
    recipe: str
    since: date | None
    """The first opening day to fit on. None for stated predictions, which never saw any outcome."""


def choose_cut(cohort: Cohort, origin: Origin, spent_through: date | None, asked: date | None) -> date:
    """The cut that leaves about as many cases to fit on as to gate, with room for the horizon between them."""
    timeline = cohort.timeline
    usable = cohort.included & (timeline.opened >= np.datetime64(origin.since or date.min))
    rows = np.flatnonzero(usable & timeline.matured)
    opened, matures = np.sort(timeline.opened[rows]), np.sort(timeline.matures[rows])
    earliest = spent_through + timedelta(1) if spent_through else date.min
    cuts = np.unique(opened[opened >= np.datetime64(earliest)]) if asked is None else np.array([asked], "datetime64[D]")
    gated = len(rows) - np.searchsorted(opened, np.maximum(cuts, np.datetime64(earliest)))
    smaller_side = np.minimum(np.searchsorted(matures, cuts), gated)
    needed = _cases_needed(cohort)
    if not len(cuts) or smaller_side.max() < needed:
        unspent = f" and after {spent_through}, through which the holdout is spent" if spent_through else ""
        raise NotYet(
            f"No period can judge a recalibration yet. It needs {needed:,} matured cases to fit on, and as many that "
            f"opened after those matured{unspent}. "
            f"At the present pace of cases, that will be about {_when(cohort, origin, earliest, asked, needed)}."
        )
    return as_date(cuts[smaller_side.argmax()])


def recalibrate(cohort: Cohort, origin: Origin, method: str | None) -> Frozen:
    """`cohort` has the new cut. Nothing that matured from it on is seen."""
    unseen = cohort.training(since=origin.since)
    fitted = cohort.kind.recalibrate(origin.model, unseen, method)
    span = Span(as_date(unseen.opened[0]), as_date(unseen.opened[-1]))
    whose = f"version {origin.version}" if origin.version else "the stated predictions"
    note = (
        f"It keeps the ranking of {whose}. Its probabilities were refitted on {len(unseen):,} cases opened from "
        f"{dates(span)}, all matured before the cut."
    )
    return Frozen(fitted.model, fit_baseline(cohort.kind, unseen), span, None, (note, *fitted.notes), fitted.exhibits)


def _cases_needed(cohort: Cohort) -> int:
    """Enough for the gate's `min_cases` with another outcome than the commonest, at the latest matured cases' rates."""
    rows = np.flatnonzero(cohort.included & cohort.timeline.matured)
    rows = rows[np.argsort(cohort.timeline.opened[rows], kind="stable")[-20_000:]]
    counts = cohort.outcomes(rows)[0]["outcome"].value_counts().to_numpy()
    others = max(counts.sum() - counts.max(initial=0), 1)
    return max(math.ceil(cohort.kind.target.gate.min_cases * max(len(rows), 1) / others), LEAST_CASES)


def _when(cohort: Cohort, origin: Origin, earliest: date, asked: date | None, needed: int) -> date:
    timeline = cohort.timeline
    opened = timeline.opened[cohort.included]
    if not len(opened):
        return date.max
    last_year = opened > opened.max() - np.timedelta64(365, "D")
    per_day = last_year.sum() / ((opened.max() - opened[last_year].min()) / np.timedelta64(1, "D") + 1)
    gathering = timedelta(math.ceil(min(1.1 * needed / per_day, 36_500)))
    waiting = timedelta(int(np.median((timeline.matures[cohort.included] - opened).view(np.int64))) + 1)
    cut = max(earliest, asked or (origin.since or as_date(opened.min())) + gathering + waiting)
    return max(cut + gathering + waiting, timeline.as_of + timedelta(1))
