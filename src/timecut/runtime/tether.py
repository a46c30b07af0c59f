"""A program that ends, with all that it has started, when this process does, however that happens.

A small process stands between the two. It leads a new process group, and ends the group when its input closes.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

GRACE_SECONDS = 8


@contextmanager
def tethered(
    module: str,
    arguments: Sequence[str],
    variables: Mapping[str, str],
    output: IO[bytes] | int,
    cwd: Path | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `python -m module` for the length of the block."""
    with subprocess.Popen(
        [sys.executable, "-m", __name__, module, *arguments],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        env={**os.environ, **variables},
        cwd=cwd,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.communicate()


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C, `kill` and a closed terminal all end the block quietly. Under `nohup` the last is still ignored."""
    endings = [each for each in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) == signal.SIG_DFL]
    for ending in endings:
        signal.signal(ending, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for ending in endings:
            signal.signal(ending, signal.SIG_DFL)


def _hold(command: Sequence[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # Unlike SIG_IGN, a handler is not inherited.
    program = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def watch_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.killpg(0, signal.SIGTERM)
        threading.Event().wait(GRACE_SECONDS)
        program.kill()

    threading.Thread(target=watch_parent, daemon=True).start()
    program.wait()
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    _hold([sys.executable, "-m", *sys.argv[1:]])
