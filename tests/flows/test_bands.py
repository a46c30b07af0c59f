from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import timecut
from tests.support import docket, docket_spec
from timecut.spec import load_spec

TARGETS = {
    "time": {"kind": "duration", "unit": "months"},
    "payout": {"kind": "amount", "outcome": "payout", "horizon": "6 months"},
}
EDGES = ["low", "middle", "high"]


def predictions(result, name):
    return pd.read_parquet(result.targets[name].predictions)


def test_bands_pass_are_served_as_validated_and_owe_nothing_to_what_came_after_the_cut(project):
    cases, keys = docket(100), docket_spec(targets=TARGETS)
    result = timecut.validate(keys, cases)
    assert [target.verdict for target in result.targets.values()] == ["pass", "pass"]
    validated = predictions(result, "time").set_index("id")

    new = cases[cases["filed"] >= "2020"].head(5)
    served = timecut.predict(keys, new[["matter_id", "filed", *keys["data"]["features"]]], targets=["time"])
    assert served[EDGES].to_numpy() == pytest.approx(validated.loc[new["matter_id"], EDGES].to_numpy())
    assert served["evidence_observed"].between(0.7, 0.9).all()

    later = cases["closed"] >= "2020"
    rewritten = cases.assign(
        closed=cases["closed"].mask(later & (cases["filed"] < "2023"), pd.Timestamp("2023-12-01")),
        payout=cases["payout"].mask(later, 1.0),
    )
    again = timecut.validate(keys | {"name": "rewritten"}, rewritten.sample(frac=1, random_state=0))
    for name in TARGETS:
        first, second = (predictions(each, name).set_index("id")[EDGES].sort_index() for each in (result, again))
        pd.testing.assert_frame_equal(first, second)
        assert again.targets[name].verdict != "pass"


def test_stated_bands_are_gated_with_open_cases_counted(project):
    cases = docket(100, seed=1)
    days = (cases["closed"] - cases["filed"]).dt.days[cases["filed"] < "2020"]
    low, middle, high = np.quantile(days, [0.1, 0.5, 0.9])
    cases = cases.assign(p10=low, p50=middle, p90=high, short=0.7 * high, never=1e5)
    targets = {edge: {"kind": "duration", "stated": ["p10", "p50", edge]} for edge in ("p90", "short", "never")}
    result = timecut.validate(docket_spec(cut="2022-01-01", targets=targets), cases)
    assert [target.verdict for target in result.targets.values()] == ["pass", "fail", "insufficient"]
    metrics = result.targets["p90"].metrics
    assert metrics["above_band_closed_only"].high < metrics["above_band"].low


def test_on_the_lawsuits_the_p90_duration_is_beyond_the_data_and_the_output_says_so(project, real_data):
    spec = load_spec(Path(__file__).parents[2] / "examples" / "lawsuits.toml")
    keys = spec.model_dump(exclude_unset=True)
    keys["targets"] = {"time_to_close": keys["targets"]["time_to_close"]}
    result = timecut.validate(keys, pd.read_csv(real_data / "nyc_lawsuits_2022.csv"))
    target = result.targets["time_to_close"]
    assert target.verdict == "insufficient"
    assert target.sentence.startswith("The P90 is beyond the data for every case: all that can be said is more than 23")
    assert target.metrics["coverage"].value is None
    assert np.isinf(predictions(result, "time_to_close")["high"]).all()
    assert "beyond the data" in Path(result.report).read_text(encoding="utf-8")
