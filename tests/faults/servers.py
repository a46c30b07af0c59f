"""Waiting for servers and processes of the tests' own, and taking a server away."""

import socket
import time
from contextlib import contextmanager, suppress
from threading import Thread
from urllib.parse import urlsplit

import httpx
import psutil


def wait_until(predicate, timeout=240):
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        assert time.monotonic() < deadline, f"the predicate was still false after {timeout} seconds"
        time.sleep(0.3)
    return value


def free_ports(count):
    held = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in held]
    for each in held:
        each.close()
    return ports


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def family(process):
    """A process and all that it has started."""
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def alive(processes):
    def runs(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return [*filter(runs, processes)]


def listening(processes):
    """The hosts on which they take connections."""
    return {
        each.laddr.ip for process in alive(processes) for each in process.net_connections() if each.status == "LISTEN"
    }


class Prefect:
    """A server's REST interface."""

    def __init__(self, url, password=""):
        self.web = httpx.Client(
            base_url=url, auth=tuple(password.split(":")) if password else None, trust_env=False, timeout=120
        )

    def post(self, path, **body):
        def answer():  # A server whose SQLite file is busy asks to be tried again.
            return (response := self.web.post(path, json=body)).status_code != 503 and response

        return wait_until(answer).raise_for_status().json()

    def runs(self, flow):
        """Oldest first."""
        return self.post(
            "flow_runs/filter", flows={"name": {"any_": [f"timecut-{flow}"]}}, sort="EXPECTED_START_TIME_ASC"
        )

    def deployment(self, flow, name="docket"):
        found = self.web.get(f"deployments/name/timecut-{flow}/{name}")
        return found.json() if found.is_success else None

    def trigger(self, flow, name="docket", **parameters):
        return self.post(f"deployments/{self.deployment(flow, name)['id']}/create_flow_run", parameters=parameters)

    def ended(self, run):
        """Its last state."""

        def final():
            state = self.web.get(f"flow_runs/{run['id']}").json()["state"]
            return state["type"] in ("COMPLETED", "FAILED", "CRASHED") and state

        return wait_until(final)


class Relay:
    """Stands in front of a server, until it is `cut`, or a request holds the bytes `cut_at`."""

    def __init__(self, url, cut_at=None):
        self.target, self.cut_at = ("127.0.0.1", urlsplit(url).port), cut_at
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port, self.open = self.listener.getsockname()[1], [self.listener]
        Thread(target=self._accept, daemon=True).start()

    def cut(self):
        for each in self.open:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                pair = self.listener.accept()[0], socket.create_connection(self.target)
                self.open += pair
                for ends in (pair, pair[::-1]):
                    Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if self.cut_at and self.cut_at in data:
                    self.cut()
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


@contextmanager
def relay(url, cut_at=None):
    between = Relay(url, cut_at)
    try:
        yield between
    finally:
        between.cut()


def stored_bytes(*folders):
    return b"".join(file.read_bytes() for folder in folders for file in folder.rglob("*") if file.is_file())
