"""A version's model directory, which is also the model that `mlflow.pyfunc.load_model` returns."""

import os
import zlib
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd

from timecut.errors import ModelUnavailableError, StoredFormatError
from timecut.external.adapters import ExternalEstimator
from timecut.external.artifact import ModelArtifact
from timecut.external.interpreters import (
    INTERPRETER_VARIABLE,
    InterpreterSetting,
    cache_interpreter,
    get_cached_interpreter,
)
from timecut.inputs import labelled, refuse_new_texts, typed_inputs
from timecut.models.base import Model
from timecut.reading import read_table
from timecut.reading.format import Format
from timecut.spec import Target
from timecut.store.documents import dump_document, load_document
from timecut.store.migration import is_format_1_model, read_format_1_model
from timecut.store.model_loading import prepare_model
from timecut.store.probes import Probe, create_external_probe, create_probe, read_probe, write_probe
from timecut.store.serialization import find_records, read_model, transform_records, write_model
from timecut.store.tracking import describe_pyfunc

DATA_PATH, MANIFEST_FILE = "data/frozen", "manifest.json"
_LIBRARIES = ("mlflow", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy", "skops")


@dataclass(frozen=True)
class Manifest:
    inputs: tuple[str, ...]
    passages: str | None
    categories: tuple[str, ...]
    """The inputs that were labels, and must be again even where a few new cases hold only digits."""
    by_uri: bool
    has_probe: bool


@dataclass(frozen=True)
class StoredModel:
    model: Model
    manifest: Manifest
    probe: Probe | None
    is_format_1: bool = False

    def predict(self, model_input: pd.DataFrame, params: object = None) -> pd.DataFrame:
        """MLflow's entry point. The columns of `model_input` are typed by the same rules as the spec's data."""
        names, categories = self.manifest.inputs, self.manifest.categories
        frame = pd.DataFrame(model_input)
        if not names:
            return self.model.predict(pd.DataFrame(index=range(len(frame))))
        table = read_table(frame, names, format=Format(categories=categories))
        inputs = typed_inputs(table, names, passages={self.manifest.passages}, spelled=self.manifest.by_uri)
        refuse_new_texts(inputs, categories)
        return self.model.predict(inputs)


def package_model(model: Model, sample: pd.DataFrame, target: Target) -> tuple[StoredModel, tuple[str, ...]]:
    """Return `model` in its stored form, and notes for its card. `sample` has its inputs for some cases.

    An estimator named by its import path is serialized here, and must reproduce its probe once it is loaded again.
    """
    serialized_model = transform_records(model, _serialize_estimator)
    artifact = next(find_records(serialized_model, ModelArtifact), None)
    probe, reason = create_external_probe(model, sample) if artifact else (create_probe(model, sample), None)
    if artifact and artifact.interpreter:
        cache_interpreter(artifact.environment, artifact.interpreter)
    elif artifact and artifact.runs_in_process:
        prepare_model(serialized_model, probe, None, ())
    manifest = Manifest(tuple(sample.columns), target.passages, labelled(sample), bool(target.uri), probe is not None)
    notes = (f"The model's predictions cannot be verified after a library upgrade, since {reason}.",) if reason else ()
    return StoredModel(serialized_model, manifest, probe), notes


def save_model(stored: StoredModel, model_directory: Path, trained_through: str) -> None:
    data_directory = model_directory / DATA_PATH
    data_directory.mkdir(parents=True)
    write_model(stored.model, data_directory)
    if stored.probe:
        write_probe(stored.probe, data_directory)
    (data_directory / MANIFEST_FILE).write_text(dump_document(stored.manifest), encoding="utf-8")
    describe_pyfunc(model_directory, DATA_PATH, __name__, _list_requirements(), {"trained_through": trained_through})


def read_stored_model(model_directory: Path) -> StoredModel:
    """Return the model of any released format, unchecked. `prepare_model` must accept it before it predicts."""
    data_directory = model_directory / DATA_PATH
    try:
        manifest = read_manifest(data_directory / MANIFEST_FILE)
        if is_format_1_model(data_directory):
            return StoredModel(read_format_1_model(data_directory, model_directory), manifest, None, is_format_1=True)
        return StoredModel(
            read_model(data_directory), manifest, read_probe(data_directory) if manifest.has_probe else None
        )
    except (StoredFormatError, OSError, ValueError, KeyError, EOFError, BadZipFile, zlib.error) as error:
        raise ModelUnavailableError(
            f"The model's files cannot be read ({str(error).rstrip('.')}). Restore {data_directory} from a backup."
        ) from None


def read_manifest(path: Path) -> Manifest:
    return load_document(Manifest, "manifest", path.read_bytes())


def _load_pyfunc(data_path: str) -> StoredModel:
    """MLflow calls this function by its name and module path, which every stored MLmodel file holds."""
    stored = read_stored_model(Path(data_path).parents[1])
    value = os.environ.get(INTERPRETER_VARIABLE)
    configured = InterpreterSetting(value, Path(), INTERPRETER_VARIABLE) if value else None
    cached = [get_cached_interpreter(artifact.environment) for artifact in find_records(stored.model, ModelArtifact)]
    try:
        return replace(stored, model=prepare_model(stored.model, stored.probe, configured, [*filter(None, cached)]))
    except ModelUnavailableError as error:
        hint = f" Then run `timecut status` on this machine, or set {INTERPRETER_VARIABLE} to that interpreter."
        raise ModelUnavailableError(f"{error}{hint if cached else ''}") from None


def _serialize_estimator(value: object) -> object:
    return ExternalEstimator(ModelArtifact.from_estimator(value)) if hasattr(value, "get_params") else value


@cache
def _list_requirements() -> list[str]:
    # timecut itself is left out: it is not on PyPI, where its name could be anyone's.
    return [f"{name}=={version(name)}" for name in _LIBRARIES]
