"""Taking turns at a spec: by a file lock on one machine, and by a lease in a shared MLflow between machines.

MLflow has no lock, but it does show every write to the next read. So a run raises a flag, a tag of the experiment,
and has its turn if it then sees no other. It keeps changing the flag's value, and a flag that stands still for a whole
lease is a dead run's. No two clocks are compared.
"""

import os
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from timecut.errors import InputError
from timecut.runtime.outages import Outage, explaining
from timecut.runtime.progress import announce
from timecut.store.tracking import Tracking

FLAG = "timecut.turn."
_WAITING = "Waiting for another run of this spec"


@contextmanager
def turn(tracking: Tracking, name: str) -> Iterator[None]:
    folder = tracking.home / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    announce(_WAITING)
    with FileLock(folder / f"{name}.lock"):
        if tracking.shared:
            with _leased(Lease(tracking, name, _lease_seconds()), folder / f"{name}.flag"):
                yield
        else:
            yield


@dataclass
class Lease:
    tracking: Tracking
    name: str
    seconds: float
    flag: str = field(default_factory=lambda: FLAG + uuid4().hex)
    renewed: float = 0.0
    lost: bool = False
    renewing: threading.Lock = field(default_factory=threading.Lock)

    def take(self) -> None:
        seen: dict[tuple[str, str], float] = {}
        while True:
            if not (others := self._others()):
                self._raise()
                if not self._others():
                    return
                self.lower(self.flag)
            for flag, value in others.items():
                if time.monotonic() - seen.setdefault((flag, value), time.monotonic()) > float(value.split()[0]):
                    self.lower(flag)
            time.sleep(random.uniform(0.2, 1))

    def renew(self) -> None:
        with self.renewing:
            self.lost = self.lost or self.flag not in self.tracking.experiment_tags(self.name)
            if not self.lost:
                before = self.renewed
                self._raise()
                if time.time() - before > self.seconds:  # Another run may have lowered it between the two calls.
                    self.lost = bool(self._others())

    def confirm(self) -> None:
        """A run that was suspended, or cut off from MLflow, must not write as if nothing had happened."""
        if time.time() - self.renewed > self.seconds / 2:
            self.renew()
        if self.lost:
            raise Outage(f"This run stalled for over {self.seconds:g} seconds, and another took its turn. Run again.")

    def lower(self, flag: str) -> None:
        self.tracking.tag_experiment(self.name, flag, None)

    def _raise(self) -> None:
        now = time.time()  # Unlike the monotonic clock, it runs on while a machine sleeps.
        self.tracking.tag_experiment(self.name, self.flag, f"{self.seconds:g} seconds from {now:.3f}")
        self.renewed = now

    def _others(self) -> dict[str, str]:
        tags = self.tracking.experiment_tags(self.name)
        return {key: value for key, value in tags.items() if key.startswith(FLAG) and key != self.flag}


@contextmanager
def _leased(lease: Lease, last_flag: Path) -> Iterator[None]:
    if last_flag.exists() and (flag := last_flag.read_text()):  # We hold this folder's lock, so that run is over.
        lease.lower(flag)
    last_flag.write_text(lease.flag)
    lease.take()
    done = threading.Event()

    def keep() -> None:
        while not done.wait(lease.seconds / 4):
            with suppress(Exception):  # The run's next write meets the same trouble, and reports it.
                lease.renew()

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    lease.tracking.before_write, answering = lease.confirm, True
    try:
        with explaining():
            yield
    except Outage:
        answering = False  # Else the run would wait for MLflow all over again. The lease runs out by itself.
        raise
    finally:
        done.set()
        if answering:
            keeper.join()
            lease.lower(lease.flag)
            last_flag.unlink()


def _lease_seconds() -> float:
    text = os.environ.get("TIMECUT_LEASE_SECONDS") or "60"
    if not text.isdecimal() or int(text) < 1:
        raise InputError(f"TIMECUT_LEASE_SECONDS is {text!r}. Give a whole number of seconds, such as 60.")
    return int(text)
