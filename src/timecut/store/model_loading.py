"""Checking a loaded model against its probe, and choosing the interpreter in which an external model passes."""

from collections.abc import Sequence
from dataclasses import replace

from timecut.errors import InputError, ModelUnavailableError
from timecut.external.artifact import ModelArtifact
from timecut.external.interpreters import InterpreterSetting, cache_interpreter
from timecut.models.base import Model
from timecut.store.probes import BUILT_IN_TOLERANCE, EXTERNAL_TOLERANCE, Probe
from timecut.store.serialization import find_records, transform_records

_MISMATCH = "The model does not reproduce the predictions stored with it"


def prepare_model(
    model: Model, probe: Probe | None, configured: InterpreterSetting | None, alternatives: Sequence[InterpreterSetting]
) -> Model:
    """Return `model`, ready to predict; raise `ModelUnavailableError` if it cannot run or fails its `probe`.

    An external model runs in this process if its recorded versions equal ours. Otherwise it runs in the first of these
    in which it passes: the `configured` interpreter, the `alternatives`, and a subprocess of ours. The spec has one
    key `python` for a champion and its challenger, so the configured interpreter may be meant for the other.
    """
    artifact = next(find_records(model, ModelArtifact), None)
    if artifact is None:
        if probe and (mismatch := probe.describe_mismatch(model, BUILT_IN_TOLERANCE)):
            raise ModelUnavailableError(
                f"{_MISMATCH} ({mismatch}). Restore its files from a backup, or install the versions in its "
                "requirements.txt."
            )
        return model
    candidates: list[InterpreterSetting | None] = [*filter(None, [configured]), *alternatives]
    if artifact.runs_in_process:
        candidates.insert(0, None)
    else:
        if configured:
            configured.resolve()  # A mistyped path is an error, even if another interpreter would do.
        if probe or not configured:
            candidates.append(None)
    errors = {}
    for candidate in dict.fromkeys(candidates):
        try:
            return _bind_interpreter(model, probe, candidate.resolve() if candidate else None)
        except InputError as error:
            errors[candidate] = error
    raise ModelUnavailableError(str(errors[configured]))


def _bind_interpreter(model: Model, probe: Probe | None, interpreter: str | None) -> Model:
    bound_model: Model = transform_records(
        model, lambda value: replace(value, interpreter=interpreter) if isinstance(value, ModelArtifact) else value
    )
    for artifact in find_records(bound_model, ModelArtifact):
        artifact.load()
    # An inexact probe could fail a sound model, so it applies only where the versions give a reason for doubt.
    is_probe_applicable = probe and (probe.is_exact or artifact.environment.list_differences(interpreter))
    if probe and is_probe_applicable and (mismatch := probe.describe_mismatch(bound_model, EXTERNAL_TOLERANCE)):
        raise ModelUnavailableError(f"{_MISMATCH} ({mismatch}). {artifact.format_remedy()}")
    if interpreter:
        cache_interpreter(artifact.environment, interpreter)
    return bound_model
