import platform
import shlex
from importlib.metadata import version

import pytest

from timecut.errors import ModelUnavailableError
from timecut.external.environment import Environment, parse_requirements, query_environment
from timecut.external.interpreters import InterpreterSetting

PYTHON_VERSION = platform.python_version()


def test_requirements_are_parsed_without_options_urls_or_other_platforms():
    text = """--extra-index-url https://user:s3cret@packages.example/simple
Scikit_Learn==1.9.1  # pinned
pandas>=2,<3
numpy==2.4.6 \\
    --hash=sha256:0123
mlflow[extras]
private @ git+https://s3cret@git.example/private.git
pywin32==312; sys_platform == "win32"
"""
    assert parse_requirements(text) == {"scikit-learn": "==1.9.1", "pandas": "<3,>=2", "numpy": "==2.4.6", "mlflow": ""}


def test_flavor_version_overrides_unpinned_requirement():
    flavors = {"python_function": {"python_version": "3.11.7"}, "sklearn": {"sklearn_version": "1.9.1"}}
    assert Environment.from_mlflow_model(flavors, "scikit-learn") == Environment("3.11.7", {"scikit-learn": "==1.9.1"})


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        (Environment("3.15.99", {"numpy": f"=={version('numpy')}", "pandas": ""}), []),
        (Environment("", {"xgboost": f"=={version('xgboost-cpu')}"}), []),
        (Environment("3.11.7", {}), [("Python 3.11.7", f"Python {PYTHON_VERSION}")]),
        (Environment("", {"numpy": "==1.26.4"}), [("numpy 1.26.4", f"numpy {version('numpy')}")]),
        (Environment("", {"absent-package": ""}), [("absent-package", "no absent-package")]),
    ],
    ids=["patch release of Python", "CPU build", "older Python", "older library", "absent library"],
)
def test_differences_from_own_environment(environment, expected):
    assert environment.list_differences(None) == expected


def test_versions_are_read_from_another_interpreter(old_python):
    environment = query_environment(old_python, ["scikit-learn", "timecut"])
    assert (environment.minor_version, environment.requirements) == ("3.11", {"scikit-learn": "==1.9.1"})


def test_environment_command_quotes_recorded_text():
    remedy = Environment("3; touch x", {"pandas": "<3,>=2"}).format_remedy(None)
    words = shlex.split(remedy.split("`")[1])
    assert (words[0], words[-1]) == ("python3; touch x", "pandas<3,>=2")
    assert "'pandas<3,>=2'" in remedy


@pytest.mark.parametrize("value", ["my env", "my env/bin/python", "${MODEL_ENVIRONMENT}", "~/my env"])
def test_interpreter_is_found_without_resolving_its_link(tmp_path, monkeypatch, old_python, value):
    monkeypatch.setenv("MODEL_ENVIRONMENT", "my env")
    monkeypatch.setenv("HOME", str(tmp_path))
    link = tmp_path / "my env" / "bin" / "python"
    link.parent.mkdir(parents=True)
    link.symlink_to(old_python)
    assert InterpreterSetting(value, tmp_path, "key").resolve() == str(link)


@pytest.mark.parametrize("value", ["absent/bin/python", "absent-python", ".", "${UNSET_VARIABLE}"])
def test_missing_interpreter_error_names_its_key(tmp_path, value):
    with pytest.raises(ModelUnavailableError, match=r"^targets\.settles\.python: "):
        InterpreterSetting(value, tmp_path, "targets.settles.python").resolve()
