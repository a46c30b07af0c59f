"""What the tests of several parts share."""

import io
import json
from contextlib import contextmanager, redirect_stdout
from datetime import date

import pytest

from timecut.cli.main import run
from timecut.docket import FEATURES, simulate_docket

SETTLES = {"kind": "event", "outcome": "disposition", "event": ["Settled"], "horizon": "6 months"}


@contextmanager
def use_server(server):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_API_URL", server.url)
        patch.setenv("PREFECT_API_AUTH_STRING", server.password)
        yield


def docket(per_month=200, **options):
    """Cases from 2018 to 2023."""
    return simulate_docket(per_month, **{"start": date(2018, 1, 1), **options})


def docket_spec(*, data=None, cut="2020-01-01", name="docket", targets=None, **settles):
    """The keys of a spec for `docket()`. Other options are keys of the target `settles`."""
    columns = {"id": "matter_id", "opened": "filed", "closed": "closed", "features": list(FEATURES)}
    return {
        "name": name,
        "cut": cut,
        "data": columns | (data or {}),
        "targets": targets or {"settles": SETTLES | settles},
    }


def write_spec(path, keys):
    """As TOML, with inline tables."""

    def value(given):
        if isinstance(given, dict):
            return "{" + ", ".join(f"{json.dumps(key)} = {value(each)}" for key, each in given.items()) + "}"
        return f"[{', '.join(map(value, given))}]" if isinstance(given, list | tuple) else json.dumps(given)

    path.write_text("".join(f"{key} = {value(each)}\n" for key, each in keys.items()))
    return path


def command(*arguments):
    """The exit code and the JSON of a command, run in this process."""
    with redirect_stdout(io.StringIO()) as printed:
        code = run([*map(str, arguments), "--json"])
    return code, json.loads(printed.getvalue())


def client(folder):
    """MLflow's own client, on the embedded store in `folder`."""
    from mlflow import MlflowClient

    uri = f"sqlite:///{folder / '.timecut' / 'mlflow.db'}"
    return MlflowClient(uri, uri)


def champion(folder, model="docket.settles"):
    number = client(folder).get_registered_model(model).aliases.get("champion")
    return number and str(number)
