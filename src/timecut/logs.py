"""What a log of predictions asks: one question in plain columns, or several in a model's answers.

A line of answers holds an object for each question, which reading turns into dotted columns.
An answer's `confidence` is (max p - 1/n) / (1 - 1/n), which is no probability, so it is never read.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Mask
from timecut.errors import InputError, suggestion
from timecut.kinds.bands import EDGES
from timecut.models.answers import option_codes
from timecut.models.encoder import as_numbers
from timecut.reading import Table
from timecut.spec import MAX_TARGETS

MAX_OPTION_SETS = 50
_ANSWER = re.compile(r"(?P<question>.+?)\.(?:noul|probabilities\.(?P<option>.+))", re.DOTALL)


@dataclass(frozen=True)
class Question:
    """A question's columns. Those that the log lacks are None."""

    name: str
    yes: str | None
    options: dict[str, str]
    """Option = column."""
    type: str | None
    score: str | None
    truth: str | None

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.yes, *self.options.values(), self.type, self.score, self.truth) if name]


@dataclass(frozen=True)
class Asked:
    """What is scored by itself: the stated columns, or one question with one set of options."""

    name: str
    question: str
    keys: dict[str, object]
    """Those that a spec's target would have."""
    rows: Mask
    alike: Mask
    """The rows whose true answers are of this sort, whatever their options. They show how the options are spelt."""
    ordered: bool = False


def in_columns(
    table: Table,
    stated: Sequence[str] | Mapping[str, str],
    outcome: str,
    *,
    event: Sequence[str],
    band: bool | tuple[float, float],
    ordered: bool,
) -> Asked:
    keys: dict[str, object]
    columns = [*stated.values()] if isinstance(stated, Mapping) else [*stated]
    if len(set(columns)) < len(columns):
        raise InputError("--stated lists a column twice.")
    if band:
        keys = {"kind": "amount", "stated": _edges(stated)} | ({} if band is True else {"band": band})
    elif len(columns) == 1 and (isinstance(stated, Mapping) or ordered):
        raise InputError("Options need a column each. For an event, give --stated COLUMN, and its outcomes as --event.")
    elif len(columns) > 1:
        options = stated if isinstance(stated, Mapping) else _options(columns, table.labels(outcome))
        keys = {"kind": "score" if ordered else "choice", "stated": options}
    else:
        keys = {"kind": "event", "stated": columns[0]}
    question, every = f"{outcome}, as stated in {', '.join(columns)}", np.ones(len(table), bool)
    return Asked(outcome, question, keys | {"outcome": outcome, "event": event}, every, every, ordered)


def _edges(stated: Sequence[str] | Mapping[str, str]) -> list[str]:
    edges = [stated[edge] for edge in EDGES if edge in stated] if isinstance(stated, Mapping) else [*stated]
    if len(edges) not in (2, 3) or (isinstance(stated, Mapping) and {*stated} | {"middle"} != {*EDGES}):
        raise InputError("With --band, --stated takes the low, middle and high columns, or low and high.")
    return edges


def _options(columns: Sequence[str], outcomes: pd.Series[Any]) -> dict[str, str]:
    """Option = column. What all the names share is dropped if the outcomes lack it: `p_yes` then stands for `yes`."""
    values = pd.Series(outcomes.cat.categories)
    start, end = _shared_start(columns), _shared_start([column[::-1] for column in columns])
    namings = (
        [name[first : len(name) - last] for name in columns] for last in range(end + 1) for first in range(start + 1)
    )
    best = max(namings, key=lambda names: int((option_codes(values, names) < len(names)).sum()))
    return dict(zip(best, columns, strict=True))


def _shared_start(names: Sequence[str]) -> int:
    """How many characters all the names begin with, leaving at least one."""
    return max(size for size in range(max(min(map(len, names)), 1)) if len({name[:size] for name in names}) == 1)


