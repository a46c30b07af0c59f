"""The versions installed in an interpreter. As a script, it prints them as JSON for the packages in its arguments.

It runs in a model's own environment, so it supports Python 3.8 and imports only the standard library.
"""

from __future__ import annotations

import json
import platform
import sys
from importlib.metadata import distributions
from typing import Iterable


def read_versions(package_names: Iterable[str]) -> tuple[str, dict[str, str]]:
    """Return the Python version, and the version of each of `package_names` that is installed."""
    versions = {}
    for name in package_names:
        # MLflow and XGBoost also publish each release as mlflow-skinny and xgboost-cpu.
        matches = (match for suffix in ("", "-skinny", "-cpu") for match in distributions(name=name + suffix))
        if distribution := next(matches, None):
            versions[name] = distribution.version
    return platform.python_version(), versions


if __name__ == "__main__":
    print(json.dumps(read_versions(sys.argv[1:])))
