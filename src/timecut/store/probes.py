"""A model's probe: a few synthetic inputs and its predictions for them, compared whenever the model is loaded."""

import io
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Mask
from timecut.decisions.routes import Routed
from timecut.errors import InputError
from timecut.models.base import SEED, Model

ROW_COUNT = 16
SAMPLE_ROW_COUNT = 500
"""The number of real cases from which the synthetic values are drawn."""
WORD_COUNT, PASSAGE_LENGTH = 60, 8
BUILT_IN_TOLERANCE, EXTERNAL_TOLERANCE = 1e-9, 1e-6
"""Relative. External models may compute in 32-bit floats, whose rounding depends on the processor."""
INPUTS_FILE, PREDICTIONS_FILE = "probe_inputs.parquet", "probe_predictions.parquet"


@dataclass(frozen=True)
class Probe:
    inputs: pd.DataFrame
    predictions: pd.DataFrame
    is_exact: bool = True
    """False if some `inputs` may have been restated since `predictions` were made. Half of the rows must then agree."""

    def describe_mismatch(self, model: Model, tolerance: float) -> str | None:
        """Return how the predictions of `model` differ from the stored ones, or None if they agree."""
        actual = _predict_locally(model, self.inputs)
        if missing_names := [name for name in self.predictions if name not in actual]:
            return f"it returns no column {missing_names[0]}"
        mismatches = {
            name: _find_mismatches(actual[name], column, tolerance) for name, column in self.predictions.items()
        }
        mismatch_count = np.count_nonzero(np.any([*mismatches.values()], axis=0))
        if mismatch_count <= (0 if self.is_exact else len(actual) // 2):
            return None
        name, row = next((name, mask.argmax()) for name, mask in mismatches.items() if mask.any())
        return (
            f"{mismatch_count} of {len(actual)} differ, such as {name} = {actual[name].iloc[row]}, "
            f"expected {self.predictions[name].iloc[row]}"
        )


def create_probe(model: Model, sample: pd.DataFrame) -> Probe:
    """Return a probe whose rows are no real case: each column's values are drawn from `sample` independently."""
    generator = np.random.default_rng(SEED)
    columns = {name: _synthesize_column(column, generator) for name, column in sample.items()}
    # The predictions are for the inputs as they will be read back, in case Parquet changes a dtype.
    inputs = _read_inputs(io.BytesIO(pd.DataFrame(columns).to_parquet()))
    return Probe(inputs, _predict_locally(model, inputs))


def create_external_probe(model: Model, sample: pd.DataFrame) -> tuple[Probe | None, str | None]:
    """Return a probe for an external model; or None and the reason, if no probe can verify the model."""
    try:
        probe = create_probe(model, sample)
        is_random = probe.describe_mismatch(model, EXTERNAL_TOLERANCE) is not None
    except InputError:
        return None, "it rejects synthetic inputs"
    return (None, "it returns other predictions on each call") if is_random else (probe, None)


def write_probe(probe: Probe, directory: Path) -> None:
    probe.inputs.to_parquet(directory / INPUTS_FILE)
    probe.predictions.to_parquet(directory / PREDICTIONS_FILE)


def read_probe(directory: Path) -> Probe:
    return Probe(_read_inputs(directory / INPUTS_FILE), pd.read_parquet(directory / PREDICTIONS_FILE))


def _read_inputs(source: Path | io.BytesIO) -> pd.DataFrame:
    """Parquet returns passages as arrays, and keeps no row count for a model without inputs."""
    inputs = pd.read_parquet(source).reindex(range(ROW_COUNT))
    passages = {name: column.map(np.ndarray.tolist) for name, column in inputs.items() if column.dtype == object}
    return pd.DataFrame({**inputs, **passages}, index=inputs.index)


def _predict_locally(model: Model, inputs: pd.DataFrame) -> pd.DataFrame:
    """A cascade's function is not called: it is not stored with the model, and each call may be billed."""
    if isinstance(model, Routed) and model.second and model.second.call:
        model = replace(model, second=None, second_rule=None)
    return model.predict(inputs)


def _find_mismatches(actual: pd.Series[Any], expected: pd.Series[Any], tolerance: float) -> Mask:
    if expected.dtype.kind == "f":
        return ~np.isclose(actual, expected, rtol=tolerance, atol=tolerance / 1000, equal_nan=True)
    return np.asarray(actual.astype("str").fillna("") != expected.astype("str").fillna(""))


def _synthesize_column(column: pd.Series[Any], generator: np.random.Generator) -> pd.Series[Any]:
    """Return evenly spaced order statistics in random order, with a missing value if `column` has any."""
    if column.dtype == object:
        return _synthesize_passages([passage for passages in column for passage in passages], generator)
    indices = ((np.arange(ROW_COUNT) + 0.5) / ROW_COUNT * len(column)).astype(np.int64)
    if column.hasnans:
        indices[-1] = len(column) - 1
    values = column.sort_values().iloc[generator.permutation(indices)].reset_index(drop=True)
    return values.cat.remove_unused_categories() if values.dtype == "category" else values


def _synthesize_passages(passages: list[Any], generator: np.random.Generator) -> pd.Series[Any]:
    """Return lists of up to two passages: scores drawn from `passages`, or random sequences of its common words."""
    texts = [passage for passage in passages if isinstance(passage, str)]
    word_counts = Counter(
        word for text in texts[:SAMPLE_ROW_COUNT] for word in sorted({*re.findall(r"\w\w+", text[:2000])})
    )
    if words := [word for word, _ in word_counts.most_common(WORD_COUNT)]:
        values = [" ".join(generator.choice(words, PASSAGE_LENGTH)) for _ in range(ROW_COUNT)]
    else:
        values = [passage for passage in passages if not isinstance(passage, str | None)]
    return pd.Series([generator.choice(values, row % 3).tolist() if values else [] for row in range(ROW_COUNT)])
