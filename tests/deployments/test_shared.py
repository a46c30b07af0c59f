"""The shared set-up, as deployments/up.sh starts it: PostgreSQL, both servers and two workers."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest
import sqlalchemy
import yaml

from tests.faults import story
from tests.faults.servers import Prefect, alive, family, free_ports, listening, stored_bytes, wait_until
from tests.support import write_spec

RECIPES = Path(__file__).parents[2] / "deployments"
SECRET = "reader-password-never-kept"


@pytest.fixture
def root():
    with TemporaryDirectory() as folder:  # PostgreSQL's own user must be able to enter it, unlike pytest's folders.
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture
def shared(root, monkeypatch):
    if not shutil.which("pg_config") and not list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        assert not os.environ.get("CI"), "CI must install PostgreSQL"
        pytest.skip("PostgreSQL is not installed")
    ports = dict(zip(("POSTGRES_PORT", "MLFLOW_PORT", "PREFECT_PORT"), map(str, free_ports(3)), strict=True))
    with story.webhook(SECRET) as hook, (root / "up.txt").open("wb") as log:
        environment = os.environ | ports | {"HOOK": hook.url, "READER_PASSWORD": SECRET, "TIMECUT_LEASE_SECONDS": "10"}
        environment |= {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        }
        with subprocess.Popen([RECIPES / "up.sh", root], env=environment, stdout=log, stderr=log) as script:
            try:
                wait_until(lambda: script.poll() is not None or "In another shell" in (root / "up.txt").read_text())
                assert script.poll() is None, [each.read_text()[-2000:] for each in root.glob("logs/*")]
                for name, value in re.findall(r"export (\w+)=(.*)", (root / "env").read_text()):
                    monkeypatch.setenv(name, value)
                yield script, hook, f"127.0.0.1:{ports['POSTGRES_PORT']}"
                started = family(script)
            finally:
                script.terminate()
    wait_until(lambda: not alive(started), 30)


def worker(root, number):
    return psutil.Process(int((root / "pids" / f"worker-{number}").read_text()))


def test_one_worker_validates_from_sql_and_dies_in_the_month_and_the_other_runs_it(root, shared, tmp_path):
    script, hook, address = shared
    assert listening(family(script)) == {"127.0.0.1"}
    owner = f"postgresql+psycopg://timecut:{(root / 'password').read_text()}@{address}"
    with sqlalchemy.create_engine(f"{owner}/postgres", poolclass=sqlalchemy.NullPool).begin() as database:
        story.cases().to_sql("cases", database, index=False)
        database.exec_driver_sql(f"CREATE USER reader PASSWORD '{SECRET}'; GRANT SELECT ON cases TO reader")
    source = f"postgresql+psycopg://reader:${{READER_PASSWORD}}@{address}/postgres#cases"
    spec = write_spec(tmp_path / "spec.toml", story.keys(source))
    deployed = subprocess.run([sys.executable, RECIPES / "deploy.py", spec], capture_output=True, text=True)
    assert deployed.stdout.split() == ["timecut-monitor/docket", "timecut-validate/docket"], deployed.stderr
    api = Prefect(os.environ["PREFECT_API_URL"], os.environ["PREFECT_API_AUTH_STRING"])
    assert api.deployment("monitor")["schedules"][0]["schedule"]["cron"] == "0 6 1 * *"

    worker(root, 2).suspend()
    try:
        validation = api.ended(api.trigger("validate", as_of="2020-12-31"))
        assert validation["type"] == "COMPLETED", validation["message"]
        tracking = story.registry(tmp_path).tracking
        with sqlalchemy.create_engine(f"{owner}/postgres", poolclass=sqlalchemy.NullPool).begin() as database:
            database.exec_driver_sql("LOCK TABLE cases")  # It holds the run still, once that has its turn.
            api.trigger("monitor")
            wait_until(lambda: any(name.startswith("timecut.turn.") for name in tracking.experiment_tags("docket")))
            for process in family(worker(root, 1)):
                process.kill()
    finally:
        worker(root, 2).resume()
    assert not (root / "worker-2").exists()

    month = api.ended(api.trigger("monitor"))
    assert month["type"] == "COMPLETED", month["message"]
    assert hook.heard == ["timecut docket: 2 alerts opened"]
    reports = sorted(root.glob("worker-*/reports/docket/*"))
    assert [(each.parts[-4], each.name.rpartition("_")[2]) for each in reports] == [
        ("worker-1", "validate"),
        ("worker-2", "monitor"),
    ]
    assert story.sound_champion(tmp_path) == "1"
    story.assert_tidy(tmp_path)

    rows = b""
    for name in ("mlflow", "prefect"):
        with sqlalchemy.create_engine(f"{owner}/{name}", poolclass=sqlalchemy.NullPool).connect() as database:
            for table in sqlalchemy.inspect(database).get_table_names():
                rows += str(database.exec_driver_sql(f'SELECT t::text FROM "{table}" t').all()).encode()
    kept = rows + stored_bytes(*(root / name for name in ("artifacts", "logs", "worker-1", "worker-2")))
    assert b"postgres#cases" in kept or b"reader:***" in kept
    assert SECRET.encode() not in kept
    assert (root / "password").read_bytes() not in kept


def test_the_compose_file_publishes_only_on_loopback_and_has_no_password_of_its_own():
    text = (RECIPES / "compose.yaml").read_text()
    services = yaml.safe_load(text)["services"]
    assert set(services) == {"postgres", "mlflow", "prefect", "worker"}
    assert [port for each in services.values() for port in each.get("ports", ())] == [
        "127.0.0.1:5000:5000",
        "127.0.0.1:4200:4200",
    ]
    assert not re.search(r"timecut:(?!\$\{|\s)|PASSWORD:?-", text)
