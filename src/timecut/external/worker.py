"""Loading and calling an external model. As a script, it serves requests on the socket given by its argument.

It runs in a model's own environment, so it supports Python 3.8 and imports nothing from timecut. It needs NumPy,
pandas and the libraries that serialized the model; a scikit-learn model does not need MLflow.
"""

from __future__ import annotations

import io
import os
import pickle
import socket
import sys
import threading
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pandas as pd

PICKLE_PROTOCOL = 4
TRUSTED_MODULES = ("sklearn.", "numpy.")
_CODE_EXECUTION_VARIABLES = ("MLFLOW_ALLOW_MODEL_CODE_EXECUTION", "MLFLOW_ALLOW_PICKLE_DESERIALIZATION")


class ModelSource(NamedTuple):
    """An extracted `ModelArtifact`. `python_version` is the one that serialized the model, such as "3.11"."""

    directory: str
    serialization: str
    model_file: str
    code_directory: str
    trusted_types: tuple[str, ...]
    python_version: str


def handle_request(source: tuple[Any, ...], operation: str, arguments: tuple[Any, ...]) -> tuple[str, Any]:
    """Return ("ok", result), or ("load_error", message) or ("call_error", message) for the stage that raised."""
    status = "load_error"
    try:
        model = _load_model(ModelSource(*source))
        status = "load_error" if operation == "describe" else "call_error"
        return "ok", _OPERATIONS[operation](model, *arguments)
    except Exception as error:  # The model's code may raise anything.
        return status, f"{type(error).__name__}: {error}"


@lru_cache(maxsize=8)
def _load_model(source: ModelSource) -> Any:
    """Return the estimator if the model has one, since its pyfunc would return labels; otherwise the pyfunc."""
    directory = Path(source.directory)
    is_mlflow_model = (directory / "MLmodel").exists()
    for name in _CODE_EXECUTION_VARIABLES if is_mlflow_model else ():
        if os.environ.get(name, "").lower() in ("false", "0"):
            raise PermissionError(f"{name} is {os.environ[name]}, which forbids loading an MLflow model")
    _check_bytecode_version(directory, source.python_version)
    if source.code_directory:
        sys.path.insert(0, str(directory / source.code_directory))
    if source.model_file:
        model = _deserialize_model(directory / source.model_file, source.serialization, source.trusted_types)
        if _is_estimator(model):
            return model
    import mlflow

    flavors = mlflow.models.Model.load(source.directory).flavors
    for flavor in ("lightgbm", "xgboost", "catboost"):
        if flavor in flavors and _is_estimator(model := import_module(f"mlflow.{flavor}").load_model(source.directory)):
            return model
    return mlflow.pyfunc.load_model(source.directory, suppress_warnings=True)


def _check_bytecode_version(directory: Path, python_version: str) -> None:
    """cloudpickle stores functions as bytecode, which crashes another Python version or computes other values."""
    if python_version not in ("", f"{sys.version_info.major}.{sys.version_info.minor}"):
        for path in directory.rglob("*.pkl"):
            if b"CodeType" in path.read_bytes():
                raise ImportError(f"{path.name} contains functions compiled by Python {python_version}")


def _deserialize_model(path: Path, serialization: str, trusted_types: tuple[str, ...]) -> Any:
    if serialization != "skops":
        return pickle.loads(path.read_bytes())
    import skops.io

    types = skops.io.get_untrusted_types(file=path)
    if unexpected := [name for name in types if name not in trusted_types and not name.startswith(TRUSTED_MODULES)]:
        raise TypeError(f"{path.name} contains {', '.join(unexpected)}, which it did not when it was stored")
    return skops.io.load(path, trusted=types)


def _is_estimator(model: Any) -> bool:
    return hasattr(model, "get_params")


def _describe_model(model: Any) -> dict[str, Any]:
    """Return the fields of `timecut.external.artifact.ModelDescription`."""
    return {
        "class_name": type(model).__name__,
        "is_estimator": _is_estimator(model),
        "input_columns": _get_input_columns(model),
        "classes": np.asarray(getattr(model, "classes_", ())).tolist(),
        "returns_labels": hasattr(model, "classes_") and not hasattr(model, "predict_proba"),
    }


def _format_settings(estimator: Any) -> str | None:
    """Return its class, parameters and columns; or None if it predates a parameter of the installed class."""
    try:
        parameters = sorted((key, repr(value)) for key, value in estimator.get_params().items())
    except AttributeError:
        return None
    return f"{type(estimator)} {parameters} {_get_input_columns(estimator)}"


