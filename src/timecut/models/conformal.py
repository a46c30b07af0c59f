"""Conformal edges: each is read at the level at which it missed its stated share on cases the model had not seen.

Moving the level, not the edge, keeps zeros at zero and edges in order (Chernozhukov, Wüthrich and Zhu 2021).
Under censoring, a case weighs one over its chance of being followed far enough (Gui, Hore, Ren and Barber 2024).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from timecut.arrays import Floats
from timecut.errors import CannotFit
from timecut.metrics.bands import CHECKABLE_SHARE, Side, reached_by
from timecut.metrics.survival import ROUNDING
from timecut.models.quantiles import Fit, QuantileModel, Sample, middle_level

FOLDS = 4
SET_ASIDE_FROM = 100_000
"""With this many cases, a fifth is enough to set the edges, and one fit does."""
STEP, STEPS, HALVINGS = 0.1, 40, 10
"""The search for a level, in normal deviations."""
MARKS = 5
BATCH = 200_000


@dataclass(frozen=True)
class BandModel:
    model: QuantileModel
    band: tuple[float, float]
    levels: tuple[float | None, float | None]
    """Where each edge is read. None if no level has the guarantee, which leaves the edge open-ended."""
    floor: float
    """The least outcome possible."""

    @property
    def name(self) -> str:
        return self.model.name

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """`low`, `middle` and `high`; where one is inf, `more_than` is what it is known to exceed."""
        starts = range(0, max(len(inputs), 1), BATCH)
        return pd.concat([self._predict(inputs.iloc[at : at + BATCH]) for at in starts], ignore_index=True)

    def _predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        forecast = self.model.forecast(inputs)
        lower, upper = self.levels
        low = np.full(len(inputs), self.floor) if lower is None else forecast.at(lower).clip(self.floor)
        reached = forecast.at(self.band[1] if upper is None else upper)
        high = np.full(len(inputs), np.inf) if upper is None else np.maximum(reached, low)
        middle = forecast.at(middle_level(self.band)).clip(low, high)
        more_than = np.where(np.isinf(high), np.minimum(reached, forecast.reach), np.nan)
        return pd.DataFrame({"low": low, "middle": middle, "high": high, "more_than": more_than})


def conformal_band(fit: Fit, sample: Sample, band: tuple[float, float], *, unseen: bool = True) -> BandModel:
    """Fit a model and set its edges. A model that is the same for every case needs no `unseen` cases to do so."""
    position = np.arange(len(sample))
    if not unseen:
        model = fit(sample)
        trials = [(position, model.forecast(sample.inputs))]
    elif len(sample) >= SET_ASIDE_FROM:
        aside = position[:: max(5, len(sample) // SET_ASIDE_FROM)]
        model = fit(sample.take(np.delete(position, aside)))
        trials = [(aside, model.forecast(sample.inputs.iloc[aside]))]
    else:
        # Folds are interleaved in time: the latest cases alone are too young to test an upper edge.
        if len(sample) < FOLDS:
            raise CannotFit(f"this model needs {FOLDS} cases before the cut")
        model = fit(sample)
        folds = [position[at::FOLDS] for at in range(FOLDS)]
        trials = [
            (rows, fit(sample.take(np.delete(position, rows))).forecast(sample.inputs.iloc[rows])) for rows in folds
        ]
    rows = np.concatenate([rows for rows, _ in trials])
    outcome, follow_up = sample.outcome[rows], None if sample.follow_up is None else sample.follow_up[rows]
    floor = -np.inf if (sample.outcome < 0).any() else 0.0

    def edges_at(level: float) -> Floats:
        return np.concatenate([forecast.at(level) for _, forecast in trials]).clip(floor)

    lower = conformal_level("lower", band[0], edges_at, outcome, follow_up)
    return BandModel(model, band, (lower, conformal_level("upper", band[1], edges_at, outcome, follow_up)), floor)


def conformal_level(
    side: Side, level: float, edges_at: Callable[[float], Floats], outcome: Floats, follow_up: Floats | None = None
) -> float | None:
    """The level at which a new case falls beyond its edge no more often than `level` states; None if there is none.

    The new case is counted as one more miss, so n cases with equal weights give the ceil((n + 1) level)-th error.
    An edge is drawn in no further once the outcomes on or beyond it fill its share.
    """
    share, outward = (level, -1) if side == "lower" else (1 - level, 1)

    def moved(by: float) -> float:
        return float(ndtr(ndtri(level) + outward * by)) if by else level

    marks = [] if follow_up is None else [edges_at(1 - (1 - level) ** (at / MARKS)) for at in range(1, MARKS)]

    def standing(by: float) -> tuple[bool, bool]:
        """Whether the edge has the guarantee, and whether it has room to be drawn in."""
        over, reaching, cases = _passing(outcome, edges_at(moved(by)), marks, follow_up)
        missed, touched = (1 - reaching, 1 - over) if side == "lower" else (over, reaching)
        allowed = (share + ROUNDING) * (cases + 1) - 1
        return missed * cases <= allowed, touched * cases <= allowed

    if not np.isfinite(edges_at(level)).any():
        return level if side == "lower" else None
    safe, roomy = standing(0)
    if safe and not roomy:
        return level
    if not safe:
        found = _boundary(lambda by: standing(by)[0], STEP)
        return None if found is None else moved(found[1])
    found = _boundary(lambda by: not standing(by)[1], -STEP)
    return level if found is None else moved(found[1] if standing(found[1])[0] else found[0])


def _passing(
    outcome: Floats, edge: Floats, marks: list[Floats], follow_up: Floats | None
) -> tuple[float, float, float]:
    """Of the finite edges, the shares that outcomes pass and reach, and the number of the heaviest cases behind them.

    The share is a product, from mark to mark, of the shares that last to the next one. That lets a case too young
    for its edge speak for the marks that it did reach, which about halves the variance.
    """
    counted = np.isfinite(edge).astype(np.float64)
    if follow_up is not None:
        # Edges that are not checkable count for less, or a handful of old cases would set the level for all.
        counted *= np.minimum(reached_by(follow_up, edge) / CHECKABLE_SHARE, 1)
    over, reaching, lasted, weight = 1.0, 1.0, np.ones(len(edge), bool), counted
    for mark in (*(np.minimum(mark, edge) for mark in marks), edge):
        if follow_up is not None:
            weight = counted * (follow_up >= mark) / np.maximum(reached_by(follow_up, mark), ROUNDING)
        at_risk, lasted = float(weight @ lasted), ~(outcome < mark)
        if at_risk:
            over, reaching = (reaching * float(weight @ rows) / at_risk for rows in (~(outcome <= mark), lasted))
    return float(over), float(reaching), float(weight.sum() / weight.max()) if weight.any() else 0.0


def _boundary(holds: Callable[[float], bool], step: float) -> tuple[float, float] | None:
    """Going from 0 by `step`, the last point at which `holds` is false and the first at which it is true."""
    after = next((at * step for at in range(1, STEPS + 1) if holds(at * step)), None)
    if after is None:
        return None
    before = after - step
    for _ in range(HALVINGS):
        between = (before + after) / 2
        before, after = (before, between) if holds(between) else (between, after)
    return before, after
