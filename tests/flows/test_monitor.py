import json
import shutil
import socket
import time
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import httpx
import numpy as np
import pandas as pd
import pytest
from aiosmtpd.controller import Controller
from mlflow import MlflowClient

import timecut
from benchmarks.worlds import World, docket, last_day
from tests.support import command, use_server, write_spec
from timecut.store.tracking import Tracking, tracking_uri

TOKEN = "s3cr3t-t0ken"


def cases():
    """Right until March 2020, far too low from April to June, and right again after."""
    rng = np.random.default_rng(1)
    frame = docket(rng, 600, -14, 11, features=False)
    truth = frame["log_odds"] + 1.0 * frame["month"].between(3, 5)
    return frame.assign(y=(rng.random(len(frame)) < 1 / (1 + np.exp(-truth))) * 1.0, p_on=frame["opened"])


CASES = cases()


def spec(*addresses, **data):
    keys = World(features=("x0", "x1")).spec(-1)
    return keys | {"data": keys["data"] | data, "alerts": {"notify": list(addresses)}}


def monitor(month, *addresses, data=CASES):
    return timecut.monitor(spec(*addresses), data[data["month"] <= month], as_of=last_day(month))


def alerts(result):
    return [(each.signal, each.month, each.cleared) for each in result.targets["target"].alerts]


def client():
    uri = tracking_uri(Path(".timecut").resolve())
    return MlflowClient(uri, uri)


def runs():
    return client().search_runs([client().get_experiment_by_name("simulated").experiment_id])


def series(result, name):
    points = client().get_metric_history(result.targets["target"].run_id, name)
    return [(each.step, each.value) for each in sorted(points, key=lambda each: each.timestamp)]


@pytest.fixture(scope="module")
def validated_home(prefect_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("validated")
    with use_server(prefect_server), pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert timecut.validate(spec(), CASES[CASES["month"] < 0]).exit_code == 0
    return folder / ".timecut"


@pytest.fixture
def validated(project, validated_home):
    shutil.copytree(validated_home, project / ".timecut")
    return project


@pytest.fixture
def webhook():
    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.up:
                server.heard.append(body)
            self.send_response(200 if server.up else 503)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Hook)
    server.up, server.heard, server.url = True, [], f"json://127.0.0.1:{server.server_port}/{TOKEN}"
    Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


class Mailbox:
    """Its port is held, and refuses connections, until it is started."""

    def __init__(self):
        self.heard, self.held = [], socket.socket()
        self.held.bind(("127.0.0.1", 0))
        self.server = Controller(self, hostname="127.0.0.1", port=self.held.getsockname()[1])
        self.url = f"mailto://127.0.0.1:{self.server.port}?from=timecut@example.com&to=owner@example.com"

    async def handle_DATA(self, server, session, envelope):
        self.heard.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def __enter__(self):
        self.held.close()
        self.server.start()

    def __exit__(self, *_):
        self.server.stop()


def test_an_alert_opens_once_stays_open_and_clears_and_people_hear_of_both(validated, webhook):
    quiet = monitor(2, webhook.url)
    assert (quiet.exit_code, webhook.heard) == (0, [])

    opened = monitor(4, webhook.url)
    assert (opened.exit_code, alerts(opened)) == (5, [("calibration", "2020-04", None)])
    assert client().get_model_version("simulated.target", "1").tags["status"] == "drifting"
    assert "2020-04" in Path(opened.report).read_text()

    before = len(runs())
    again = monitor(4, webhook.url)
    assert (alerts(again), len(runs())) == (alerts(opened), before)
    assert [each["title"] for each in webhook.heard] == ["timecut simulated: 1 alert opened"]
    assert opened.targets["target"].alerts[0].message in webhook.heard[0]["message"]

    cleared = monitor(11, webhook.url)
    assert (cleared.exit_code, cleared.targets["target"].status) == (0, "validated")
    assert webhook.heard[1]["title"] == "timecut simulated: 1 alert cleared"
    assert [step for step, _ in series(cleared, "auc")] == list(range(1, 13))
    assert series(cleared, "open_alerts")[2:4] == [(3, 0), (4, 1)]
    assert {run.info.status for run in runs()} == {"FINISHED"}


def test_alerts_reach_prefect_as_events_and_artifacts(validated, prefect_server):
    def found(path, query):
        login = tuple(prefect_server.password.split(":"))
        return httpx.post(f"{prefect_server.url}/{path}/filter", json=query, auth=login, trust_env=False).json()

    message = monitor(4).targets["target"].alerts[0].message
    assert (
        message
        in found("artifacts", {"artifacts": {"key": {"any_": ["timecut-alerts"]}}, "sort": "CREATED_DESC"})[0]["data"]
    )
    for _ in range(150):  # The server stores events in batches.
        if events := found("events", {"filter": {"event": {"name": ["timecut.alert.opened"]}}})["events"]:
            break
        time.sleep(0.2)
    assert message in [event["payload"]["message"] for event in events]


def test_a_failed_delivery_is_retried_and_no_secret_is_kept(validated, webhook, monkeypatch, capfd):
    mail = Mailbox()
    monkeypatch.setenv("HOOK", webhook.url)
    first = monitor(4, mail.url, "${HOOK}")
    (failure,) = [each for each in first.findings if each.check == "delivery"]
    assert ("address 1" in failure.message, len(webhook.heard)) == (True, 1)
    with mail:
        webhook.up = False
        monitor(11, mail.url, "${HOOK}")
        webhook.up = True
        last = monitor(11, mail.url, "${HOOK}")
    assert [each["Subject"] for each in mail.heard] == ["timecut simulated: 1 alert opened, 1 alert cleared"]
    assert [each["title"] for each in webhook.heard] == [
        f"timecut simulated: 1 alert {how}" for how in ("opened", "cleared")
    ]
    assert not [each for each in last.findings if each.check == "delivery"]
    stored = b"".join(file.read_bytes() for file in validated.rglob("*") if file.is_file())
    assert TOKEN.encode() not in stored + "".join(capfd.readouterr()).encode()


