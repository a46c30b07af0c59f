"""What the kinds that state probabilities (event, choice and score) answer alike."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from timecut.arrays import Floats, Mask
from timecut.errors import InputError, suggestion
from timecut.kinds.base import Columns, Kind
from timecut.kinds.reliability import bin_evidence
from timecut.metrics.choice import ROUNDING, no_distribution
from timecut.metrics.estimate import Estimate
from timecut.metrics.ranking import auc
from timecut.models.answers import option_key
from timecut.models.base import Model, Training
from timecut.models.classifiers import Fit
from timecut.wording import first
lazy from timecut.reading import Table


@dataclass(frozen=True)
class Probabilistic(Kind):
    """Its predictions have the column `probability`. Only such a kind can be given routes."""

    @property
    @abstractmethod
    def listed(self) -> tuple[str, ...]:
        """The options, as far as the spec settles them. If none, they are the outcomes of the training cases."""

    @abstractmethod
    def forecast(self, scored: pd.DataFrame) -> tuple[Floats, Floats]:
        """Whether the thing that `probability` speaks of happened, and that probability."""

    def answered(self, predictions: pd.DataFrame) -> Mask:
        return predictions["probability"].notna().to_numpy()

    def discrimination(self, scored: pd.DataFrame) -> Estimate:
        return auc(*self.forecast(scored))

    def evidence(self, predictions: pd.DataFrame, scored: pd.DataFrame) -> pd.DataFrame:
        return bin_evidence(predictions["probability"].to_numpy(), *self.forecast(scored))

    def _candidates(self, built_in: Mapping[str, Fit]) -> Mapping[str, Fit]:
        if self.target.params:
            raise InputError(f"The built-in model {self.target.model!r} takes no params. Remove them.")
        return {self.target.model: built_in[self.target.model]} if self.target.model else built_in

    def _with_groups(self, training: Training) -> Training:
        return replace(training, features=tuple(dict.fromkeys((*training.features, *self.target.groups))))


def scored_by(model: Model, unseen: Training) -> tuple[pd.DataFrame, Training]:
    """The predictions and outcomes of those cases that `model` answers, and those cases."""
    scored = model.predict(unseen.inputs).assign(outcome=unseen.outcomes["outcome"])
    answered = scored["probability"].notna().to_numpy()
    return (scored, unseen) if answered.all() else (scored[answered].reset_index(drop=True), unseen.take(answered))


def read_stated(table: Table, columns: Sequence[str]) -> Columns:
    """One column of an event's probabilities, or one for each option, where an empty cell beside filled ones is 0."""
    if not columns:
        return Columns(None)
    stated = np.array([table.probabilities(column) for column in columns])
    if len(columns) == 1:
        impossible = {f"{columns[0]} is outside 0 to 1": (stated[0] < 0) | (stated[0] > 1 + ROUNDING)}
    else:
        empty = np.isnan(stated)
        stated[empty & ~empty.all(axis=0)] = 0
        cause = f"{', '.join(first(columns, 6))} are not probabilities that add up to 1"
        impossible = {cause: no_distribution(stated.T)}
    stated.clip(0, 1, out=stated)
    return Columns(None, {column: pd.Series(stated[at], copy=False) for at, column in enumerate(columns)}, impossible)


def refuse_misspelt(listed: Sequence[str], found: Sequence[str], place: str, key: str) -> None:
    """A value in `key` that no case has is misspelt if one that `key` lacks is much like it. Else it may be rare."""
    wanted, present = {*map(option_key, listed)}, {*map(option_key, found)}
    others = [value for value in found if option_key(value) not in wanted][:1000]
    for value in (value for value in listed if option_key(value) not in present):
        # Grade 5 is no slip for Grade 3.
        alike = (other for other in others if _numbers_in(other) == _numbers_in(value))
        if hint := suggestion(value, alike, likeness=0.8):
            raise InputError(f"{place} = {value!r}, which {key} lists.{hint}")


def _numbers_in(text: str) -> list[float]:
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)]
