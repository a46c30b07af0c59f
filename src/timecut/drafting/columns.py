"""What a file's columns hold, and what their names suggest."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from keyword import iskeyword
from typing import Self

import numpy as np
import pandas as pd

from timecut.arrays import Days, Floats, Mask
from timecut.errors import InputError
from timecut.reading import Table
from timecut.reading.cells import Column

ID = (r"id|uuid|guid", r"key|ref|reference|docket|(case|matter|claim|loan|ticket|account) (no|num|number)")
LONG_TEXT = 200
"""Characters in a typical value, above which a column holds passages and not labels."""


def words(name: str) -> str:
    """A name in lower case, with a space between its words: FiledDate2 is "filed date 2"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced)).lower()


def says(name: str, pattern: str) -> bool:
    """Whether a name has one of these words."""
    return bool(re.search(rf"\b(?:{pattern})\b", words(name)))


def named(names: Iterable[str], *patterns: str) -> list[str]:
    """The names that have one of these words: those of the first pattern first."""
    names = list(names)
    return list(dict.fromkeys(name for pattern in patterns for name in names if says(name, pattern)))


def quoted(name: str) -> str:
    """A column as an expression names it."""
    return name if name.isascii() and name.isidentifier() and not iskeyword(name) else f"`{name}`"


@dataclass(frozen=True)
class Columns:
    table: Table
    typed: dict[str, Column]
    passages: tuple[str, ...]
    unreadable: dict[str, str]
    """Why, for each column that is in neither of the above."""

    @classmethod
    def of(cls, table: Table) -> Self:
        typed, passages, unreadable = {}, [], {}
        for name in table.frame.columns:
            try:
                if _holds_passages(table, name):
                    passages.append(name)
                else:
                    typed[name] = table.feature(name)
            except InputError as error:
                unreadable[name] = str(error)
        return cls(table, typed, tuple(passages), unreadable)

    @property
    def dates(self) -> dict[str, Days]:
        return {name: each.to_numpy("datetime64[D]") for name, each in self.typed.items() if each.dtype.kind == "M"}

    @property
    def numbers(self) -> dict[str, Floats]:
        return {
            name: each.to_numpy() for name, each in self.typed.items() if each.dtype.kind == "f" and each.notna().any()
        }

    @property
    def labels(self) -> dict[str, Column]:
        return {name: each for name, each in self.typed.items() if isinstance(each.dtype, pd.CategoricalDtype)}

    def is_flag(self, name: str) -> bool:
        if self.typed[name].nunique() < 2:
            return False
        try:
            self.table.flags(name)
        except InputError:
            return False
        return True

    def likely_id(self, cases: Mask) -> str | None:
        """A column with another value for each of the `cases`, which is named like an id or is the first."""
        first = [name for name in list(self.typed)[:1] if name in self.labels or self.counts_rows(name)]
        table = self.table if cases.all() else self.table.take(cases)
        for name in (*named(self.typed, *ID), *first):
            try:
                if table.keys([name]).is_unique:
                    return name
            except InputError:
                continue
        return None

    def counts_rows(self, name: str) -> bool:
        return self.typed[name].dtype.kind == "f" and bool((np.diff(self.typed[name]) == 1).all())


def _holds_passages(table: Table, name: str) -> bool:
    saved = table.frame[name]
    if saved.dtype.kind in "fiubM":
        return False
    lists = table.take(np.flatnonzero(saved.notna())[:200]).passages(name)
    sizes = [sum(len(str(item)) for item in items) for items in lists if items]
    return bool(sizes) and (any(len(items) > 1 for items in lists) or bool(np.median(sizes) > LONG_TEXT))
