"""MLflow, Prefect or the data's database goes away. Each is reached with a password, which must be kept nowhere."""

import signal

import psutil
import pytest
from prefect import flow

from tests.faults import story
from tests.faults.forks import Fault, fork
from tests.faults.servers import Prefect, answers, free_ports, relay, stored_bytes, wait_until
from tests.support import write_spec
from timecut.errors import InputError, TimecutError
from timecut.reading import Unreachable
from timecut.runtime.connection import prefect_session
from timecut.runtime.tether import tethered
from timecut.store.tracking import Tracking
from timecut.tasks import step

pytestmark = pytest.mark.usefixtures("warm_process")
SECRET = "hunter2-never-kept"
IMPATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "PREFECT_CLIENT_MAX_RETRIES": "0"}


def assert_kept_nowhere(secret, ended, prefect_server, *folders):
    api = Prefect(prefect_server.url, prefect_server.password)
    logs = api.post("logs/filter", sort="TIMESTAMP_DESC")
    assert any("Finished in state" in each["message"] for each in logs)
    everything = stored_bytes(prefect_server.home, *folders) + str([ended, logs]).encode()
    assert b"timecut-validate" in everything
    assert secret.encode() not in everything


def test_mlflow_goes_away_just_before_the_champion_moves(project, prefect_server, hook, monkeypatch):
    (port,), served = free_ports(1), project / "served"
    settings = {"MLFLOW_BACKEND_STORE_URI": Tracking(served).uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    story.write_project(project)
    with (
        (served / "log").open("wb") as log,
        tethered("mlflow", ["server", "--port", str(port), "--workers", "1"], settings, log, served),
    ):
        wait_until(lambda: answers(port))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url := f"http://ann:{SECRET}@127.0.0.1:{port}")
        ended = [fork(project, story.VALIDATE).ended()]
        with relay(url, cut_at=b"registered-models/alias") as between:
            away = IMPATIENT | {"MLFLOW_TRACKING_URI": url.replace(f":{port}", f":{between.port}")}
            ended += [fork(project, arguments, **away).ended() for arguments in (story.VALIDATE, story.MONITOR)]
        assert [each.code for each in ended] == [0, 1, 1]
        assert ended[1].answer["error"].startswith(f"MLflow at http://***@127.0.0.1:{between.port} does not answer.")
        assert hook.heard == ["timecut docket: the monthly run failed"]
        assert story.sound_champion(project) == "1"

        ended.append(fork(project, story.MONITOR).ended())
        assert (ended[-1].code, hook.heard[1:]) == (5, ["timecut docket: 2 alerts opened"])
        story.assert_tidy(project)
    assert_kept_nowhere(SECRET, ended, prefect_server, project)


def test_prefect_goes_away_in_a_monthly_run(project, two_versions, prefect_server, hook):
    def in_url(url):
        return {"PREFECT_API_URL": url.replace("//", f"//{prefect_server.password}@"), "PREFECT_API_AUTH_STRING": ""}

    story.copy_of(two_versions, project)
    with relay(prefect_server.url) as between:
        away = IMPATIENT | in_url(f"http://127.0.0.1:{between.port}/api")
        running = fork(project, story.MONITOR, Fault(signal=signal.SIGSTOP, at_step="Reading the cases"), **away)
        wait_until(lambda: psutil.Process(running.process.pid).status() == psutil.STATUS_STOPPED)
    psutil.Process(running.process.pid).resume()
    ended = [running.ended(), fork(project, story.VALIDATE, **away).ended()]
    for each in ended:
        assert each.code == 1
        assert each.answer["error"].startswith(f"Prefect at http://127.0.0.1:{between.port}/api does not answer.")
    assert story.sound_champion(project) == "2"

    assert fork(project, story.MONITOR, **in_url(prefect_server.url)).ended().code == 5
    assert sum("2 alerts opened" in title for title in hook.heard) == 1
    story.assert_tidy(project)
    assert_kept_nowhere(prefect_server.password.partition(":")[2], ended, prefect_server, project)


def test_a_wrong_password_for_prefect_is_told_from_an_outage(project):
    ended = fork(project, ["check", story.write_project(project)], PREFECT_API_AUTH_STRING="ann:wrong").ended()
    assert (ended.code, "PREFECT_API_AUTH_STRING" in ended.answer["error"]) == (1, True)


def test_the_database_of_the_cases_is_down(project, two_versions, prefect_server, tmp_path_factory):
    story.copy_of(two_versions, project)
    (port,), elsewhere = free_ports(1), tmp_path_factory.mktemp("spec") / "spec.toml"
    with story.webhook(SECRET) as hook:
        write_spec(elsewhere, story.keys(f"postgresql+psycopg://ann:{SECRET}@127.0.0.1:{port}/db#cases", [hook.url]))
        ended = fork(project, ["monitor", elsewhere], TIMECUT_HOME=str(project / ".timecut")).ended()
    assert (ended.code, hook.heard) == (1, ["timecut docket: the monthly run failed"])
    assert "Connection refused" in ended.answer["error"]
    assert_kept_nowhere(SECRET, ended, prefect_server, project)


@pytest.mark.parametrize(
    ("errors", "tries", "raised"),
    [
        ([Unreachable("down")] * 2, 3, None),
        ([Unreachable("down")] * 3, 3, Unreachable),
        ([InputError("no such column")], 1, InputError),
        ([ZeroDivisionError()], 1, TimecutError),
    ],
)
def test_only_a_source_out_of_reach_is_tried_again(project, monkeypatch, errors, tries, raised):
    monkeypatch.setattr(step, "RETRY_SECONDS", [0.01, 0.01])
    tried = []

    @step.step("Reading")
    def read():
        tried.append(True)
        if len(tried) <= len(errors):
            raise errors[len(tried) - 1]

    with prefect_session(project):
        outcome = flow(name="reading")(lambda: read())(return_state=True).result(raise_on_failure=False)
    assert (len(tried), outcome and type(outcome)) == (tries, raised)
