"""The challenger against the champion, on the cases that neither saw."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from timecut.arrays import Ints
from timecut.cases import Cohort
from timecut.definitions import TargetDefinition
from timecut.drift.ledger import of_other_cases
from timecut.errors import InputError
from timecut.inputs import refuse_new_texts
from timecut.kinds.base import HIGHER_IS_BETTER, SEGMENT
from timecut.leakage.matching import positions
from timecut.metrics.estimate import Estimate
from timecut.models.base import Model
from timecut.records import Comparison, Span
from timecut.segments import span_of


@dataclass(frozen=True)
class Rival:
    """A registered version, as far as a comparison needs it."""

    version: str
    definition: TargetDefinition
    cut: date
    model: Model | None
    """None if it cannot run."""
    inputs: tuple[str, ...]
    predictions: pd.DataFrame
    """Its ledger."""
    categories: tuple[str, ...] = ()
    """The inputs that it learned as labels."""


def compare(cohort: Cohort, holdout: pd.DataFrame, definition: TargetDefinition, champion: Rival) -> Comparison:
    """Worse means: beyond chance on some figure, without being better beyond chance on the overall score."""
    unseen = ((holdout["status"] == "scored") & (holdout["opened"] >= pd.Timestamp(champion.cut))).to_numpy()
    if not unseen.any():
        return _not_compared(champion, "no scored case is new to both")
    if definition != champion.definition:
        return _not_compared(champion, "it predicts something else")
    rows, mine = np.flatnonzero(cohort.holdout)[unseen], holdout[unseen].reset_index(drop=True)
    theirs = cohort.frame(rows, _its_predictions(cohort, rows, champion))
    both = (theirs["status"] == "scored").to_numpy()
    if not both.any():
        why = "it has not predicted these cases, and cannot from this spec; with data.id, run monitor first"
        return _not_compared(
            champion, why if champion.model else "it has not predicted these cases, and its model cannot run"
        )
    mine, theirs = mine[both].reset_index(drop=True), theirs[both].reset_index(drop=True)
    differences = cohort.kind.differences(mine, theirs)
    sides = {name: _side(name, difference) for name, difference in differences.items()}
    worse = -1 in sides.values() and next(iter(sides.values())) != 1
    side, word = (-1, "Worse than") if worse else (1, "Better than")
    where = ", ".join(name for name in sides if sides[name] == side)
    whom = f"the champion (version {champion.version}) on {len(mine):,} cases that neither saw"
    sentence = f"{word} {whom}, beyond chance in {where}." if where else f"No different beyond chance from {whom}."
    if not champion.model:
        sentence += " Its model cannot run, so only its recorded predictions are compared, and they bar no promotion."
    return Comparison(champion.version, span_of(mine), differences, worse, sentence)


def _not_compared(champion: Rival, why: str) -> Comparison:
    return Comparison(champion.version, Span(), {}, False, f"Not compared with version {champion.version}: {why}.")


def _its_predictions(cohort: Cohort, rows: Ints, champion: Rival) -> pd.DataFrame:
    """Its first predictions; for other cases what it says now, if it still can."""
    ours, stored = cohort.case_columns, champion.predictions
    said = stored[[name for name in stored.columns if name not in ours and not name.startswith(SEGMENT)]]
    found = positions(cohort.cases.ids.iloc[rows], stored["id"])
    if of_other_cases(stored, found, cohort.timeline.opened[rows]):
        found = np.full(len(rows), -1)
    said = said.reindex(found).reset_index(drop=True)
    new = np.flatnonzero(~cohort.kind.answered(said))
    if not champion.model or not len(new) or not set(champion.inputs) <= set(cohort.cases.inputs.columns):
        return said
    inputs = cohort.cases.inputs[[*champion.inputs]].iloc[rows[new]].reset_index(drop=True)
    try:
        refuse_new_texts(inputs, champion.categories)
        now = champion.model.predict(inputs)
    except InputError:  # A champion that no longer runs must not bar its replacement.
        return said
    return pd.concat([said.drop(index=pd.Index(new)), now.set_axis(new)]).sort_index()


def _side(name: str, difference: Estimate) -> int:
    """1 if the challenger is better beyond chance, -1 if it is worse."""
    if difference.low is None or difference.high is None:
        return 0
    higher = int(difference.low > 1e-9) - int(difference.high < -1e-9)
    return higher if name in HIGHER_IS_BETTER else -higher
