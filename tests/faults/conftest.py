import pytest

from tests.faults import forks, story
from tests.support import command, use_server


@pytest.fixture(scope="session")
def two_versions(prefect_server, tmp_path_factory):
    """Version 2 is the champion. Tests work on copies."""
    folder = tmp_path_factory.mktemp("two_versions")
    story.write_project(folder)
    with use_server(prefect_server), pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert [command(*story.VALIDATE)[0] for _ in range(2)] == [0, 0]
    return folder


@pytest.fixture(scope="session")
def warm_process(prefect_server):
    with use_server(prefect_server):
        forks.start()


@pytest.fixture
def hook(monkeypatch):
    with story.webhook() as server:
        monkeypatch.setenv("HOOK", server.url)
        yield server
