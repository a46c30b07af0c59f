"""The ledger: a case's first prediction is kept, and is the one that is scored.

It is a list of pages, oldest first. A page is a frame with `id` and the prediction columns. A case that had no
prediction, such as an empty stated value, stays new until it gets one.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Days, Ints
from timecut.cases import Cohort
from timecut.kinds.base import Kind
from timecut.leakage.matching import positions
from timecut.models.base import Model


def first_predictions(
    cohort: Cohort, model: Model, ledger: Sequence[pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The holdout's predictions, and the page to add to the ledger. The model is asked about new cases only."""
    rows, pages = np.flatnonzero(cohort.holdout), [_answered(cohort.kind, page) for page in ledger]
    ids = cohort.cases.ids.iloc[rows]
    found = _entries(ids, pages)
    if pages and of_other_cases(pages[0], found, cohort.timeline.opened[rows]):
        predictions, page = first_predictions(cohort, model, [])
        return predictions, page[:0]
    new = np.flatnonzero(found < 0)
    # With no new case, any one case gives the model's columns.
    fresh = model.predict(cohort.inputs(rows[new] if len(new) else np.zeros(1, np.int64)))[: len(new)]
    found[new] = sum(map(len, pages)) + np.arange(len(new))
    every = pd.concat([*(page[fresh.columns] for page in pages if len(page)), fresh], ignore_index=True)
    return every.take(found).reset_index(drop=True), _answered(cohort.kind, fresh.assign(id=ids.array[new]))


def of_other_cases(page: pd.DataFrame, found: Ints, opened: Days) -> bool:
    """Whether ids now stand for other cases, as row numbers would: most of those `found` opened on another day.

    Only the validation's page has those days. The ledger then says nothing of the present cases.
    """
    held = (found >= 0) & (found < len(page))
    then, now = page["opened"].to_numpy()[found[held]], opened[held]
    return bool(np.count_nonzero((then != now) & ~np.isnat(then)) > np.count_nonzero(then == now))


def not_entered(kind: Kind, page: pd.DataFrame, ledger: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The rows of `page` that are their cases' first predictions."""
    page = _answered(kind, page)
    return page[_entries(page["id"], [_answered(kind, each) for each in ledger]) < 0]


def merged(pages: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One export's ids may all be numbers, and the next one's not."""
    mixed = len({page["id"].dtype for page in pages}) > 1
    return pd.concat([page.astype({"id": str}) if mixed else page for page in pages], ignore_index=True)


def _answered(kind: Kind, page: pd.DataFrame) -> pd.DataFrame:
    answered = kind.answered(page)
    return page if answered.all() else page[answered]


def _entries(ids: pd.Series[Any], pages: Sequence[pd.DataFrame]) -> Ints:
    """Each id's first row in the pages laid end to end; -1 for a new case."""
    entered = merged([page[["id"]] for page in pages])["id"] if pages else ids[:0]
    # A file that only grows at its end needs no search, since no id is in it twice.
    if entered.dtype == ids.dtype and entered.array.equals(ids.array[: len(entered)]):
        return np.concatenate([np.arange(len(entered)), np.full(len(ids) - len(entered), -1)])
    return positions(ids, entered).copy()
