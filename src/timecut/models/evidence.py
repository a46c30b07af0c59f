"""The evidence model: a reader scores a case's passages, a rule combines the scores, and the result is recalibrated."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from timecut.arrays import Floats, Ints
from timecut.errors import InputError
from timecut.metrics.forecast import expit, logit
from timecut.models.terms import Counts, Vocabulary, as_documents, count_terms

BYTES_AT_ONCE = 20_000_000
SUREST = 1e-6
"""A score is held this far from 0 and 1, so that no one passage outweighs all others."""

WEIGHTS: dict[str, Callable[[Ints], Floats]] = {
    "odds": lambda sizes: np.ones(len(sizes)),
    "damped": lambda sizes: 1 / (1 + 0.15 * np.log1p(sizes)),
    "mean_odds": lambda sizes: 1 / np.maximum(sizes, 1),
}
"""Lambda in logit(b) + lambda * sum(logit(s) - logit(b)), by a case's number of passages."""


@dataclass(frozen=True)
class Passages:
    """The texts or scores of some cases, one case after another, and how many each case has."""

    values: pa.Array
    sizes: Ints

    @classmethod
    def of(cls, column: pd.Series[Any]) -> Passages:
        """Empty passages are left out."""
        given = [[item for item in items if item != ""] if isinstance(items, list) else [] for items in column.tolist()]
        try:
            lists = pa.chunked_array(pa.array(given, from_pandas=True))
        except pa.ArrowException, OverflowError:
            raise InputError(f"{column.name} mixes texts and numbers. Give lists of one or the other.") from None
        if pa.types.is_null(lists.type):
            return cls(pa.array([], pa.float64()), np.zeros(len(column), np.int64))
        values, case = pc.list_flatten(lists), pc.list_parent_indices(lists)
        numeric = pa.types.is_floating(values.type) or pa.types.is_integer(values.type)
        values = values.cast(pa.float64() if numeric else pa.large_string()).combine_chunks()
        filled = pc.invert(values.is_null(nan_is_null=True))
        return cls(values.filter(filled), np.bincount(case.filter(filled).to_numpy(), minlength=len(column)))

    @property
    def are_scores(self) -> bool:
        return bool(pa.types.is_floating(self.values.type))

    @property
    def case(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)


@dataclass(frozen=True)
class Reader:
    """TF-IDF and logistic regression, on each passage or on a case's passages as one document."""

    vocabulary: Vocabulary
    weights: Floats
    intercept: float
    base_rate: float
    """The share of events among the texts that it learned from: long cases count for more."""

    def scores(self, counts: Counts) -> Floats:
        return expit(self.vocabulary.weigh(counts) @ self.weights + self.intercept)


@dataclass(frozen=True)
class EvidenceModel:
    column: str
    reader: Reader | None
    """None where the passages are scores already."""
    whole: bool
    rule: str
    base_rate: float
    reader_base_rate: float
    intercept: float = 0.0
    slope: float = 1.0

    @property
    def name(self) -> str:
        reader = f"TF-IDF reader of {'documents' if self.whole else 'passages'}" if self.reader else "stated scores"
        rule = "" if self.whole else f", combined by {self.rule.replace('_', ' ')}"
        return f"evidence ({reader}{rule}), recalibrated"

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        column = inputs[self.column]
        pieces = np.array_split(np.arange(len(column)), 1 + Passages.of(column).values.nbytes // BYTES_AT_ONCE)
        return pd.DataFrame({"probability": np.concatenate([self._chances(column.iloc[rows]) for rows in pieces])})

    def _chances(self, column: pd.Series[Any]) -> Floats:
        passages = Passages.of(column)
        if not len(passages.values):
            return np.full(len(column), self.base_rate)
        if passages.are_scores != (self.reader is None):
            wanted = "scores" if self.reader is None else "texts"
            raise InputError(f"{self.column} must hold lists of {wanted}, as it did when the model was fitted.")
        if self.reader is None:
            scores, sizes = passages.values.to_numpy(), passages.sizes
        else:
            counts, sizes = texts_of(passages, whole=self.whole)
            scores = self.reader.scores(counts)
        log_odds = combine(self.rule, scores, sizes, self.base_rate, self.reader_base_rate)
        return np.where(sizes > 0, expit(self.intercept + self.slope * log_odds), self.base_rate)


def combine(rule: str, scores: Floats, sizes: Ints, base_rate: float, reader_base_rate: float) -> Floats:
    """Each case's log-odds, from its passages' scores. A case with no passage has the base rate's.

    A score is evidence only by how far it lies from the reader's own base rate, so the odds rules subtract that one.
    """
    scores, case = scores.clip(SUREST, 1 - SUREST), np.repeat(np.arange(len(sizes)), sizes)
    prior, neutral = logit(np.array([base_rate, reader_base_rate]))
    if rule in WEIGHTS:
        summed: Floats = prior + WEIGHTS[rule](sizes) * np.bincount(case, logit(scores) - neutral, len(sizes))
        return summed
    if rule == "mean":
        combined = np.bincount(case, scores, len(sizes)) / np.maximum(sizes, 1)
    else:
        combined = np.zeros(len(sizes))
        np.maximum.at(combined, case, scores)
    return np.where(sizes > 0, logit(combined), prior)


def texts_of(passages: Passages, *, whole: bool) -> tuple[Counts, Ints]:
    """The counts of the texts that a reader scores, and how many texts each case has."""
    counts = count_terms(passages.values)
    return as_documents(counts, passages.sizes) if whole else (counts, passages.sizes)
