"""An external model's files with their environment, and calls to that model in the appropriate process."""

import io
import shutil
import sys
import weakref
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from importlib.metadata import packages_distributions
from tempfile import mkdtemp
from typing import Any, Self

import yaml
lazy import skops.io

from timecut.errors import InputError, ModelUnavailableError
from timecut.external import process, worker
from timecut.external.environment import Environment, query_environment
from timecut.secrets import redact

ESTIMATOR_FILE = "model.skops"
ESTIMATOR_PACKAGES = ("numpy", "pandas", "scikit-learn", "scipy", "skops")
"""What any estimator named by its import path needs."""
_REFITTED_FILE = "refitted.pkl"


@dataclass(frozen=True)
class ModelDescription:
    class_name: str
    is_estimator: bool
    """Whether it has scikit-learn's interface. Otherwise it is an MLflow pyfunc."""
    input_columns: list[str]
    """Empty if the model does not record their names."""
    classes: list[object]
    returns_labels: bool


@dataclass(frozen=True)
class ModelArtifact:
    archive: bytes = field(repr=False)
    """The model's directory as a ZIP file."""
    environment: Environment
    serialization: str = ""
    model_file: str = ""
    """An estimator's file in `archive`, in the format `serialization`. Empty if only MLflow can load the model."""
    code_directory: str = ""
    trusted_types: tuple[str, ...] = ()
    interpreter: str | None = field(default=None, metadata={"is_stored": False})
    """The Python that runs the model; None stands for ours."""

    @classmethod
    def from_mlflow_archive(cls, archive: bytes) -> Self:
        files = zipfile.Path(io.BytesIO(archive))
        flavors = yaml.safe_load((files / "MLmodel").read_bytes())["flavors"]
        requirements = files / "requirements.txt"
        environment = Environment.from_mlflow_model(flavors, requirements.read_text() if requirements.exists() else "")
        if not (flavor := flavors.get("sklearn")):
            return cls(archive, environment.require_packages(["mlflow", "pandas"]))
        serialization = flavor.get("serialization_format", "pickle")
        return cls(
            archive,
            environment.require_packages(["pandas", "skops" if serialization == "skops" else "cloudpickle"]),
            serialization,
            flavor["pickled_model"],
            flavor.get("code") or "",
            tuple(flavor.get("skops_trusted_types") or ()),
        )

    @classmethod
    def from_estimator(cls, estimator: object) -> Self:
        """Serialize an estimator that was fitted in this process, without pickle."""
        content = skops.io.dumps(estimator)
        types = tuple(skops.io.get_untrusted_types(data=content))
        environment = query_environment(
            None, [*ESTIMATOR_PACKAGES, *_find_packages([type(estimator).__module__, *types])]
        )
        return cls(create_archive({ESTIMATOR_FILE: content}), environment, "skops", ESTIMATOR_FILE, "", types)

    @cached_property
    def runs_in_process(self) -> bool:
        return self.interpreter is None and not self.environment.list_differences(None)

    @cached_property
    def description(self) -> ModelDescription:
        return self.load()

    def load(self) -> ModelDescription:
        """Load the model in its process, or raise `ModelUnavailableError`."""
        return ModelDescription(**self.call("describe"))

    def read_files(self) -> dict[str, bytes]:
        with zipfile.ZipFile(io.BytesIO(self.archive)) as files:
            return {name: files.read(name) for name in files.namelist()}

    def replace_estimator(self, content: bytes) -> Self:
        """Return a copy that holds `content`, an estimator that `interpreter` serialized with cloudpickle."""
        files = {
            name: file
            for name, file in self.read_files().items()
            if name == "MLmodel" or (self.code_directory and name.startswith(f"{self.code_directory}/"))
        }
        packages = [*self.environment.requirements, "cloudpickle", "numpy", "scikit-learn", "scipy"]
        return replace(
            self,
            archive=create_archive(files | {_REFITTED_FILE: content}),
            environment=query_environment(self.interpreter, dict.fromkeys(packages)),
            serialization="cloudpickle",
            model_file=_REFITTED_FILE,
        )

    def call(self, operation: str, *arguments: object, failure: str = "The model failed", hint: str = "") -> Any:
        """Return the result of an operation of `timecut.external.worker`.

        If the model raises an exception, the `InputError` has `failure`, that exception and `hint` as its message.
        """
        directory = _extract_archive(self.archive)
        source = (directory.path, self.serialization, self.model_file, self.code_directory, self.trusted_types)
        request = (*source, self.environment.minor_version), operation, arguments
        if self.runs_in_process:
            status, value = worker.handle_request(*request)
        else:
            # Two models that bring their own code may define modules of the same name.
            has_own_code = self.code_directory or not self.model_file
            status, value = process.send_request(self.interpreter, directory.path if has_own_code else None, request)
        if status == "ok":
            return value
        cause = redact(value).strip().rstrip(".")
        if status == "call_error":
            is_mismatched = self.environment.list_differences(self.interpreter)
            raise InputError(f"{failure}: {cause}. {hint} {self.format_remedy() if is_mismatched else ''}".strip())
        problem = f"could not be loaded ({cause})" if status == "load_error" else f"ended its process with {cause}"
        raise ModelUnavailableError(f"The model {problem}. {self.format_remedy()}")

    def format_remedy(self) -> str:
        return self.environment.format_remedy(self.interpreter)


def create_archive(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def _find_packages(type_names: Iterable[str]) -> list[str]:
    """Return the installed packages, other than `ESTIMATOR_PACKAGES`, that define the types `type_names`."""
    modules = {name.partition(".")[0] for name in type_names} - {
        "sklearn",
        *ESTIMATOR_PACKAGES,
        *sys.stdlib_module_names,
    }
    packages_by_module = packages_distributions() if modules else {}
    return sorted(package for module in modules for package in packages_by_module.get(module, ()))


class _ExtractedArchive:
    """A temporary directory that lasts as long as this object, since a model may read its files at any time."""

    def __init__(self, archive: bytes) -> None:
        self.path = mkdtemp(prefix="timecut-model-")
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        with zipfile.ZipFile(io.BytesIO(archive)) as files:
            files.extractall(self.path)


_extract_archive = lru_cache(maxsize=8)(_ExtractedArchive)
