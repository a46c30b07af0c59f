"""A model's input columns, typed the same way for training, for monitoring and for a loaded model."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from timecut.errors import InputError
from timecut.models.encoder import is_numeric
from timecut.reading import Table


def typed_inputs(
    table: Table,
    names: Sequence[str],
    *,
    passages: Collection[str | None] = (),
    typed: Mapping[str, pd.Series[Any]] | None = None,
    spelled: bool = False,
) -> pd.DataFrame:
    """`typed` holds columns that a kind has already read by its own rules.

    A user's own model knows its labels as they are `spelled`, while ours merge those that differ in case or spacing.
    """
    typed = typed or {}
    columns = {
        name: typed[name] if name in typed else table.passages(name) if name in passages else table.feature(name)
        for name in names
    }
    if spelled:
        columns |= {name: table.spelled(name) for name in labelled(columns) if name not in typed}
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table)), copy=False)


def labelled(inputs: pd.DataFrame | Mapping[str, pd.Series[Any]]) -> tuple[str, ...]:
    return tuple(str(name) for name, column in inputs.items() if isinstance(column.dtype, pd.CategoricalDtype))


def refuse_new_texts(inputs: pd.DataFrame, categories: Collection[str]) -> None:
    """To a model that learned a column as numbers or dates, a text there would silently be an empty cell."""
    for name in labelled(inputs):
        if name not in categories and not is_numeric(inputs[name]):
            raise InputError(
                f"{name} holds texts, but the model learned it as numbers or dates. Correct or empty them."
            )
