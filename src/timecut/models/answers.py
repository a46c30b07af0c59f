"""Prediction columns as a distribution over options, and back. An event is a choice between yes and no."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Floats, Ints, Mask
from timecut.errors import InputError
from timecut.models.encoder import level_codes, level_text

PREFIX = "probability."
YES_NO = ("yes", "no")


def option_key(option: object) -> str:
    """How options are matched between a spec, a file and a model, each of which spells them in its own way.

    >>> option_key(" Sales"), option_key("1.0"), option_key(1.0), option_key("1.10")
    ('sales', '1', '1', '1.10')
    """
    return re.sub(r"^(-?\d+)\.0+$", r"\1", unicodedata.normalize("NFC", level_text(option)))


def option_codes(column: pd.Series[Any], options: Sequence[str]) -> Ints:
    """Each value's position among the options; `len(options)` for any other value; -1 where it is missing."""
    return level_codes(column, [*map(option_key, options)], option_key)


def in_option_order(columns: Mapping[str, str], options: Sequence[str], key: str) -> tuple[str, ...]:
    """The columns of the spec's table `key`, which must have one for each option."""
    if sorted(map(option_key, columns)) != sorted(map(option_key, options)):
        raise InputError(f"{key} needs one column for each of the options {', '.join(options)}, and no other.")
    by_key = {option_key(option): column for option, column in columns.items()}
    return tuple(by_key[option_key(option)] for option in options)


def as_labels(codes: Ints, names: Sequence[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index([*names], dtype="str"))


def choice_columns(probabilities: Floats, options: Sequence[str]) -> pd.DataFrame:
    """A choice's prediction columns. The first of equal options is chosen; a row of NaN has no choice."""
    top = probabilities.max(axis=1)
    return pd.DataFrame(
        {
            "choice": as_labels(np.where(np.isnan(top), -1, probabilities.argmax(axis=1)), options),
            "probability": top,
            **{PREFIX + option: probabilities[:, at] for at, option in enumerate(options)},
        }
    )


@dataclass(frozen=True)
class Answers:
    """A view of a frame that has an event's or a choice's prediction columns, and for `truth` its outcomes."""

    frame: pd.DataFrame

    @cached_property
    def options(self) -> tuple[str, ...]:
        return tuple(name.removeprefix(PREFIX) for name in self.frame.columns if name.startswith(PREFIX)) or YES_NO

    @property
    def is_event(self) -> bool:
        return "choice" not in self.frame

    @cached_property
    def probabilities(self) -> Floats:
        if self.is_event:
            yes = self.frame["probability"].to_numpy(np.float64)
            return np.array([yes, 1 - yes]).T
        return self.frame[[PREFIX + option for option in self.options]].to_numpy(np.float64)

    @cached_property
    def chosen(self) -> Ints:
        if self.is_event:
            return np.asarray(self.frame["probability"] < 0.5, np.int64)
        return option_codes(self.frame["choice"], self.options)

    @cached_property
    def top(self) -> Floats:
        stated = self.frame["probability"].to_numpy(np.float64)
        return np.maximum(stated, 1 - stated) if self.is_event else stated

    @cached_property
    def truth(self) -> Ints:
        if self.is_event:
            return np.asarray(self.frame["outcome"] != 1, np.int64)
        return option_codes(self.frame["outcome"], self.options)

    @cached_property
    def right(self) -> Mask:
        right: Mask = self.chosen == self.truth
        return right

    @property
    def top_label(self) -> tuple[Floats, Floats]:
        """As a yes-or-no forecast: whether the top label was right, and its probability."""
        return self.right.astype(np.float64), self.top

    def of_option(self, at: int) -> tuple[Floats, Floats]:
        """As a yes-or-no forecast: whether this option happened, and its probability."""
        return (self.truth == at).astype(np.float64), self.probabilities[:, at]
