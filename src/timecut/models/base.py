"""What a model is fitted on, and what it must be able to do."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Protocol

import numpy as np
import pandas as pd

from timecut.arrays import Days, Floats, Ints, Mask
from timecut.exhibits import Exhibit
from timecut.periods import Period

SEED = 0


class Model(Protocol):
    """A frozen model: a frozen dataclass of numbers, strings and arrays.

    Its field names, and its type tag in `timecut.store.serialization`, are part of the stored format.
    """

    @property
    def name(self) -> str:
        """For the card: "gradient boosting, recalibrated (Platt)"."""

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """The kind's prediction columns, a row for each row of `inputs`, on a fresh RangeIndex."""


@dataclass(frozen=True)
class Training:
    """The cases that rule 3 allows and whose outcome is known, as they stood before the cut.

    They come in order of opening, with ties in an order that does not depend on the file's.
    """

    inputs: pd.DataFrame
    """`features` and the target's own inputs: float64, category or datetime columns, on a RangeIndex."""
    features: tuple[str, ...]
    opened: Days
    matures: Days
    """The day from which each outcome counts as known: opened + horizon + lag (for a duration, opened)."""
    outcomes: pd.DataFrame
    """The kind's outcome columns, on a RangeIndex."""
    cut: date
    lag: Period

    def __len__(self) -> int:
        return len(self.opened)

    @property
    def y(self) -> Floats:
        return self.outcomes["outcome"].to_numpy(np.float64)

    def take(self, rows: Mask | Ints) -> Training:
        return replace(
            self,
            inputs=self.inputs.iloc[rows].reset_index(drop=True),
            opened=self.opened[rows],
            matures=self.matures[rows],
            outcomes=self.outcomes.iloc[rows].reset_index(drop=True),
        )


@dataclass(frozen=True)
class Fitted:
    """A model, with the account of how it was chosen."""

    model: Model
    notes: tuple[str, ...] = ()
    """Sentences for the card: choices made before the cut, and assumptions."""
    exhibits: tuple[Exhibit, ...] = ()


@dataclass(frozen=True)
class Stated:
    """Predictions that are already in the data."""

    columns: dict[str, str]
    """Prediction column = the data's column."""

    @property
    def name(self) -> str:
        return f"stated ({', '.join(self.columns.values())})"

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({name: inputs[column].to_numpy(np.float64) for name, column in self.columns.items()})
