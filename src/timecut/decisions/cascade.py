"""The second model of a cascade, which is asked only about the cases that the first one passes on."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Floats
from timecut.decisions.settings import Cascade
from timecut.errors import InputError
from timecut.metrics.choice import no_distribution
from timecut.models.answers import PREFIX, YES_NO, in_option_order, option_codes
from timecut.secrets import redact


@dataclass(frozen=True)
class Second:
    columns: tuple[str, ...]
    """A stated model's: one for an event, else one for each option in order. For `call`, those that it is given."""
    call: str | None = None

    @classmethod
    def of(cls, cascade: Cascade, options: tuple[str, ...], inputs: tuple[str, ...]) -> Second:
        if cascade.call:
            return cls(inputs, cascade.call)
        if isinstance(cascade.stated, dict):
            return cls(in_option_order(cascade.stated, options, "cascade.stated"))
        if options != YES_NO:
            raise InputError("cascade.stated is one column for an event, and otherwise a table of option = column.")
        return cls(cascade.stated_columns)

    @property
    def name(self) -> str:
        return self.call or f"stated ({', '.join(self.columns)})"

    def probabilities(self, inputs: pd.DataFrame, options: tuple[str, ...]) -> Floats:
        """A column for each option. A case that it does not answer has NaN."""
        given = inputs[[*self.columns]].reset_index(drop=True)
        if self.call is None:
            return _for_each_option(given.to_numpy(np.float64))
        if not len(given):
            return np.zeros((0, len(options)))
        function = imported(self.call)
        try:
            answer = function(given)
        except Exception as error:
            # A hosted model's error may quote its address, with the key.
            raise InputError(redact(f"cascade.call: {self.call} raised {type(error).__name__}: {error}")) from None
        probabilities = _read_answer(answer, options)
        if probabilities is None or probabilities.shape != (len(given), len(options)):
            raise InputError(
                f"cascade.call: {self.call} must return a row for each of the {len(given):,} cases that it is given: "
                f"a DataFrame with the columns {', '.join(options)}, or for an event the probability of yes."
            )
        if no_distribution(probabilities).any():
            raise InputError(f"cascade.call: {self.call} returned numbers that are not probabilities adding up to 1.")
        return probabilities


def imported(path: str) -> Callable[[pd.DataFrame], Any]:
    try:
        function: Callable[[pd.DataFrame], Any] = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"cascade.call: {path} cannot be imported ({error}). Install its package, or put its folder on PYTHONPATH."
        ) from None
    if not callable(function):
        raise InputError(f"cascade.call: {path} is not a function.")
    return function


def _for_each_option(numbers: Floats) -> Floats:
    return np.column_stack([numbers, 1 - numbers]) if numbers.ndim == 1 or numbers.shape[1] == 1 else numbers


def _read_answer(answer: Any, options: tuple[str, ...]) -> Floats | None:
    """Several columns must come as a frame that names them: a bare array could hold the options in any order."""
    try:
        numbers = np.asarray(answer, np.float64)
    except TypeError, ValueError:
        return None
    if numbers.ndim not in (1, 2):
        return None
    if numbers.ndim == 1 or numbers.shape[1] == 1:
        return _for_each_option(numbers) if options == YES_NO else None
    if isinstance(answer, pd.DataFrame):
        at = option_codes(pd.Series([str(name).removeprefix(PREFIX) for name in answer.columns]), options)
        return numbers[:, at.argsort()] if sorted(at) == [*range(len(options))] else None
    return None