def test_first_predictions_are_kept_and_late_outcomes_update_their_month(validated):
    late = CASES.assign(y=CASES["y"].mask((CASES["month"] == 0) & (CASES["id"] % 2 == 0)))
    assert series(monitor(0, data=late), "cases_scored") == [(1, 300)]
    result = monitor(2, data=CASES.assign(p=CASES["p"].mask(CASES["month"] <= 0, 0.5))[CASES["month"] != 1])
    assert series(result, "cases_scored") == [(1, 300), (1, 600), (3, 600)]
    kept = pd.read_parquet(result.targets["target"].predictions).merge(CASES, on="id")
    assert len(kept) == 14 * 600
    assert kept["probability"].equals(kept["p"])
    (alert,) = result.targets["target"].alerts
    assert (alert.signal, "p changed in 9,000" in alert.message) == ("restatement", True)


def test_a_new_champion_starts_its_own_watch_and_the_old_ones_news_still_arrives(validated, webhook):
    webhook.up = False
    old = monitor(4, webhook.url)
    timecut.validate(spec(), CASES[CASES["month"] <= 9], cut="2020-07-01", as_of=last_day(9))
    webhook.up = True
    new = monitor(11, webhook.url)
    assert [each["message"][:44] for each in webhook.heard] == ["target (version 1): Calibration alert, 2020-"]
    assert (old.exit_code, new.exit_code, new.targets["target"].model_version) == (5, 0, "2")
    assert [step for step, _ in series(new, "cases_opened")] == [1, 2]


def test_a_run_that_fails_or_is_blocked_tells_people_once_and_loses_no_month(validated, webhook):
    for _ in range(2):
        with pytest.raises(timecut.InputError, match="x1"):
            monitor(4, webhook.url, data=CASES.drop(columns="x1"))
    leaky = CASES.assign(p_on=CASES["p_on"] + pd.to_timedelta(9 * (CASES["month"] == 4), "D")).query("month <= 4")
    counts = []
    for _ in range(2):
        assert timecut.monitor(spec(webhook.url, recorded={"p": "p_on"}), leaky, as_of=last_day(4)).exit_code == 3
        counts.append(len(runs()))
    assert counts[0] == counts[1]
    assert alerts(monitor(4, webhook.url)) == [("calibration", "2020-04", None)]
    assert [each["title"].partition(": ")[2] for each in webhook.heard] == [
        "the monthly run failed",
        "the monthly run was blocked",
        "1 alert opened",
    ]


def test_a_run_with_nothing_to_watch_says_so_to_everyone(project, webhook):
    CASES.to_parquet("cases.parquet")
    keys = json.loads(json.dumps(spec(webhook.url, path="cases.parquet"), default=str))
    code, printed = command("monitor", write_spec(project / "spec.toml", keys))
    assert (code, "timecut validate" in printed["error"]) == (2, True)
    assert "no version yet" in webhook.heard[0]["message"]


class Killed(BaseException):
    pass


def test_a_run_killed_at_any_write_loses_and_doubles_nothing(validated, webhook, monkeypatch):
    """Each run gets one write further than the last, and every one starts from what the last left behind."""
    log = Tracking.log

    def dying(*arguments, **options):
        nonlocal left
        if left == 0:
            raise Killed
        left -= 1
        log(*arguments, **options)

    monkeypatch.setattr(Tracking, "log", dying)
    for allowed in (0, 1, 1, 2, 2, 99):
        left = allowed
        try:
            result = monitor(4, webhook.url)
        except Killed:
            assert not webhook.heard
    assert alerts(result) == [("calibration", "2020-04", None)]
    assert [step for step, _ in series(result, "auc")] == [1, 2, 3, 4, 5]
    assert (len(webhook.heard), len(runs())) == (1, 2)


def test_the_2022_export_restates_the_2021_one(project, real_data):
    flags = ["force_alleged", "assault_alleged", "malicious_prosecution_alleged", "false_arrest_alleged"]
    data = {"id": "matter_id", "opened": "filed_date", "closed": "closed_date"}
    settles = {"kind": "event", "outcome": "disposition", "event": "Settlement", "horizon": "12 months"}
    keys = {
        "name": "lawsuits",
        "cut": "2020-01-01",
        "data": data | {"features": ["court", "n_individual_defendants", *flags]},
        "targets": {"settles": settles | {"model": "logistic"}},
    }
    timecut.validate(keys, real_data / "nyc_lawsuits_2021.csv")
    for _ in range(2):
        found = timecut.monitor(keys, real_data / "nyc_lawsuits_2022.csv").targets["settles"].alerts
        (message,) = [each.message for each in found if each.signal == "restatement" and not each.cleared]
    for words in ("n_individual_defendants changed in 134", "false_arrest_alleged changed in 105", "3 reopened"):
        assert words in message


def test_outcomes_that_stop_arriving_open_an_alert_that_clears_when_they_come(project):
    steady = CASES[(CASES["month"] < 3) | (CASES["month"] > 5)]
    timecut.validate(spec(), steady[steady["month"] < 0])
    stopped = steady.assign(y=steady["y"].mask(steady["month"] >= 7))
    assert alerts(monitor(7, data=stopped)) == []
    assert alerts(monitor(9, data=stopped)) == [("stale", "2020-09", None)]
    assert alerts(monitor(10, data=steady)) == []
