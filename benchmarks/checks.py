"""CPU seconds that the checks take, beyond start-up and reading the file.

python -m benchmarks.checks [CASES]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.leaks import CUT, docket
from benchmarks.printing import heading, row
from timecut.cases import build_cases, cohorts_of
from timecut.expectations.suite import check_cases
from timecut.leakage.matching import with_columns
from timecut.spec import load_spec

FEATURES = 20


def table(cases, features=FEATURES):
    d = docket(cases, 0)
    more = {f"x{at}": d.noise().round(4) for at in range(features - d.features.shape[1])}
    ids = "M" + pd.Series(d.rng.permutation(cases)).astype(str)
    about = {"id": ids, "opened": d.opened, "closed": d.closed, "won": np.where(d.ended, d.won, np.nan)}
    return with_columns(d.features, more | about)


def spec_for(frame, targets=1, **data):
    keys = {"id": "id", "opened": "opened", "closed": "closed", "features": list(frame)[:-4], **data}
    events = {
        f"won {at}": {"kind": "event", "outcome": "won", "horizon": f"{365 - 5 * at} days"} for at in range(targets)
    }
    return load_spec({"name": "checks", "cut": CUT, "data": keys, "targets": events})


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def measure(what, spec, frame, seen=None):
    cases, building = timed(lambda: build_cases(spec, frame, seen=seen))
    checked, checking = timed(lambda: check_cases(cases, cohorts_of(cases, spec.data.features), spec))
    assert not checked.blocked, checked.findings
    row(what, f"{building:.1f}", f"{checking:.1f}")
    return cases


def log_for(frame, entries):
    rng = np.random.default_rng(0)
    rows = rng.integers(0, len(frame), entries)
    return pd.DataFrame(
        {
            "id": frame.id.array[rows],
            "field": pd.Categorical.from_codes(rng.integers(0, 5, entries), [f"x{at}" for at in range(5)]),
            "value": rng.normal(size=entries),
            "recorded": frame.opened.to_numpy()[rows] + rng.integers(-(10**7), 10**7, entries).astype("m8[s]"),
        }
    )


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    frame = table(size)
    heading(f"{size:,} cases, {FEATURES} features", "Building the cases", "All checks")
    seen = measure("one target", spec_for(frame), frame).export.snapshot
    amended = frame.assign(merit=frame.merit + (np.arange(size) % 100 == 0))
    measure("with an earlier run, and 1% restated", spec_for(frame), amended, seen)
    measure("50 targets", spec_for(frame, 50), frame)
    with tempfile.TemporaryDirectory() as folder:
        log_for(frame, 10 * size).to_parquet(path := Path(folder) / "log.parquet")
        measure("with a history of 10 entries a case, read from Parquet", spec_for(frame, history=str(path)), frame)
    wide = table(size, 300)
    measure("300 features", spec_for(wide), wide)
