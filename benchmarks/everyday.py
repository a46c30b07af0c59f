"""Every other command, kind of target, format and awkward shape of table, on a small and a large input."""

import shutil
import sqlite3
import subprocess
import sys
import timeit
from contextlib import closing
from datetime import date

import numpy as np
import pandas as pd

from benchmarks.processes import TIMECUT, measure, median
from benchmarks.projects import FITTED, Project, cases_of, keys_of
from benchmarks.worlds import FEATURES
from tests.faults.servers import Prefect, answers, free_ports, wait_until
from tests.support import SETTLES, docket_spec
from timecut.docket import simulate_docket

SIZES = (20_000, 1_000_000)
HEADINGS = tuple(f"{count:,} cases" for count in SIZES)
KINDS = {
    "event": SETTLES,
    "event with triage": SETTLES | {"triage": {"accuracy_floor": 0.8}},
    "duration": {"kind": "duration"},
    "amount": {"kind": "amount", "outcome": "payout", "horizon": "12 months"},
    "choice": {"kind": "choice", "outcome": "disposition", "horizon": "12 months"},
    "score": {"kind": "score", "outcome": "grade", "horizon": "12 months"},
}
CALLS = {
    "`init`": "timecut.init('cases.parquet')",
    "`check`": "timecut.check('spec.toml')",
    "`backtest`": "timecut.backtest('spec.toml')",
    "`predict`": "timecut.predict('spec.toml', 'cases.parquet')",
    "`monitor`, one new month": "timecut.monitor('spec.toml', as_of=next(months))",
    "`recalibrate`": "timecut.recalibrate('spec.toml', version=1, promote=False, reuse_holdout='timing')",
    "`status`": "timecut.status('spec.toml')",
    "`verify`": "timecut.verify(run, 'cases.parquet')",
    "`sign`": "timecut.sign('spec.toml', 'Audit')",
}
_CALLER = """import statistics, sys, timeit, pandas, timecut
months = iter(pandas.date_range("2021-01-31", periods=36, freq="ME").date)
run = timecut.validate("spec.toml", as_of="2020-12-31").targets["t"].run_id
print(*(statistics.median(timeit.repeat(call, number=1, repeat={runs}, globals=globals())) for call in sys.argv[1:]))
"""