def _get_input_columns(model: Any) -> list[str]:
    """Return the columns that the model was trained on, or none if it does not record their names."""
    if not _is_estimator(model):
        schema = model.metadata.get_input_schema()
        return list(schema.input_names()) if schema is not None and schema.has_input_names() else []
    # CatBoost, and older versions of LightGBM, have their own attributes, in which they number the columns of an array.
    attributes = ("feature_names_in_", "feature_names_", "feature_name_")
    names = next((list(getattr(model, attribute)) for attribute in attributes if hasattr(model, attribute)), [])
    is_numbered = all(name in (str(index), f"Column_{index}") for index, name in enumerate(names))
    return [] if is_numbered else names


def _predict_frame(model: Any, inputs: pd.DataFrame) -> pd.DataFrame:
    """Return a classifier's probabilities with its classes as column names, or any other model's output."""
    if hasattr(model, "predict_proba"):
        return pd.DataFrame(model.predict_proba(inputs), columns=model.classes_, dtype=np.float64)
    inputs = inputs if _is_estimator(model) else _cast_to_signature(model, inputs)
    return pd.DataFrame(model.predict(inputs)).reset_index(drop=True)


def _cast_to_signature(model: Any, inputs: pd.DataFrame) -> pd.DataFrame:
    """MLflow accepts no categorical dtype, and does not narrow a number to the signature's type."""
    inputs = inputs.astype(dict.fromkeys(inputs.select_dtypes("category"), object))
    dtypes = model.metadata.get_input_schema().numpy_types() if _get_input_columns(model) else ()
    for name, dtype in zip(list(inputs.columns), map(np.dtype, dtypes)):
        if inputs[name].dtype.kind == "f" and (
            dtype.kind == "f" or (dtype.kind in "iub" and (inputs[name] % 1 == 0).all())
        ):
            inputs[name] = inputs[name].astype(dtype)
    return inputs


def _predict_matrix(model: Any, method: str, matrix: Any) -> Any:
    return np.asarray(getattr(model, method)(matrix))


def _refit_clone(model: Any, inputs: pd.DataFrame, labels: Any) -> bytes:
    """Return a clone fitted on `inputs`, serialized with cloudpickle since a pipeline may contain functions."""
    import cloudpickle
    from sklearn.base import clone, is_classifier

    if labels.dtype.kind == "f" and is_classifier(model):
        labels = labels.astype(np.int64)
    # CatBoost keeps its categorical features outside its parameters.
    options = {"cat_features": model.get_cat_feature_indices()} if hasattr(model, "get_cat_feature_indices") else {}
    return bytes(cloudpickle.dumps(clone(model).fit(inputs, labels, **options)))


_OPERATIONS: dict[str, Any] = {
    "describe": _describe_model,
    "format_settings": _format_settings,
    "predict_frame": _predict_frame,
    "predict_matrix": _predict_matrix,
    "refit": _refit_clone,
}


class _MessagePickler(pickle.Pickler):
    """Reduces NumPy and pandas objects to built-in types: their own pickles do not load in other versions."""

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, pd.DataFrame):
            columns = [column.array if column.dtype == "category" else column.to_numpy() for _, column in value.items()]
            return "frame", len(value), value.columns.tolist(), columns
        if isinstance(value, pd.Categorical):
            return "categorical", value.codes, value.categories.tolist()
        if isinstance(value, np.ndarray):
            if value.dtype == object:
                return "objects", value.ravel().tolist(), value.shape
            return "array", value.tobytes(), value.dtype.str, value.shape
        return ("scalar", value.item()) if isinstance(value, np.generic) else None


class _MessageUnpickler(pickle.Unpickler):
    def persistent_load(self, identifier: Any) -> Any:
        tag, *fields = identifier
        if tag == "frame":
            row_count, names, columns = fields
            frame = pd.DataFrame(dict(enumerate(columns)), index=range(row_count), copy=False)
            frame.columns = pd.Index(names)
            return frame
        if tag == "categorical":
            return pd.Categorical.from_codes(*fields)
        if tag == "objects":
            return pd.Series(fields[0], dtype=object).to_numpy(copy=True).reshape(fields[1])
        if tag == "array":
            return np.frombuffer(fields[0], fields[1]).reshape(fields[2]).copy()
        return fields[0]


def write_message(stream: BinaryIO | io.BufferedRWPair, message: Any) -> None:
    _MessagePickler(stream, PICKLE_PROTOCOL).dump(message)
    stream.flush()


def read_message(stream: BinaryIO | io.BufferedRWPair) -> Any:
    return _MessageUnpickler(stream).load()


def _exit_with_parent() -> None:
    """Standard input closes when the parent process ends, even if that is killed while the model is running."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    sys.path[:] = [path for path in sys.path if path != str(Path(__file__).resolve().parent)]
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    connection = socket.socket(fileno=int(sys.argv[1])).makefile("rwb")
    while True:
        write_message(connection, handle_request(*read_message(connection)))