def questions_in(header: Sequence[str], wanted: Sequence[str], outcome: str | None) -> list[Question]:
    """The `wanted` questions, or all. Empty if `wanted` names plain columns, or the file is no log of answers."""
    options: dict[str, dict[str, str]] = {}
    for found in filter(None, map(_ANSWER.fullmatch, header)):
        options.setdefault(found["question"], {}).update({found["option"]: found[0]} if found["option"] else {})
    for name in wanted:
        if name.casefold().endswith(".confidence") or (name not in options and f"{name}.confidence" in header):
            raise InputError(
                f"--stated: the confidence of {name.removesuffix('.confidence')} is not a probability, and is never "
                "scored. Log the answer's probabilities, and give the question's name."
            )
    if wanted and not any(name in options for name in wanted):
        return []
    for name in wanted:
        if name not in options:
            raise InputError(f"--stated: the log has no question {name!r}.{suggestion(name, options)}")
    names = [*dict.fromkeys(wanted or options)]

    def first(*columns: str) -> str | None:
        return next((column for column in columns if column in header), None)

    def truth(name: str) -> str | None:
        places = f"{outcome}.{name}", f"{outcome}.{name.rpartition('.')[2]}", f"{name}.{outcome}"
        return first(*places, *[outcome] * (len(names) == 1)) if outcome else None

    questions = [
        Question(name, first(f"{name}.noul"), options[name], first(f"{name}.type"), first(f"{name}.score"), truth(name))
        for name in names
    ]
    if outcome and questions and not any(question.truth for question in questions):
        raise InputError(
            f"--outcome: no question has a true answer under {outcome!r}. "
            f'Add "{outcome}": {{"{names[0]}": ...}} to each line, or "{outcome}": ... to each answer.'
        )
    return questions


def in_answers(table: Table, questions: Sequence[Question], event: Sequence[str]) -> list[Asked]:
    asked = [each for question in questions for each in _by_options(question, table, event)]
    if not 0 < len(asked) <= MAX_TARGETS:
        raise InputError(
            f"{table.name}: {len(asked):,} questions have probabilities, and from 1 to {MAX_TARGETS} can be scored. "
            "Pick them with --stated and --where."
        )
    return asked


def _by_options(question: Question, table: Table, event: Sequence[str]) -> Iterator[Asked]:
    """A question's rows, apart for each set of options, the commonest first: their probabilities do not compare."""
    yes_no = table.frame[question.yes].notna().to_numpy() if question.yes else np.zeros(len(table), bool)
    offered = table.frame[[*question.options.values()]].notna().to_numpy()
    among_options, is_score = offered.any(axis=1) & ~yes_no, _is_score(question, table)
    shapes = pd.DataFrame(np.column_stack([yes_no, is_score, offered]))
    shape = shapes.groupby([*shapes.columns], sort=False).ngroup().to_numpy()
    commonest = pd.Series(shape[yes_no | among_options]).value_counts()
    if len(commonest) > MAX_OPTION_SETS:
        raise InputError(
            f"{table.name}: {question.name} is asked with {len(commonest):,} sets of options, and the limit is "
            f"{MAX_OPTION_SETS}. Log every option, even at 0, or pick some rows with --where."
        )
    for rows in (shape == each for each in commonest.index):
        at = rows.argmax()
        ordered, options = bool(is_score[at]), [*compress(question.options, offered[at])]
        if ordered and not np.isnan(levels := as_numbers(pd.Series(options, dtype="str"))).any():
            options = [options[level] for level in levels.argsort()]
        keys: dict[str, object]
        if yes_no[at]:
            listed, alike, keys = "yes or no", yes_no, {"kind": "event", "stated": question.yes, "event": event}
        else:
            listed, alike = (" < " if ordered else ", ").join(options), among_options
            keys = {"kind": "score" if ordered else "choice", "stated": {key: question.options[key] for key in options}}
        name = question.name if len(commonest) == 1 else f"{question.name} ({listed})"
        yield Asked(name, f"the answers to {name}", keys | {"outcome": question.truth}, rows, alike, ordered)


def _is_score(question: Question, table: Table) -> Mask:
    if question.type:
        return np.asarray(option_codes(table.frame[question.type], ["score"]) == 0)
    return table.frame[question.score].notna().to_numpy() if question.score else np.zeros(len(table), bool)
