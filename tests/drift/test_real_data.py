from datetime import date

import pytest

from benchmarks.worlds import replay

FLAGS = ["force_alleged", "assault_alleged", "malicious_prosecution_alleged", "false_arrest_alleged"]


def alerts(cut, data, target, until):
    watch = replay({"name": "real", "cut": cut, "data": data, "targets": {"target": target}}, None, until)
    return [episode.alert for episode in watch.episodes]


def test_the_allegation_flags_are_seen_to_stop_by_october_2019(real_data):
    data = {
        "path": str(real_data / "nyc_lawsuits_2021.csv"),
        "opened": "filed_date",
        "closed": "closed_date",
        "features": ["court", "n_individual_defendants", *FLAGS],
        "as_of": "2019-03-31",
    }
    target = {"kind": "event", "outcome": "disposition", "event": "Settlement", "horizon": "12 months"}
    found = alerts("2018-07-01", data, target, date(2019, 10, 31))
    assert {alert.column for alert in found if "stopped being filled in" in alert.message} >= set(FLAGS[1:])
    assert min(alert.month for alert in found) == "2019-07"


def test_the_eu_judgments_raise_a_calibration_alert_and_their_summer_recess_does_not(real_data):
    data = {
        "path": str(real_data / "cjeu_judgments.parquet"),
        "opened": "proceeding_date",
        "closed": "decision_date",
        "features": ["court", "preliminary_ruling", "direct_action", "appeal", "subject_matter_category"],
        "as_of": "2014-06-30",
    }
    found = alerts("2012-01-01", data, {"kind": "event", "horizon": "24 months"}, date(2015, 10, 31))
    assert [(alert.signal, alert.early) for alert in found] == [("calibration", False)]


@pytest.mark.parametrize(("cut", "as_of"), [("2000-01-01", "2015-02-28"), ("2016-08-01", "2017-02-28")])
def test_football_raises_nothing_in_its_off_seasons_or_play_offs(real_data, cut, as_of):
    data = {
        "path": str(real_data / "nfl_elo.csv"),
        "opened": "date",
        "features": ["elo1", "elo2", "playoff", "neutral", "team1"],
        "where": "result1 != 0.5",
        "as_of": as_of,
    }
    target = {"kind": "event", "outcome": "result1", "stated": "elo_prob1", "horizon": "0 days"}
    assert alerts(cut, data, target, date(2021, 2, 28)) == []
