"""Work on Dask gives what a serial run gives."""

import sys

import dask
import pytest
from distributed import LocalCluster

from tests.faults import story
from tests.faults.servers import Prefect, wait_until
from tests.support import SETTLES, command, docket, docket_spec, write_spec

PASSING = ("run_id", "predictions", "report")


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        dask.config.set({"distributed.worker.profile.enabled": False, "distributed.comm.timeouts.tcp": "300s"}),
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as running,
    ):
        yield running


def lasting(answer):
    if isinstance(answer, dict):
        return {key: lasting(value) for key, value in answer.items() if key not in PASSING}
    return answer


def spec_in(folder, name="docket"):
    folder.mkdir(exist_ok=True)
    docket(60).to_parquet(folder / "cases.parquet")
    targets = {"settles": SETTLES | {"model": "logistic"}, "lasts": {"kind": "duration", "unit": "months"}}
    keys = docket_spec(data={"path": "cases.parquet"}, cut="2021-01-01", name=name, targets=targets)
    return write_spec(folder / f"{name}.toml", keys)


def tasks_run(cluster):
    return sum(prefix.state_counts["memory"] for prefix in cluster.scheduler.task_prefixes.values())


@pytest.mark.parametrize(("arguments", "tasks"), [(["backtest", "--cuts", "2"], 6), (["validate"], 2)])
def test_targets_and_cuts_on_a_cluster_give_a_serial_runs_results(project, cluster, arguments, tasks):
    name, *options = arguments
    before = tasks_run(cluster)
    code, serial = command(name, spec_in(project / "serial"), *options)
    _, spread = command(name, spec_in(project / "spread"), *options, "--workers", cluster.scheduler_address)
    assert code in (0, 4)
    assert lasting(spread) == lasting(serial)
    assert tasks_run(cluster) - before == tasks


def test_a_targets_error_on_a_worker_is_that_of_a_serial_run(project, cluster):
    spec_in(project)
    keys = docket_spec(
        data={"path": "cases.parquet"}, model="sklearn.linear_model.LogisticRegression", params={"C": -1}
    )
    spec = write_spec(project / "bad.toml", keys)
    code, spread = command("validate", spec, "--workers", cluster.scheduler_address)
    assert (code, spread["error"]) == (2, command("validate", spec)[1]["error"])


def test_many_specs_on_local_workers_give_a_serial_runs_results_and_one_bad_spec_stops_no_other(
    project, prefect_server
):
    def run(folder, *options):
        story.write_project(folder)
        specs = [write_spec(folder / f"{name}.toml", story.keys(name=name)) for name in ("north", "south")]
        code, answer = command("validate", specs[0], project / "missing.toml", specs[1], *story.VALIDATE[2:], *options)
        assert (code, [each["exit_code"] for each in answer["runs"]]) == (2, [0, 2, 0])
        assert "missing.toml" in answer["error"]
        return [lasting(each.get("result")) for each in answer["runs"]]

    assert run(project / "spread", "--workers", 1) == run(project / "serial")
    api = Prefect(prefect_server.url, prefect_server.password)
    on_dask = {"flow_runs": {"id": {"any_": [api.runs("many")[-2]["id"]]}}}
    wait_until(lambda: [each["state_type"] for each in api.post("task_runs/filter", **on_dask)].count("COMPLETED") >= 3)


@pytest.mark.parametrize("workers", ["0", "many", "-1", "100000"])
def test_workers_that_are_no_number_or_address_are_refused(project, workers):
    code, answer = command("validate", story.write_project(project), f"--workers={workers}")
    assert (code, "--workers takes" in answer["error"]) == (2, True)


def test_without_dask_the_extra_is_named(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "prefect_dask.task_runners", None)
    code, answer = command("validate", story.write_project(project), "--workers", 2)
    assert (code, "extra `dask`" in answer["error"]) == (2, True)
