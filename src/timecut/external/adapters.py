"""External models behind the interfaces that the rest of timecut uses."""

import io
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from timecut.arrays import Floats, Ints
from timecut.errors import InputError
from timecut.external.artifact import ModelArtifact
from timecut.kinds import kind_of
from timecut.models.answers import option_codes
from timecut.models.base import Training
from timecut.spec import Target

OUTPUT_KEYS = {"kind", "event", "options", "band", "unit"}
"""The keys of a target that define how a model's output is interpreted."""


@dataclass(frozen=True)
class ExternalEstimator:
    """A stored estimator that was named by its import path. It takes the encoded feature matrix."""

    artifact: ModelArtifact

    @property
    def classes_(self) -> Ints:
        return np.array(self.artifact.description.classes, np.int64)

    def predict_proba(self, matrix: Floats) -> Floats:
        return np.asarray(self.artifact.call("predict_matrix", "predict_proba", matrix))

    def predict(self, matrix: Floats) -> Floats:
        return np.asarray(self.artifact.call("predict_matrix", "predict", matrix))


@dataclass(frozen=True)
class ExternalModelAdapter:
    """A model given by its URI. It holds a copy, which stays unchanged if the URI's content changes."""

    name: str
    artifact: ModelArtifact
    target_json: str
    """The target's `OUTPUT_KEYS`."""
    empty_predictions: bytes = field(default=b"", repr=False)
    """The prediction columns without rows, as Parquet: estimators reject an empty table."""

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        if not len(inputs):
            return pd.read_parquet(io.BytesIO(self.empty_predictions))
        model_inputs = self._select_inputs(inputs)
        if self.artifact.description.returns_labels:
            raise InputError(f"{self.name} gives labels, not probabilities. Log a model that has predict_proba.")
        output = self.artifact.call(
            "predict_frame",
            model_inputs,
            failure=f"{self.name} failed on the spec's features",
            hint="If it expects a column of digits as text, list that column in data.categories.",
        )
        predictions = kind_of(Target.model_validate_json(self.target_json)).adopt(output)
        if len(predictions) != len(inputs):
            raise InputError(f"{self.name} returned {len(predictions):,} rows for {len(inputs):,} cases.")
        return predictions

    def refit(self, training: Training) -> Self:
        """Return a clone of the estimator, fitted on `training`."""
        target, outcome = Target.model_validate_json(self.target_json), training.outcomes["outcome"]
        labels, options = np.asarray(outcome), [*map(str, target.options)]
        classes = [*map(str, self.artifact.description.classes)]
        # An estimator whose classes are numbered, as XGBoost's must be, is fitted on numbers.
        if outcome.dtype.kind != "f" and options and classes == [*map(str, range(len(options)))]:
            codes = option_codes(outcome, classes if {*options} == {*classes} else options)
            training, labels = training.take(codes < len(classes)), codes[codes < len(classes)]
        failure = f"{self.name} could not be refitted before the cut"
        content = self.artifact.call("refit", self._select_inputs(training.inputs), labels, failure=failure)
        return replace(
            self,
            name=f"{self.name}, refitted",
            artifact=self.artifact.replace_estimator(content),
            # In the clone, class 1 is the event, whichever value of the outcome column that is.
            target_json=target.model_dump_json(include=OUTPUT_KEYS - {"event"}),
        )

    def _select_inputs(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """Return the model's own columns, in its own order."""
        names = self.artifact.description.input_columns or list(inputs.columns)
        if missing_names := [name for name in names if name not in inputs]:
            raise InputError(
                f"{self.name} needs {', '.join(map(str, missing_names))}. "
                "List them in data.features, so they are checked."
            )
        return inputs[names]
