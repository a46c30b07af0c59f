"""Two runs of one spec, from one folder or from two machines that share only MLflow."""

import signal

import psutil
import pytest

from tests.faults import story
from tests.faults.forks import Fault, fork
from tests.faults.servers import wait_until
from tests.support import command
from timecut.store.tracking import Tracking

pytestmark = pytest.mark.usefixtures("warm_process")


@pytest.fixture
def machines(project, hook, monkeypatch):
    """Two folders with the same spec, and a store that is in neither."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", Tracking(project / "shared").uri)
    monkeypatch.setenv("TIMECUT_LEASE_SECONDS", "3")
    return [story.write_project(project / name).parent for name in ("here", "there")]


def together(folders, arguments):
    return [each.ended() for each in [fork(folder, arguments, TIMECUT_LEASE_SECONDS="60") for folder in folders]]


def assert_they_take_turns(folders, hook):
    targets = [each.answer["targets"]["settles"] for each in together(folders, story.VALIDATE)]
    assert sorted((each["model_version"], len(each["attempts"])) for each in targets) == [("1", 0), ("2", 1)]
    assert [each.code for each in together(folders, story.MONITOR)] == [5, 5]
    assert hook.heard == ["timecut docket: 2 alerts opened"]
    _, series, ids, _ = story.watch_record(folders[0])
    assert (len(series), len(ids)) == (len(set(series)), len(set(ids)))
    story.assert_tidy(folders[0])


def test_two_first_runs_in_one_folder_take_turns(project, hook):
    story.write_project(project)
    assert_they_take_turns([project, project], hook)


def test_two_machines_take_turns(machines, hook):
    assert_they_take_turns(machines, hook)


def test_a_machine_that_stalls_loses_its_turn_and_writes_no_more(machines, monkeypatch):
    here, there = machines
    assert fork(here, story.VALIDATE).ended().code == 0
    stalled = fork(here, story.VALIDATE, Fault(signal=signal.SIGSTOP, at_step="Recording in MLflow"))
    wait_until(lambda: psutil.Process(stalled.process.pid).status() == psutil.STATUS_STOPPED)
    try:
        other = fork(there, story.VALIDATE).ended()
    finally:
        psutil.Process(stalled.process.pid).resume()
    assert other.code == 0
    ended = stalled.ended()
    assert (ended.code, "another took its turn" in ended.answer["error"]) == (1, True)
    assert [version.number for version in story.registry(there).versions()] == ["1", "2"]
    story.assert_tidy(there)


def test_a_machine_does_not_wait_out_its_own_killed_run(machines, monkeypatch):
    monkeypatch.setenv("TIMECUT_LEASE_SECONDS", "86400")
    assert fork(machines[0], story.VALIDATE, Fault(6)).ended().code == -signal.SIGKILL
    assert fork(machines[0], story.VALIDATE).ended().code == 0
    story.assert_tidy(machines[0])


def test_a_lease_that_is_no_number_is_refused(machines, monkeypatch):
    monkeypatch.setenv("TIMECUT_LEASE_SECONDS", "1m")
    code, answer = command("validate", machines[0] / "spec.toml")
    assert (code, "TIMECUT_LEASE_SECONDS" in answer["error"]) == (2, True)
