"""A run is killed just before one of its writes. Set EVERY_KILL_POINT=1 to try each write in turn."""

import os
import signal

import numpy as np
import pytest

from tests.faults import story
from tests.faults.forks import Fault, fork
from tests.support import command

pytestmark = pytest.mark.usefixtures("warm_process")


@pytest.fixture
def kills(project, two_versions, hook, monkeypatch):
    """Gives each killed run's folder, as the working folder, with the writes that it had completed."""

    def kill(arguments, count, always):
        whole = fork(story.copy_of(two_versions, project / "whole"), arguments).ended()
        assert "error" not in whole.answer
        points = [at for at, write in enumerate(whole.writes) if not write.endswith((".svg", ".csv", ".yaml"))]
        if not os.environ.get("EVERY_KILL_POINT"):
            crucial = [
                at + later for at in points if any(word in whole.writes[at] for word in always) for later in (0, 1)
            ]
            others = [at for at in points if at not in crucial]
            points = sorted(
                {*crucial, *(others[at] for at in np.linspace(0, len(others) - 1, count - len(crucial), dtype=int))}
            )
        assert len(points) >= count
        for point in points:
            hook.heard.clear()
            folder = story.copy_of(two_versions, project / str(point))
            assert fork(folder, arguments, Fault(point)).ended().code == -signal.SIGKILL
            monkeypatch.chdir(folder)
            print("killed before", whole.writes[point])
            yield folder, whole.writes[:point]

    return kill


def moved_alias(writes):
    return any("registered_model_aliases" in write for write in writes)


def test_a_killed_validation_leaves_a_sound_champion_and_the_next_one_tidies_up(kills):
    for folder, done in kills(story.VALIDATE, 8, ["registered_model_aliases", "UPDATE runs"]):
        champion = story.sound_champion(folder)
        assert champion == ("3" if moved_alias(done) else "2")
        code, answer = command(*story.VALIDATE)
        target = answer["targets"]["settles"]
        assert (code, target["promoted"], target["comparison"]["champion"]) == (0, True, champion)
        assert [each["version"] for each in target["attempts"]][-1] == champion
        story.assert_tidy(folder)
        registry = story.registry(folder)
        finished = registry.tracking.runs("docket", status="FINISHED")
        assert {run.id for run in finished} >= {version.run_id for version in registry.versions()}


def test_a_killed_monthly_run_loses_and_doubles_no_month_or_alert(kills, project, hook):
    for folder, done in kills(story.MONITOR, 8, ["send", "INSERT INTO latest_metrics"]):
        assert command(*story.MONITOR)[0] == 5
        assert story.watch_record(folder) == story.watch_record(project / "whole")
        story.assert_tidy(folder)
        # Nothing can send a message and note that it was sent in one step. In between, it is sent again, not lost.
        unnoted = "send" in done and not any(write.startswith("commit") for write in done[done.index("send") :])
        assert hook.heard == ["timecut docket: 2 alerts opened"] * (2 if unnoted else 1)


def test_a_killed_rollback_has_happened_wholly_or_not_at_all(kills):
    for folder, done in kills(story.ROLLBACK, 5, ["registered_model_aliases", "'restored'"]):
        assert story.sound_champion(folder) == ("1" if moved_alias(done) else "2")
        assert command("sign", "spec.toml", "--name", "Ann")[0] == 0
        story.assert_tidy(folder)
        assert ("restored" in story.registry(folder).require("1").registered.tags) == moved_alias(done)
        assert command(*story.ROLLBACK)[0] == (2 if moved_alias(done) else 0)
        assert story.sound_champion(folder) == "1"
