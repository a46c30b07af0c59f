"""From one of a run's writes on, no file can grow."""

import pytest

from tests.faults import story
from tests.faults.forks import Fault, fork
from tests.support import command

pytestmark = pytest.mark.usefixtures("warm_process")


def assert_told_plainly(ended):
    assert ended.code == 1
    assert "the disk is full" in ended.answer["error"]


@pytest.mark.parametrize("write", [8, 25])
def test_a_validation_on_a_full_disk_keeps_the_champion(project, two_versions, write):
    story.copy_of(two_versions, project)
    assert_told_plainly(fork(project, story.VALIDATE, Fault(write, file_size=100)).ended())
    assert story.sound_champion(project) == "2"
    assert command(*story.VALIDATE)[0] == 0
    story.assert_tidy(project)


def test_a_monthly_run_on_a_full_disk_says_so_and_the_next_one_sends_its_alerts(project, two_versions, hook):
    story.copy_of(two_versions, project)
    assert_told_plainly(fork(project, story.MONITOR, Fault(6, file_size=100)).ended())
    assert command(*story.MONITOR)[0] == 5
    assert hook.heard == ["timecut docket: the monthly run failed", "timecut docket: 2 alerts opened"]
    story.assert_tidy(project)
