import os

for name, value in {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "GX_ANALYTICS_ENABLED": "false",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}.items():
    os.environ[name] = value
for name in ("TIMECUT_HOME", "MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "PREFECT_API_URL", "TIMECUT_MODEL_PYTHON"):
    os.environ.pop(name, None)  # No test may reach the real store or servers of whoever runs it.

from pathlib import Path  # noqa: E402
from uuid import uuid4  # noqa: E402

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from tests.support import use_server  # noqa: E402
from timecut.runtime.embedded import Server  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def old_python():
    """The interpreter of an environment with Python 3.11 and scikit-learn 1.9, which `make test` creates."""
    interpreter = Path(__file__).parents[1] / ".venv" / "python3.11" / "bin" / "python"
    if not interpreter.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run `make .venv/python3.11/installed` first")
    return str(interpreter)


@pytest.fixture(autouse=True)
def isolate_interpreter_cache(monkeypatch, tmp_path_factory):
    """No test may read or write the interpreters that the user, or another test, has recorded."""
    directory = tmp_path_factory.getbasetemp() / "cache" / uuid4().hex
    monkeypatch.setattr("timecut.external.interpreters.get_cache_directory", lambda: directory)


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    """One real Prefect server for all of a worker's tests, since each start takes seconds."""
    server = Server(tmp_path_factory.mktemp("prefect"))
    yield server
    server.stop()


@pytest.fixture
def project(prefect_server, tmp_path, monkeypatch):
    """An empty folder as the working folder, with its own MLflow store and the shared Prefect server."""
    with use_server(prefect_server):
        monkeypatch.chdir(tmp_path)
        yield tmp_path
