"""timecut beside its peers, and as its input grows. Each function yields the rows of one table."""

import sys
import timeit
from pathlib import Path

import numpy as np

from benchmarks import band_peers
from benchmarks.processes import Cost, measure, median, peer_python
from benchmarks.projects import FITTED, STATED, Project, cases_of, keys_of
from benchmarks.worlds import last_day

HERE = Path(__file__).parent


def versus(work: str, ours: Cost, peer: str, theirs: Cost) -> tuple[str, ...]:
    return work, str(ours), f"{peer}: {theirs}", f"{theirs.seconds / ours.seconds:.1f}"


def watched(runs: int, count: int, months: int = 12, targets: int = 1) -> tuple[Project, Cost]:
    """A year is validated, from the export of that time; then the file has grown by `months`."""
    project, cases = Project.new(runs), cases_of(count, -12, months - 1)
    cases[cases["month"] < 0].to_parquet(project.folder / "cases.parquet")
    project.spec(keys_of({f"t{at}": STATED for at in range(targets)}, cut=-12)).do(
        "validate", "spec.toml", "--as-of", last_day(-1)
    )
    cases.to_parquet(project.folder / "cases.parquet")
    return project, project.time("monitor", "spec.toml", "--as-of", last_day(months - 1))


def monitor(runs: int):
    yield "`monitor`: 12 months against 12, 20 features", "timecut", "Peer", "Times as fast"
    for count, peers in ((100_000, ("NannyML", "Evidently")), (1_000_000, ("NannyML",)), (5_000_000, ("NannyML",))):
        project, ours = watched(runs, count)
        for peer in peers:
            command = [peer_python(peer.lower()), HERE / "peer_monitors.py", peer.lower(), "roc_auc", "cases.parquet"]
            theirs = median(lambda command=command, project=project: measure(command, project.folder), runs)
            yield versus(f"{count:,} cases", ours, peer, theirs)


def validate(runs: int):
    yield "`validate`: 20 features, half the cases in the holdout", "timecut", "Peer", "Times as fast"
    works = (
        (
            "stated",
            1_000_000,
            STATED,
            {"evaluate_scores": "`mlflow.models.evaluate`", "evaluate": "the same, on labels alone"},
        ),
        ("fitted", 100_000, FITTED, {"plain": "a plain script"}),
        ("fitted", 1_000_000, FITTED, {"plain": "a plain script"}),
    )
    for name, count, target, peers in works:
        project = Project.new(runs).spec(keys_of({"t": target}))
        cases_of(count).to_parquet(project.folder / "cases.parquet")
        ours = project.time("validate", "spec.toml")
        for script, peer in peers.items():

            def theirs(script=script, folder=project.folder) -> Cost:
                stores = {"MLFLOW_TRACKING_URI": "sqlite:///peer.db", "PREFECT_HOME": str(folder / "prefect")}
                return measure([sys.executable, HERE / "peer_scripts.py", script, "cases.parquet"], folder, **stores)

            theirs()  # Its stores exist from here on, as ours do.
            yield versus(f"{name}, {count:,} cases", ours, peer, median(theirs, runs))


def figures(runs: int):
    from sklearn.calibration import calibration_curve
    from sklearn.metrics import brier_score_loss, roc_auc_score

    from timecut.metrics import auc, brier, ece

    yield "In one process", "timecut, with intervals", "scikit-learn, without", "Times as fast"
    cases = cases_of(1_000_000)
    y, p = cases["y"].to_numpy(), cases["p"].to_numpy()
    ours, theirs = (
        np.median(timeit.repeat(work, number=1, repeat=3 * runs))
        for work in (
            lambda: (ece(y, p), brier(y, p), auc(y, p)),
            lambda: (calibration_curve(y, p, n_bins=10), brier_score_loss(y, p), roc_auc_score(y, p)),
        )
    )
    yield "ECE, Brier and AUC of 1,000,000 cases", f"{ours:.3f} s", f"{theirs:.3f} s", f"{theirs / ours:.1f}"


def survival(runs: int):
    return band_peers.rows(peer_python("survival"))


def growth(runs: int):
    yield "Work", "Smaller", "Larger", "Each one more"
    for name, target in (("stated", STATED), ("fitted", FITTED)):
        project = Project.new(runs)
        cases, random = cases_of(12_000), np.random.default_rng(0)
        outcomes = {f"y{at}": random.binomial(1, cases["p"]) for at in range(50)}
        cases.assign(**outcomes).to_parquet(project.folder / "cases.parquet")
        targets = [(name, target | {"outcome": name}) for name in outcomes]
        one, many = (project.spec(keys_of(dict(targets[:count]))).time("validate", "spec.toml") for count in (1, 50))
        yield (
            f"`validate`, 1 and 50 {name} targets, 12,000 cases",
            str(one),
            str(many),
            f"{(many.seconds - one.seconds) / 49:.2f} s a target",
        )
    few, many = (watched(runs, 500 * (12 + months), months, 10)[1] for months in (12, 60))
    yield (
        "`monitor`, 12 and 60 months, 10 targets, 500 cases a month",
        str(few),
        str(many),
        f"{(many.seconds - few.seconds) / 480:.3f} s a target's month",
    )


def largest(runs: int):
    yield "Work, one run each", "2,000,000 cases", "20,000,000 cases", "Time for ten times the cases"
    costs = {"`validate`, stated": [], "`validate`, fitted": [], "`monitor`": []}
    for count in (2_000_000, 20_000_000):
        project, cost = watched(1, count)
        costs["`monitor`"].append(cost)
        for name, target in (("stated", STATED), ("fitted", FITTED)):
            costs[f"`validate`, {name}"].append(project.spec(keys_of({"t": target})).time("validate", "spec.toml"))
    for work, (small, large) in costs.items():
        yield work, str(small), str(large), f"{large.seconds / small.seconds:.1f} times"
