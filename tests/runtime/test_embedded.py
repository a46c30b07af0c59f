import asyncio
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import httpx
import pytest
from prefect import flow
from prefect.runtime import flow_run

import timecut
from tests.faults import story
from tests.faults.servers import Prefect, alive, family, listening, relay, wait_until
from timecut.runtime import embedded
from timecut.runtime.blanks import copy_blank, keep_blank
from timecut.runtime.connection import prefect_session
from timecut.runtime.environment import variables
from timecut.tasks.step import step


def recorded(home, query):
    with closing(sqlite3.connect(home / "prefect" / "prefect.db")) as database:
        return database.execute(query).fetchall()


def test_every_task_is_recorded_though_the_log_was_damaged_and_an_event_loop_runs(tmp_path):
    home = tmp_path / "né w?100%"
    (home / "prefect").mkdir(parents=True)
    (home / "prefect" / "prefect.db").write_bytes(b"no database" * 100)
    nothing = step("Idling")(lambda: None)

    async def notebook():
        with prefect_session(home):
            flow(name="idle")(lambda: [nothing() for _ in range(150)])()

    asyncio.run(notebook())
    embedded.stop()
    assert recorded(home, "SELECT state_type, count(*) FROM task_run GROUP BY 1") == [("COMPLETED", 150)]


@pytest.mark.parametrize("caller", ["command", "python"])
def test_a_profile_cannot_redirect_or_break_a_run(tmp_path, prefect_server, caller):
    """The Python caller is then killed, and must take its server along."""
    spec = story.write_project(tmp_path)
    (tmp_path / "profile").mkdir()
    environment = os.environ | {"PREFECT_HOME": str(tmp_path / "profile")}
    with relay(prefect_server.url) as elsewhere:
        (tmp_path / "profile" / "profiles.toml").write_text(
            f"""active = "work"
            [profiles.work]
            PREFECT_API_URL = "http://127.0.0.1:{elsewhere.port}/api"
            PREFECT_API_KEY = "for-the-cloud"
            PREFECT_SERVER_ALLOW_EPHEMERAL_MODE = false
            PREFECT_SERVER_DATABASE_CONNECTION_URL = "sqlite+aiosqlite:///{tmp_path}/other.db"
            PREFECT_API_REQUEST_TIMEOUT = 0.000001
            {"this is not TOML" if caller == "command" else ""}"""
        )
        if caller == "command":
            arguments = [sys.executable, "-m", "timecut", "check", spec, "--json"]
            ended = subprocess.run(arguments, env=environment, capture_output=True, text=True)
            assert (json.loads(ended.stdout)["exit_code"], ended.stderr) == (0, "")
        else:
            script = "import sys, prefect, timecut; print(timecut.check(sys.argv[1]).exit_code, flush=True); input()"
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            with subprocess.Popen([sys.executable, "-c", script, spec], env=environment, **pipes) as process:
                assert process.stdout.readline() == b"0\n"
                started = family(process)
                assert listening(started) == {"127.0.0.1"}
                process.kill()
            wait_until(lambda: not alive(started))
        assert elsewhere.open == [elsewhere.listener]
    assert not (tmp_path / "other.db").exists()
    tasks = recorded(tmp_path / ".timecut", "SELECT name, state_type FROM task_run ORDER BY start_time")
    assert {state for _, state in tasks} == {"COMPLETED"}
    assert [name.partition("-")[0] for name, _ in (tasks[0], tasks[-1])] == ["read_cases", "publish"]


def test_the_server_answers_only_its_own_process(prefect_server):
    login = tuple(prefect_server.password.split(":"))
    with httpx.Client(base_url=prefect_server.url, trust_env=False) as web:
        assert web.post("flows/count", auth=login).status_code == 200
        assert web.post("flows/count").status_code == 401
        assert web.post("flows/count", auth=login, headers={"Host": "example.com"}).status_code == 400


def test_inside_a_callers_flow_a_command_is_its_subflow(project, prefect_server):
    @flow
    def retrain():
        with variables({"PREFECT_API_URL": ""}):  # As when a profile names the server.
            return flow_run.id, timecut.check(story.write_project(project)).exit_code

    with prefect_session(project):
        parent, code = retrain()
    children = Prefect(prefect_server.url, prefect_server.password).post(
        "flow_runs/filter", flow_runs={"parent_flow_run_id": {"any_": [parent]}}
    )
    assert (code, len(children)) == (0, 1)
    assert not (project / ".timecut" / "prefect").exists()


def test_a_blank_database_is_kept_where_that_can_be_done(tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / "made.db")) as database:
        database.execute("PRAGMA user_version = 7")
    for cache, kept in ((tmp_path / "made.db" / "no folder", False), (tmp_path / "cache", True)):
        monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
        assert not copy_blank("mlflow", tmp_path / "copy.db")
        keep_blank("mlflow", tmp_path / "made.db")
        assert copy_blank("mlflow", tmp_path / "copy.db") == kept
    with closing(sqlite3.connect(tmp_path / "copy.db")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (7,)
