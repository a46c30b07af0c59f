import tarfile
from pathlib import Path

import pandas as pd
import pytest

import timecut

RELEASED_FORMATS = [1]


@pytest.mark.parametrize("stored", RELEASED_FORMATS)
def test_a_store_of_each_released_format_opens_whole_and_goes_on(project, stored):
    with tarfile.open(Path(__file__).with_name(f"format_{stored}.tar.xz")) as archive:
        archive.extractall(project, filter="data")
    targets = timecut.status("spec.toml").targets
    assert len(targets) == 12
    assert targets["vendor"].model.endswith("recalibrated (isotonic)")
    assert [each.verdict for each in targets["vendor"].attempts][:1] == ["fail"]
    assert [each.name for each in targets["duration cox"].signatures] == ["Risk office"]
    assert "calibration" in [alert.signal for alert in targets["event pooled"].alerts]

    estimates = timecut.predict("spec.toml", "cases.parquet", unvalidated=True).set_index(["target", "id"])
    for name, target in targets.items():
        assert timecut.verify(target.run_id, "cases.parquet").exit_code == 0
        then = pd.read_parquet(target.predictions).set_index("id").filter(["probability", "low", "middle", "high"])
        pd.testing.assert_frame_equal(estimates.loc[name].loc[then.index, then.columns], then, rtol=1e-9)

    later = timecut.monitor("spec.toml").targets["event pooled"]
    assert later.sentence.startswith("From 2023-10 to 2023-12")
    assert set(targets["event pooled"].alerts) <= set(later.alerts)
