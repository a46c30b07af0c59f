"""The Python and library versions recorded with an external model, and how an interpreter differs from them."""

import json
import shlex
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from timecut.attempts import digest
from timecut.external import versions

QUERY_TIMEOUT_SECONDS = 60
_FLAVOR_VERSION_KEYS = {
    "sklearn_version": "scikit-learn",
    "lgb_version": "lightgbm",
    "xgb_version": "xgboost",
    "catboost_version": "catboost",
    "cloudpickle_version": "cloudpickle",
}


@dataclass(frozen=True)
class Environment:
    python_version: str
    """Such as "3.11.7"; empty if it is unknown."""
    requirements: dict[str, str]
    """Each package's version specifier, such as "==1.9.1"; empty if any version will do."""

    @classmethod
    def from_mlflow_model(cls, flavors: Mapping[str, Mapping[str, Any]], requirements_text: str) -> Self:
        """Read the `flavors` of an MLmodel file and its requirements.txt. A flavor's own version takes precedence."""
        requirements = parse_requirements(requirements_text)
        for flavor in flavors.values():
            requirements |= {name: f"=={flavor[key]}" for key, name in _FLAVOR_VERSION_KEYS.items() if flavor.get(key)}
        return cls(str(flavors.get("python_function", {}).get("python_version", "")), requirements)

    @property
    def minor_version(self) -> str:
        return _get_minor_version(self.python_version)

    @property
    def fingerprint(self) -> str:
        return digest(self.minor_version, self.requirements)[:8]

    def require_packages(self, names: Iterable[str]) -> Environment:
        """Return a copy that also requires `names`, in any version."""
        return Environment(self.python_version, dict.fromkeys(names, "") | self.requirements)

    def list_differences(self, interpreter: str | None) -> list[tuple[str, str]]:
        """Return each (recorded, installed) pair that differs in `interpreter`; None stands for ours."""
        python_version, installed = _read_versions(interpreter, tuple(self.requirements))
        differences = []
        if self.python_version and self.minor_version != _get_minor_version(python_version):
            differences.append((f"Python {self.python_version}", f"Python {python_version}"))
        for name, specifier in self.requirements.items():
            if name not in installed or not SpecifierSet(specifier).contains(installed[name], prereleases=True):
                recorded = f"{name} {specifier.removeprefix('==')}".strip()
                differences.append((recorded, f"{name} {installed[name]}" if name in installed else f"no {name}"))
        return differences

    def format_remedy(self, interpreter: str | None) -> str:
        """Return both sets of versions, and the command that builds a matching environment."""
        differences = self.list_differences(interpreter)
        recorded, installed = (", ".join(pair[side] for pair in differences) for side in (0, 1))
        comparison = f"It was saved with {recorded}; {interpreter or 'timecut'} has {installed}."
        directory = f"~/timecut-environments/{self.fingerprint}"
        packages = shlex.join(name + specifier for name, specifier in sorted(self.requirements.items()))
        return (
            f"{comparison if differences else 'Its recorded versions are installed, but may be incomplete.'} "
            f"Build a matching environment with `{shlex.quote(f'python{self.minor_version or 3}')} -m venv {directory} "
            f'&& {directory}/bin/pip install {packages}`, and set python = "{directory}/bin/python" in the '
            "spec's target."
        )


def parse_requirements(text: str) -> dict[str, str]:
    """Return each package's specifier. Options and URLs are skipped, since they may contain credentials."""
    requirements = {}
    for line in text.splitlines():
        with suppress(InvalidRequirement):
            requirement = Requirement(line.partition(" #")[0].partition(" --")[0].strip(" \\"))
            if not requirement.url and (not requirement.marker or requirement.marker.evaluate()):
                requirements[str(canonicalize_name(requirement.name))] = str(requirement.specifier)
    return requirements


def query_environment(interpreter: str | None, package_names: Iterable[str]) -> Environment:
    """Return the exact versions of those `package_names` that `interpreter` has; None stands for ours."""
    python_version, installed = _read_versions(interpreter, tuple(package_names))
    return Environment(python_version, {name: f"=={version.partition('+')[0]}" for name, version in installed.items()})


def _read_versions(interpreter: str | None, package_names: tuple[str, ...]) -> tuple[str, dict[str, str]]:
    if interpreter is None:
        return _read_own_versions(package_names)
    command = [interpreter, versions.__file__, *package_names]
    try:
        output = subprocess.run(command, capture_output=True, check=True, timeout=QUERY_TIMEOUT_SECONDS).stdout
        python_version, installed = json.loads(output.splitlines()[-1])
    except OSError, subprocess.SubprocessError, IndexError, ValueError:
        return "(unknown)", {}
    return python_version, installed


_read_own_versions = cache(versions.read_versions)


def _get_minor_version(python_version: str) -> str:
    return ".".join(python_version.split(".")[:2])
