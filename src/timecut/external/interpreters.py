"""Finding the interpreter for an external model: from the spec, or for MLflow's loader from the user's cache."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from timecut.errors import InputError, ModelUnavailableError
from timecut.external.environment import Environment
from timecut.runtime.environment import get_cache_directory
from timecut.secrets import expand
from timecut.spec import Spec

INTERPRETER_VARIABLE = "TIMECUT_MODEL_PYTHON"


@dataclass(frozen=True)
class InterpreterSetting:
    value: str
    """An executable or a virtual environment, relative to `directory`; or a name on PATH."""
    directory: Path
    source: str = field(compare=False)
    """Where `value` was set, for error messages."""

    @classmethod
    def from_spec(cls, spec: Spec, target_name: str) -> Self | None:
        value = spec.targets[target_name].python
        return cls(value, spec.folder, f"targets.{target_name}.python") if value else None

    def resolve(self) -> str:
        """Return the executable's path. Symbolic links are kept, since a virtual environment's Python is one."""
        try:
            expanded = os.path.expanduser(expand(self.value))  # noqa: PTH111 (pathlib raises for an unknown user)
        except InputError as error:
            raise ModelUnavailableError(f"{self.source}: {error}") from None
        path = self.directory.absolute() / expanded
        if executable := shutil.which(path / "bin" / "python") or shutil.which(path):
            return str(executable)
        if os.sep not in expanded and (executable := shutil.which(expanded)):
            return executable
        raise ModelUnavailableError(f"{self.source}: {path} is neither an executable file nor a virtual environment.")


def cache_interpreter(environment: Environment, interpreter: str) -> None:
    """Record that `interpreter` runs models of `environment`, for `mlflow.pyfunc.load_model`, which has no spec."""
    cached = get_cached_interpreter(environment)
    if not cached or cached.value != interpreter:
        with suppress(OSError):  # Without the cache, `INTERPRETER_VARIABLE` names the interpreter.
            path = _get_cache_path(environment)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(interpreter, encoding="utf-8")


def get_cached_interpreter(environment: Environment) -> InterpreterSetting | None:
    path = _get_cache_path(environment)
    try:
        return InterpreterSetting(path.read_text(encoding="utf-8"), path.parent, str(path))
    except OSError:
        return None


def _get_cache_path(environment: Environment) -> Path:
    return get_cache_directory() / "interpreters" / environment.fingerprint
