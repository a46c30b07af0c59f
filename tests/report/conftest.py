import shutil
from datetime import date

import numpy as np
import pandas as pd
import pytest

from timecut.attempts import Terms
from timecut.cases import build_cases, cohorts_of
from timecut.freezing import freeze
from timecut.judging import judge
from timecut.records import Result, Source
from timecut.spec import load_spec

EVENT = {"kind": "event", "outcome": "won", "horizon": "6 months", "stated": "chance"}
QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def _cases(count=6000, courts=3):
    rng = np.random.default_rng(0)
    chance = rng.beta(2, 2, count)
    return pd.DataFrame(
        {
            "id": [f"CASE-{at}" for at in range(count)],
            "opened": pd.Timestamp("2018-01-01") + pd.to_timedelta(rng.integers(0, 1461, count), "D"),
            "court": [f"Court {at}" for at in rng.integers(0, courts, count)],
            "chance": chance,
            "won": (rng.random(count) < chance).astype(int),
        }
    )


def _judged(frame, target=EVENT, **data):
    keys = {"id": "id", "opened": "opened", "segments": ["court"], "as_of": "2021-12-31", **data}
    spec = load_spec({"name": "claims", "cut": "2020-01-01", "data": keys, "targets": {"wins": target}})
    cases = build_cases(spec, frame)
    cohort = cohorts_of(cases, spec.data.features)["wins"]
    frozen = freeze(cohort)
    return Result(
        "claims",
        "validate",
        cases.cut,
        cases.as_of,
        targets={"wins": judge(spec, cohort, frozen, cohort.predicted(frozen.model), Terms())},
        source=Source("claims.csv", "f" * 64, len(frame)),
        spec_file="specs/claims.toml",
        spec_hash="5" * 64,
        code_version="1.2.3",
        day=date(2022, 1, 5),
    )


@pytest.fixture(scope="session")
def cases():
    """Makes a table of cases whose stated chances are right."""
    return _cases


@pytest.fixture(scope="session")
def judged():
    """Validates a table of cases with the core alone."""
    return _judged


@pytest.fixture(scope="session")
def passed():
    return _judged(_cases())


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)
