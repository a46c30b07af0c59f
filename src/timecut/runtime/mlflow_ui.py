"""`timecut ui`: a light MLflow server on loopback, opened at the right experiment."""

import socket
import time
import webbrowser
from pathlib import Path
from urllib.parse import urlsplit

from timecut.errors import InputError, TimecutError
from timecut.runtime.embedded import HOST
from timecut.runtime.tether import tethered, until_stopped
from timecut.spec import home_for, load_spec
from timecut.store.local import ARTIFACTS
from timecut.store.tracking import Tracking, store_exists
from timecut.store.view import runs_page


def open_ui(spec: str | None = None, port: int = 5000, browser: bool = True) -> None:
    """Serve until interrupted. A shared MLflow server has its own UI, which is only opened."""
    job = load_spec(spec) if spec and not Path(spec).is_dir() else None
    home = job.home if job else home_for(Path(spec or "."))
    if not store_exists(home):
        raise InputError(f"There is no store in {home} yet. Give a spec that has been validated.")
    tracking = Tracking(home)
    experiment = tracking.find_experiment(job.name) if job else tracking.latest_experiment()
    page = runs_page(experiment) if experiment else "/"
    if tracking.uri.startswith("http"):
        address = urlsplit(tracking.uri)
        _show(address._replace(netloc=address.netloc.rpartition("@")[2]).geturl().rstrip("/") + page, browser)
        return
    if _answers(port):
        raise InputError(f"Port {port} is in use. Give another with --port.")
    # The address goes by the environment, since it may hold a password, and a command line is public.
    settings = {"MLFLOW_BACKEND_STORE_URI": tracking.uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    options = ["--host", HOST, "--port", str(port), "--workers", "1", "--artifacts-destination", str(home / ARTIFACTS)]
    with (
        until_stopped(),
        (home / "ui.log").open("wb") as log,
        tethered("mlflow", ["server", *options], settings, log, home) as server,
    ):
        while server.poll() is None and not _answers(port):
            time.sleep(0.1)
        if server.poll() is None:
            _show(f"http://{HOST}:{port}{page}", browser)
            print("Press Ctrl-C to stop.", flush=True)
        server.wait()
        raise TimecutError(f"The MLflow server stopped; see {home / 'ui.log'}.")


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _show(url: str, browser: bool) -> None:
    print(f"MLflow: {url}", flush=True)
    if browser:
        webbrowser.open(url)
