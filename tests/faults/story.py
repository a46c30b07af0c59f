"""A small project with two passing versions, and data that opens an alert; and what must hold after any fault."""

import json
import shutil
from contextlib import contextmanager
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from tests.support import command, docket, docket_spec, write_spec
from timecut.spec import load_spec
from timecut.store.registry import ATTEMPT, FINISHED, Registry
from timecut.store.tracking import Tracking

VALIDATE = ("validate", "spec.toml", "--as-of", "2020-12-31")
MONITOR = ("monitor", "spec.toml", "--as-of", "2021-12-31")
ROLLBACK = ("rollback", "spec.toml", "--reason", "a complaint")


def cases():
    """Those opened in 2021 settle less often than stated."""
    frame = docket(300, start=date(2019, 7, 1), end=date(2021, 12, 31), drift_from=date(2021, 1, 1))
    return frame[["matter_id", "filed", "closed", "disposition", "true_chance"]]


def keys(path="cases.parquet", notify=("${HOOK}",), **options):
    spec = docket_spec(data={"path": path, "features": []}, stated="true_chance", **options)
    return spec | {"alerts": {"notify": list(notify)}}


def write_project(folder, **options):
    folder.mkdir(exist_ok=True)
    cases().to_parquet(folder / "cases.parquet")
    return write_spec(folder / "spec.toml", keys(**options))


def copy_of(project, folder):
    return shutil.copytree(project, folder, dirs_exist_ok=True)


@contextmanager
def webhook(path="hook"):
    """`heard` lists the titles that it was sent."""

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            server.heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["title"])
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.heard, server.url = [], f"json://127.0.0.1:{server.server_port}/{path}"
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def registry(folder, name="docket"):
    return Registry(Tracking(load_spec(folder / "spec.toml").home), name, "settles")


def sound_champion(folder):
    """Its number, once it is shown to be finished, passing and whole."""
    champion = registry(folder).champion()
    assert champion.tracking.run(champion.run_id).status == "FINISHED"
    assert champion.target.verdict == "pass"
    assert champion.file("report.html").read_text().rstrip().endswith("</html>")
    assert len(champion.load_model(champion.spec).predict(cases().head(3))) == 3
    assert command("verify", champion.run_id, "--spec", folder / "spec.toml")[0] == 0
    return champion.number


def assert_tidy(folder):
    """No run is left running, no version is half made, and only the champion is shown as in use."""
    found = registry(folder)
    tracking, champion = found.tracking, found.champion().number
    assert tracking.runs("docket", status="RUNNING") == []
    for each in tracking.versions(found.model):
        assert (ATTEMPT in each.tags, each.tags.get(FINISHED)) == (True, "true")
        assert (each.tags["status"] == "retired") == (each.number != champion)
    assert "rolled_back" not in found.champion().registered.tags
    assert not [name for name in tracking.experiment_tags("docket") if name.startswith("timecut.turn.")]
    assert not list((tracking.home / "scratch").glob("*/*"))


def watch_record(folder):
    """What the monitor has kept, without what differs between any two runs."""
    from timecut.store.watch import WatchStore

    champion = registry(folder).champion()
    store, tracking = WatchStore(champion), champion.tracking
    (run,) = [each for each in tracking.runs("docket", tags={"command": "monitor"}) if each.status != "KILLED"]
    series = tracking._client.get_metric_history(run.id, "cases_scored")
    ids = [number for page in store.ledger() for number in page["id"]]
    return store.watch, sorted((each.step, each.value) for each in series), sorted(ids), champion.status