def docket_project(runs: int, count: int) -> tuple[Project, pd.DataFrame]:
    project, cases = Project.new(runs), simulate_docket(count // 96, drift_from=date(2022, 1, 1), seed=count)
    cases.to_parquet(project.folder / "cases.parquet")
    return project, cases


def docket_keys(target: dict, path: str = "cases.parquet") -> dict:
    return docket_spec(cut="2019-01-01", data={"path": path, "segments": ["court"]}, targets={"t": target})


def by_size(heading: str, rows_of, runs: int):
    yield heading, *HEADINGS
    small, large = (dict(rows_of(runs, count)) for count in SIZES)
    for name, cost in small.items():
        yield name, str(cost), str(large.get(name, "not run"))


def _commands(runs: int, count: int):
    project, _ = docket_project(runs, count)
    project.spec(docket_keys(SETTLES))

    def init():
        (project.folder / "cases.toml").unlink(missing_ok=True)
        return project.once("init", "cases.parquet")

    yield "`init`", median(init, runs)
    for name in ("check", "backtest"):
        yield f"`{name}`", project.time(name, "spec.toml")
    project.do("validate", "spec.toml", "--as-of", "2020-12-31")
    yield "`predict`, to Parquet", project.time("predict", "spec.toml", "cases.parquet", "--out", "out.parquet")
    yield "`predict`, to CSV", project.time("predict", "spec.toml", "cases.parquet")
    for name in ("monitor", "recalibrate", "status"):
        yield f"`{name}`", project.time(name, "spec.toml")
    run = (project.folder / "output.log").read_text().split("MLflow run ")[1].split()[0]
    yield "`verify`", project.time("verify", run, "--data", "cases.parquet")
    yield "`sign`", project.time("sign", "spec.toml", "--name", "Audit")
    project.do("validate", "spec.toml", "--as-of", "2020-12-31")
    yield "`rollback`", project.time("rollback", "spec.toml", "--reason", "Timing")


def _calls(runs: int, count: int):
    project, _ = docket_project(runs, count)
    folder = project.spec(docket_keys(SETTLES)).folder
    measure([sys.executable, "-c", _CALLER.format(runs=runs), *CALLS.values()], folder)
    for name, seconds in zip(CALLS, (folder / "output.log").read_text().split()[-len(CALLS) :], strict=True):
        yield name, f"{float(seconds):.2f} s"


def _kinds(runs: int, count: int):
    project, cases = docket_project(runs, count)
    grade = (cases["payout"] > 0) * (1 + (cases["payout"] > cases["amount_claimed"] / 3))
    cases.assign(grade=grade.where(cases["closed"].notna())).to_parquet(project.folder / "cases.parquet")
    for name, target in KINDS.items():
        yield name, project.spec(docket_keys(target)).time("validate", "spec.toml")


def _formats(runs: int, count: int):
    project, cases = docket_project(runs, count)
    folder, dated = project.folder, cases.astype({"filed": str, "closed": str})
    cases.to_csv(folder / "cases.csv", index=False)
    cases.to_csv(folder / "cases.csv.gz", index=False, compression={"method": "gzip", "compresslevel": 1})
    dated.to_json(folder / "cases.jsonl", orient="records", lines=True)
    with closing(sqlite3.connect(folder / "cases.db")) as database:
        dated.to_sql("cases", database, index=False)
    paths = {
        "Parquet": "cases.parquet",
        "CSV": "cases.csv",
        "CSV, gzip": "cases.csv.gz",
        "JSON Lines": "cases.jsonl",
        "SQLite": "sqlite:///cases.db#cases",
    }
    if count < 200_000:
        cases.to_excel(folder / "cases.xlsx", index=False)
        paths["Excel"] = "cases.xlsx"
    for name, path in paths.items():
        yield name, project.spec(docket_keys(SETTLES | {"stated": "true_chance"}, path)).time("validate", "spec.toml")


def _shapes(runs: int, count: int):
    project, cases, random = Project.new(runs), cases_of(count), np.random.default_rng(count)
    wide = {f"w{at}": random.standard_normal(len(cases), np.float32) for at in range(280)}
    shapes = {
        "20 features": ({}, {}),
        "300 features": (wide, {"features": [*FEATURES, *wide]}),
        "string ids, rows in no order": ({"id": "case-" + cases["id"].astype(str)}, {}),
        "10,000 categories": ({"c5": pd.Series(random.integers(0, 10_000, len(cases))).map("firm {}".format)}, {}),
        "1,000 segment values": ({"office": random.integers(0, 1000, len(cases))}, {"segments": ["office"]}),
    }
    for name, (columns, data) in shapes.items():
        table = pd.concat([cases.drop(columns=list(columns), errors="ignore"), pd.DataFrame(columns)], axis=1)
        (table.sample(frac=1, random_state=0) if "no order" in name else table).to_parquet(
            project.folder / "cases.parquet"
        )
        yield name, project.spec(keys_of({"t": FITTED}, **data)).time("validate", "spec.toml")


def _interfaces(runs: int, count: int):
    project, _ = docket_project(runs, count)
    folder = project.spec(docket_keys(SETTLES)).folder

    def first_run():
        shutil.rmtree(folder / ".timecut", ignore_errors=True)
        return measure([*TIMECUT, "validate", "spec.toml"], folder)

    yield "command line, first run in a folder", median(first_run, runs)
    yield "command line", project.time("validate", "spec.toml")
    timed = f"timeit.repeat(lambda: timecut.validate('spec.toml'), number=1, repeat={runs + 1})"
    calls = f"import timeit, timecut; print(*{timed})"
    measure([sys.executable, "-c", calls], folder)
    first, *later = map(float, (folder / "output.log").read_text().split()[-runs - 1 :])
    yield "Python, first call", f"{first:.1f} s"
    yield "Python, later calls", f"{np.median(later):.1f} s"
    validate, monitor = _deployed(folder, runs)
    yield "deployment, from trigger to end", f"{validate:.1f} s"
    yield "the same for `monitor`, with no new month", f"{monitor:.1f} s"


def _deployed(folder, runs: int) -> list[float]:
    """Of `validate` and `monitor`. They include the wait until the runner next asks for work."""
    (port,) = free_ports(1)
    command = [*TIMECUT, "serve", "spec.toml", "--port", str(port)]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as serving:
        try:
            api = Prefect(f"http://127.0.0.1:{port}/api")
            wait_until(lambda: answers(port))
            # Next month's run may be listed before this one is.
            (catch_up,) = wait_until(lambda: [run for run in api.runs("monitor") if run["name"] == "catch-up"])
            api.ended(catch_up)
            return [
                np.median(timeit.repeat(lambda flow=flow: api.ended(api.trigger(flow)), number=1, repeat=runs))
                for flow in ("validate", "monitor")
            ]
        finally:
            serving.terminate()


def start(runs: int):
    yield "Work", "timecut"
    project = Project.new(runs).spec(keys_of({"t": FITTED}))
    yield "`--help`", str(project.time("--help"))
    for count in (100_000, 1_000_000):
        cases_of(count).to_csv(project.folder / "log.csv", index=False, columns=["id", "opened", "p", "y", "c4"])
        yield (
            f"`score`, {count:,} rows of CSV",
            str(project.time("score", "log.csv", "--stated", "p", "--outcome", "y")),
        )
    yield "`demo`", str(project.time("demo"))


def commands(runs: int):
    return by_size("Command", _commands, runs)


def calls(runs: int):
    return by_size("From Python, after a first call", _calls, runs)


def kinds(runs: int):
    return by_size("`validate`, by kind", _kinds, runs)


def formats(runs: int):
    return by_size("`validate` of stated predictions, by format", _formats, runs)


def shapes(runs: int):
    return by_size("`validate`, by shape of table", _shapes, runs)


def interfaces(runs: int):
    return by_size("`validate`, by interface", _interfaces, runs)
