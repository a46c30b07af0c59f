from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.worlds import World, docket, last_day, with_closings, with_outcomes
from timecut.cases import build_cases, cohorts_of
from timecut.drift.observed import counted_features
from timecut.drift.reference import Reference, build_reference
from timecut.drift.review import Watched, review
from timecut.drift.watch import Watch
from timecut.freezing import freeze
from timecut.records import TargetResult, from_json, to_json
from timecut.spec import load_spec

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TODAY = date(2021, 6, 1)
BAND = ("lo", "mid", "hi")
TARGETS = {
    "event": {"kind": "event", "stated": "p", "horizon": "6 months"},
    "dated": {"kind": "event", "stated": "p", "horizon": "due"},
    "duration": {"kind": "duration", "stated": BAND},
    "amount": {"kind": "amount", "stated": BAND, "outcome": "x0", "horizon": "12 months"},
}


def all_cases():
    rng = np.random.default_rng(0)
    cases = with_closings(rng, with_outcomes(rng, docket(rng, 120, -24, 11, features=False)), shape=0.5)
    due = cases["opened"] + pd.to_timedelta(rng.integers(0, 400, len(cases)), "D")
    return cases.assign(due=due, lo=5.0, mid=300.0, hi=np.where(cases["x1"] > 0, np.inf, 400))


CASES = all_cases()


def reviewed(world, before, after, as_of):
    def cohort_of(cases, day):
        spec = load_spec(world.spec(-1), as_of=day)
        return cohorts_of(build_cases(spec, cases), world.features)["target"]

    cohort = cohort_of(before, None)
    model = freeze(cohort).model
    holdout = cohort.predicted(model)
    reference = from_json(Reference, to_json(build_reference(cohort, model, holdout)))
    watch = Watch(reference.first_month - 1, reference.as_of, TODAY)
    cohort = cohort_of(after, as_of)
    watched = Watched(TargetResult(), model, reference, watch, lambda: [holdout])
    return review(watched, cohort, counted_features([cohort])["target"], None, TODAY)


@given(
    target=st.sampled_from(list(TARGETS)),
    holdout=st.sampled_from([0, 1, 12]),
    thinning=st.tuples(*[st.sampled_from([1, 1, 40, 5000])] * 2),
    months=st.sampled_from([-20, -1, 0, 14]),
    lag=st.sampled_from(["0 days", "2 months"]),
)
def test_any_amount_of_data_gives_finite_series_and_a_watch_that_can_be_stored(target, holdout, thinning, months, lag):
    world = World(holdout, ("x1",), tuple(TARGETS[target].items()), (("closed", "closed"), ("lag", lag)))
    found = reviewed(world, CASES[:: thinning[0]], CASES[:: thinning[1]], last_day(months))
    assert all(np.isfinite(list(points.values())).all() for points in found.points.values())
    assert from_json(Watch, to_json(found.watch)) == found.watch
    assert found.watch.month == 600 + max(months, -1)
    assert sum(vars(found.result.counts).values()) == len(CASES[:: thinning[1]])


def test_a_horizon_in_a_date_column_has_an_early_reading_too():
    world = World(12, (), tuple(TARGETS["dated"].items()), (("closed", "closed"),))
    part = ((CASES["due"] - CASES["opened"]).dt.days + 1) / 730.5
    cases = CASES.assign(p=1 - (1 - CASES["p"]) ** np.sqrt(part))
    found = reviewed(world, cases, cases, last_day(11))
    assert found.result.alerts == ()
    assert np.mean(list(found.points["early events ratio"].values())) == pytest.approx(1, abs=0.2)


def test_outcomes_that_have_not_come_are_told():
    lacking = CASES.assign(y=CASES["y"].mask(CASES["month"] == 1))
    sentence = reviewed(World(features=()), CASES, lacking, last_day(1)).result.sentence
    assert "120 matured and were scored. 120 more matured without an outcome" in sentence
