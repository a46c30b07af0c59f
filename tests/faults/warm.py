"""The process that the fault tests fork from runs each command once, so that no fork pays for imports or caches."""

import gc
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import apprise

from tests.faults import forks, story  # noqa: F401
from tests.support import command

with TemporaryDirectory() as folder, chdir(folder):
    story.write_project(Path(folder), notify=())  # Apprise's threads, once started, would not survive a fork.
    for arguments in (story.VALIDATE, story.VALIDATE, story.MONITOR, story.ROLLBACK):
        command(*arguments)
apprise.Apprise.instantiate("json://127.0.0.1")
gc.freeze()
