"""The features of a band model as a matrix, within a bound on memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from timecut.arrays import Floats, Ints
from timecut.errors import CannotFit
from timecut.models.encoder import MAX_CELLS, Design, Encoder
from timecut.models.quantiles import Sample, require_terms
from timecut.models.splits import thinned

MAX_LINEAR_CASES = 500_000
MAX_WIDTH = 1000
RIDGE = 2.0
"""Light: it matters only for a rare category, or for terms that say the same."""


def encoded(sample: Sample, most: int) -> tuple[Sample, Encoder, Floats]:
    """At most `most` cases, evenly spread over time, with their features and groups as numbers."""
    sample = sample.thinned(min(most, MAX_CELLS // max(len(sample.columns), 1)))
    encoder = Encoder.fit(sample.inputs, sample.columns)
    require_terms(len(encoder.levels))
    return sample, encoder, encoder.matrix(sample.inputs)


@dataclass(frozen=True)
class Linear:
    """A weighted sum of the features."""

    encoder: Encoder
    design: Design
    coefficients: Floats

    def __call__(self, inputs: pd.DataFrame) -> Floats:
        return in_batches(lambda part: part @ self.coefficients, self.encoder, self.design, inputs)


@dataclass(frozen=True)
class Terms:
    """What a linear model is fitted on."""

    rows: Ints
    """All the cases, or as many as fit in memory, evenly spread over time."""
    encoder: Encoder
    design: Design
    x: Floats

    def weighted(self, coefficients: Floats) -> Linear:
        return Linear(self.encoder, self.design, coefficients)


def terms_of(inputs: pd.DataFrame, columns: Sequence[str]) -> Terms:
    rows = thinned(np.arange(len(inputs)), min(MAX_LINEAR_CASES, MAX_CELLS // max(len(columns), 1)))
    kept = inputs if len(rows) == len(inputs) else inputs.iloc[rows]
    encoder = Encoder.fit(kept, columns)
    matrix = encoder.matrix(kept)
    design = Design.fit(encoder, matrix)
    if design.width > MAX_WIDTH:
        raise CannotFit(f"the features make {design.width:,} terms, and a linear band model takes {MAX_WIDTH:,}")
    fitting = thinned(np.arange(len(rows)), MAX_CELLS // max(design.width, 1))
    return Terms(rows[fitting], encoder, design, design.expand(matrix[fitting] if len(fitting) < len(rows) else matrix))


def in_batches(answer: Callable[[Floats], Floats], encoder: Encoder, design: Design, inputs: pd.DataFrame) -> Floats:
    return np.concatenate([np.zeros(0), *map(answer, encoder.batches(inputs, design))])
