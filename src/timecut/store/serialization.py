"""A model as JSON and plain arrays. Each record has a type tag, so no stored model names a Python class."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from timecut.decisions.cascade import Second
from timecut.decisions.routes import Routed
from timecut.decisions.rule import Rule
from timecut.errors import StoredFormatError
from timecut.external.adapters import ExternalEstimator, ExternalModelAdapter
from timecut.external.artifact import ModelArtifact
from timecut.external.environment import Environment
from timecut.metrics.survival import Curve
from timecut.models.base import Stated
from timecut.models.boosted_bands import BoostedHazard, BoostedQuantiles
from timecut.models.choice import BaseRates, ChoiceModel, RecalibratedChoice, SharedCurve, Softmax, StatedChoice
from timecut.models.classifiers import BoostedEstimator, Encoded, LogisticEstimator
from timecut.models.conformal import BandModel
from timecut.models.cox import Cox
from timecut.models.encoder import Design, Encoder
from timecut.models.event import BaseRate, EventModel
from timecut.models.evidence import EvidenceModel, Reader
from timecut.models.given_bands import GivenRegressor
from timecut.models.group_curves import GroupCurves
from timecut.models.groups import Tier
from timecut.models.matrices import Linear
from timecut.models.nested import Nested
from timecut.models.pooling import Pooled, PooledBands
from timecut.models.recalibration import IsotonicCurve, LogOddsLine, Recalibrated
from timecut.models.terms import Vocabulary
from timecut.models.trees import TreeEnsemble

MODEL_FILE, ARRAYS_FILE = "model.json", "arrays.npz"
TYPES_BY_TAG: dict[str, type] = {
    "base_rate": BaseRate,
    "binary_model": EventModel,
    "boosted_estimator": BoostedEstimator,
    "boosted_hazard": BoostedHazard,
    "boosted_quantiles": BoostedQuantiles,
    "cascade_model": Second,
    "class_base_rates": BaseRates,
    "conformal_interval_model": BandModel,
    "cox_model": Cox,
    "decision_rule": Rule,
    "design_matrix": Design,
    "encoded_classifier": Encoded,
    "environment": Environment,
    "external_estimator": ExternalEstimator,
    "external_model": ExternalModelAdapter,
    "external_regressor": GivenRegressor,
    "feature_encoder": Encoder,
    "group_curves": GroupCurves,
    "group_level": Tier,
    "hierarchical_interval_model": PooledBands,
    "hierarchical_model": Pooled,
    "isotonic_calibrator": IsotonicCurve,
    "linear_predictor": Linear,
    "logistic_calibrator": LogOddsLine,
    "logistic_estimator": LogisticEstimator,
    "model_artifact": ModelArtifact,
    "multiclass_isotonic_calibrator": SharedCurve,
    "multiclass_model": ChoiceModel,
    "ordered_probit": Nested,
    "precomputed_class_probabilities": StatedChoice,
    "precomputed_predictions": Stated,
    "recalibrated_binary_model": Recalibrated,
    "recalibrated_multiclass_model": RecalibratedChoice,
    "routed_model": Routed,
    "softmax_calibrator": Softmax,
    "step_function": Curve,
    "text_model": EvidenceModel,
    "text_reader": Reader,
    "tree_ensemble": TreeEnsemble,
    "vocabulary": Vocabulary,
}
"""A class may be renamed or moved freely. Its tag and its field names are part of the stored format."""
_TAGS_BY_TYPE = {record_type: tag for tag, record_type in TYPES_BY_TAG.items()}


def write_model(model: object, directory: Path) -> None:
    """Write `MODEL_FILE`, `ARRAYS_FILE`, and a numbered file for each `bytes` value, such as an external model."""
    arrays: dict[str, Any] = {}
    blobs: list[bytes] = []

    def encode(value: Any) -> Any:
        match value:
            case np.ndarray():
                arrays[key := f"array_{len(arrays)}"] = value
                return {"type": "array", "value": key}
            case np.generic():
                return encode(value.item())
            case bytes():
                blobs.append(value)
                return {"type": "bytes", "value": len(blobs) - 1}
            case float() if not math.isfinite(value):
                return {"type": "float", "value": str(value)}
            case dict():
                return {"type": "mapping", "value": {key: encode(item) for key, item in value.items()}}
            case tuple():
                return [encode(item) for item in value]
            case None | str() | int() | float():
                return value
        return {"type": _TAGS_BY_TYPE[type(value)]} | {name: encode(item) for name, item in _get_fields(value).items()}

    (directory / MODEL_FILE).write_text(json.dumps(encode(model), allow_nan=False), encoding="utf-8")
    np.savez_compressed(directory / ARRAYS_FILE, allow_pickle=False, **arrays)
    for index, blob in enumerate(blobs):
        (directory / f"blob_{index}.bin").write_bytes(blob)


def read_model(directory: Path) -> Any:
    """Return the model that `write_model` wrote. An unknown tag or field raises `StoredFormatError`."""

    def decode(node: Any) -> Any:
        match node:
            case list():
                return tuple(decode(item) for item in node)
            case {"type": "array", "value": key} if len(node) == 2:
                return arrays[key]
            case {"type": "bytes", "value": int(index)} if len(node) == 2:
                return (directory / f"blob_{index}.bin").read_bytes()
            case {"type": "float", "value": text} if len(node) == 2:
                return float(text)
            case {"type": "mapping", "value": items} if len(node) == 2:
                return {key: decode(item) for key, item in items.items()}
            case dict():
                values = {name: decode(item) for name, item in node.items() if name != "type"}
                return build_record(str(node.get("type")), values)
        return node

    with np.load(directory / ARRAYS_FILE, allow_pickle=False) as arrays:
        return decode(json.loads((directory / MODEL_FILE).read_bytes()))


def build_record(tag: str, values: Mapping[str, Any]) -> Any:
    """Return the record of type `tag`. `values` must have exactly its stored fields, so that none takes a default."""
    if tag not in TYPES_BY_TAG:
        raise StoredFormatError(f"the type tag {tag!r} is unknown")
    expected_names = list_stored_fields(TYPES_BY_TAG[tag])
    if unknown_names := values.keys() - expected_names:
        raise StoredFormatError(f"{tag} has the unknown field {min(unknown_names)!r}")
    if missing_names := expected_names - values.keys():
        raise StoredFormatError(f"{tag} lacks the field {min(missing_names)!r}")
    return TYPES_BY_TAG[tag](**values)


def list_stored_fields(record_type: Any) -> list[str]:
    return [field.name for field in fields(record_type) if field.metadata.get("is_stored", True)]


def find_records[Record](value: Any, record_type: type[Record]) -> Iterator[Record]:
    """Yield each `record_type` inside the model `value`."""
    if isinstance(value, record_type):
        yield value
    for child in value if isinstance(value, tuple) else _get_fields(value).values():
        yield from find_records(child, record_type)


def transform_records(value: Any, transform: Callable[[Any], Any]) -> Any:
    """Return a copy of the model `value`, with `transform` applied to each value inside it, innermost first."""
    if isinstance(value, tuple):
        return tuple(transform_records(item, transform) for item in value)
    children = {name: transform_records(child, transform) for name, child in _get_fields(value).items()}
    return transform(replace(value, **children) if children else value)


def _get_fields(value: Any) -> dict[str, Any]:
    names = list_stored_fields(type(value)) if type(value) in _TAGS_BY_TYPE else []
    return {name: getattr(value, name) for name in names}
