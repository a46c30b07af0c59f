"""`timecut serve`, with its own real Prefect server."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import mlflow
import pytest

from tests.faults import story
from tests.faults.servers import Prefect, alive, answers, family, free_ports, listening, stored_bytes, wait_until
from tests.support import command, write_spec

SECRET = "t0ken-never-kept"
CHANCES = """
import mlflow

class Chances(mlflow.pyfunc.PythonModel):
    def predict(self, model_input, params=None):
        return model_input["true_chance"] ** {}

mlflow.models.set_model(Chances())
"""


@contextmanager
def serving(folder, port, hook):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_API_")}
    environment |= {"HOOK": hook.url, "TIMECUT_HOME": ".timecut"}
    arguments = [sys.executable, "-m", "timecut", "serve", "spec.toml", "--port", str(port)]
    with (
        (folder / "serve.txt").open("ab") as log,
        subprocess.Popen(arguments, env=environment, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            wait_until(lambda: answers(port))
            yield process, Prefect(f"http://127.0.0.1:{port}/api")
        finally:
            process.terminate()


def ship(port, model, folder):
    """The exit code of the command in docs/operating.md."""
    command = [sys.executable, "-m", "prefect", "deployment", "run", "timecut-validate/docket", "--watch"]
    parameters = ["--param", f'models={{"settles": "{model}"}}', "--param", "as_of=2020-12-31"]
    environment = os.environ | {"PREFECT_API_URL": f"http://127.0.0.1:{port}/api", "PREFECT_HOME": str(folder / "cli")}
    return subprocess.run([*command, *parameters], env=environment, timeout=300).returncode


def begin(process, api, flow):
    """A run, and its processes."""
    before, run = set(family(process)), api.trigger(flow)
    return run, wait_until(lambda: set(family(process)) - before)


def save_model(folder, power):
    (code := folder.with_suffix(".py")).write_text(CHANCES.format(power))
    metadata = {"trained_through": "2019-12-31"}
    mlflow.pyfunc.save_model(str(folder), python_model=str(code), pip_requirements=[], metadata=metadata)
    return str(folder)


@pytest.mark.filterwarnings("ignore:.*type hints")
def test_serve_validates_on_demand_is_killed_and_then_catches_up_and_keeps_its_schedule(tmp_path):
    story.cases().to_parquet(tmp_path / "cases.parquet")
    keys = story.keys()
    keys["data"]["features"] = ["true_chance"]
    del keys["targets"]["settles"]["stated"]
    write_spec(tmp_path / "spec.toml", keys)
    good, timid = save_model(tmp_path / "good", 1), save_model(tmp_path / "timid", 2)
    (port,) = free_ports(1)

    with story.webhook(SECRET) as hook:
        with serving(tmp_path, port, hook) as (process, api):
            wait_until(lambda: api.deployment("validate"))
            monthly = api.deployment("monitor")
            assert monthly["entrypoint"] == "timecut.flows.monitor.monitor"
            assert [each["schedule"]["cron"] for each in monthly["schedules"]] == ["0 6 1 * *"]
            page = api.web.get(f"http://127.0.0.1:{port}", headers={"Accept": "text/html"}, follow_redirects=True)
            assert "<title>Prefect" in page.text

            assert (ship(port, good, tmp_path), ship(port, timid, tmp_path)) == (0, 1)
            refused = api.runs("validate")[-1]["state"]
            assert (refused["type"], "Exit code 4. settles: fail." in refused["message"]) == ("FAILED", True)
            assert story.registry(tmp_path).champion().number == "1"

            assert listening(family(process)) == {"127.0.0.1"}
            _, (running, *_) = begin(process, api, "monitor")
            running.kill()
            assert wait_until(lambda: hook.heard).pop() == "timecut docket: the monthly run failed"

            cut_short, _ = begin(process, api, "validate")
            started = family(process)
            process.kill()
            wait_until(lambda: not alive(started))

        soon = f"* * * * * {int(time.time() + 20) % 60}"  # A sixth field is the second.
        write_spec(tmp_path / "spec.toml", keys | {"schedule": soon})
        with serving(tmp_path, port, hook) as (process, api):
            catch_up = wait_until(lambda: [run for run in api.runs("monitor") if run["name"] == "catch-up"])
            assert api.ended(cut_short)["type"] == "CRASHED"
            assert [api.ended(run)["type"] for run in catch_up] == ["COMPLETED"]
            assert hook.heard == ["timecut docket: 2 alerts opened"]
            scheduled = wait_until(lambda: [run for run in api.runs("monitor") if run["auto_scheduled"]])[0]
            assert api.ended(scheduled)["type"] == "COMPLETED"
            assert len(hook.heard) == 1
            started = family(process)
    assert (process.returncode, alive(started)) == (0, [])
    assert SECRET.encode() not in stored_bytes(tmp_path)


def test_what_cannot_be_served_is_refused_before_anything_starts(tmp_path):
    good, twin = (story.write_project(tmp_path / name) for name in "ab")
    bad = write_spec(tmp_path / "bad.toml", story.keys() | {"schedule": "monthly"})
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, words in (
            ([bad], "not a cron line"),
            ([good, twin], "both named docket"),
            ([good, "--port", taken.getsockname()[1]], "is in use"),
        ):
            code, answer = command("serve", *arguments)
            assert (code, words in answer["error"]) == (2, True)
