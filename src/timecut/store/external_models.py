"""A user's own trained model, given by its MLflow URI. Loading one runs whatever its author put in it."""

import hashlib
import re
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import NoReturn

import pandas as pd

from timecut.errors import InputError
from timecut.external.adapters import OUTPUT_KEYS, ExternalModelAdapter
from timecut.external.artifact import ModelArtifact, create_archive
from timecut.external.interpreters import InterpreterSetting
from timecut.findings import Finding
from timecut.models.base import Training
from timecut.secrets import redact
from timecut.spec import Spec
from timecut.store.tracking import Tracking

_VOLATILE_FILES = ("MLmodel", "registered_model_meta", "environment_variables.txt")
"""Files that differ between two loggings of one model."""


@dataclass(frozen=True)
class GivenModel:
    model: ExternalModelAdapter
    recipe: str
    trained_through: date | None

    def refitted(self, training: Training) -> ExternalModelAdapter:
        if not self.model.artifact.description.is_estimator:
            raise InputError(f"{self.model.name}: refit needs a scikit-learn estimator. Set trained_through instead.")
        if not _has_training_settings(self.model.artifact):
            raise InputError(
                f"{self.model.name}: XGBoost's own format keeps no settings, so its recipe cannot be refitted. "
                "Log it with mlflow.sklearn, or give its import path and params."
            )
        return self.model.refit(training)

    def leak(self, name: str, cut: date, *, refitted: bool) -> tuple[Finding, ...]:
        if refitted or not self.trained_through or self.trained_through < cut:
            return ()
        message = (
            f"{self.model.name} saw outcomes through {self.trained_through}, and the cut is {cut}, so the holdout is "
            "not new to it. Move the cut later, or set refit = true to validate its recipe."
        )
        return (Finding("trained_through", None, 0, True, message, name),)


@dataclass(frozen=True)
class Unusable:
    """A model that was refused. Its target raises the cause when its turn comes, and the others go on."""

    error: InputError
    trained_through = None

    @property
    def model(self) -> NoReturn:
        raise self.error

    @property
    def recipe(self) -> NoReturn:
        raise self.error

    def refitted(self, training: Training) -> NoReturn:
        raise self.error


def fetch_given(tracking: Tracking, spec: Spec, name: str, inputs: pd.DataFrame) -> GivenModel:
    """It is tried at once on some of `inputs`, so that a model of the wrong sort is refused before anything runs."""
    target = spec.targets[name]
    uri = str(target.uri) if ":" in str(target.uri) else spec.locate(str(target.uri))
    with tracking.scratch() as folder:
        foreign = tracking.download_model(uri, folder)
        archive = _archive_directory(foreign.folder)
    # Where spec and tag disagree, the later day is the safe one.
    days = [day for day in (target.trained_through, _tagged_day(foreign.tags, uri)) if day]
    if not days and not target.refit:
        raise InputError(
            f"nothing says what {redact(uri)} has seen. Give trained_through, the last day of any "
            "outcome that it saw, in the spec or as a tag of the model; or set refit = true."
        )
    setting = InterpreterSetting.from_spec(spec, name)
    artifact = replace(ModelArtifact.from_mlflow_archive(archive), interpreter=setting.resolve() if setting else None)
    description = artifact.description
    label = f"{description.class_name} from {redact(uri)}" if description.is_estimator else redact(uri)
    model = ExternalModelAdapter(label, artifact, target.model_dump_json(include=OUTPUT_KEYS))
    model = replace(model, empty_predictions=model.predict(inputs.tail(100).reset_index(drop=True))[:0].to_parquet())
    return GivenModel(model, compute_model_fingerprint(artifact), max(days, default=None))


def _tagged_day(tags: dict[str, str], uri: str) -> date | None:
    text = tags.get("trained_through")
    try:
        return date.fromisoformat(text.strip()[:10]) if text else None
    except ValueError:
        raise InputError(f"{redact(uri)}: its tag trained_through is {text!r}; write a date as 2020-01-31.") from None


def compute_model_fingerprint(artifact: ModelArtifact) -> str:
    """Hash an estimator's class, settings and columns; for any other model, its files."""
    if _has_training_settings(artifact) and (settings := artifact.call("format_settings")):
        return hashlib.sha256(re.sub(r" at 0x[0-9a-fA-F]+", "", settings).encode()).hexdigest()
    contents = (content for name, content in artifact.read_files().items() if name not in _VOLATILE_FILES)
    return hashlib.sha256(b"".join(contents)).hexdigest()


def _has_training_settings(artifact: ModelArtifact) -> bool:
    """An estimator loaded from XGBoost's own format has the default settings, whatever it was trained with."""
    return artifact.description.is_estimator and b"\n  xgboost:" not in artifact.read_files()["MLmodel"]


def _archive_directory(directory: Path) -> bytes:
    paths = sorted(path for path in directory.rglob("*") if path.is_file())
    return create_archive({path.relative_to(directory).as_posix(): path.read_bytes() for path in paths})
