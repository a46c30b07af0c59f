import sqlite3
import tomllib
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import command, docket
from timecut.drafting import draft_spec
from timecut.errors import InputError
from timecut.reading import Format
from timecut.spec import load_spec

LAWSUITS = {"id": "matter_id", "opened": "filed_date", "closed": "closed_date"}
SETTLES = {"outcome": "disposition", "event": ["Settlement"], "horizon": "12 months"}
DATED_FILES = {
    "nyc_lawsuits_2021.csv": (LAWSUITS, SETTLES, ["payout"]),
    "nyc_lawsuits_2022.csv": (LAWSUITS, SETTLES, ["payout"]),
    "cjeu_judgments.parquet": (
        {"opened": "proceeding_date", "closed": "decision_date"},
        {"kind": "event"},
        ["duration"],
    ),
    "ecthr_cases.parquet": ({"id": "case_id", "opened": "judged"}, {"outcome": "violation"}, ["facts"]),
    "nfl_elo.csv": ({"opened": "date"}, {"outcome": "result1", "stated": "elo_prob1"}, ["score1", "score2"]),
    "covid_forecasts.csv": (
        {"opened": "forecast_date"},
        {"outcome": "observed", "stated": ["p10", "p50", "p90"], "horizon": "target_end_date"},
        [],
    ),
    "lending_club_sample.csv": (
        {"opened": "issue_d", "closed": "last_pymnt_d"},
        {"outcome": "loan_status"},
        ["last_fico_range_high", "total_pymnt", "recoveries", "total_rec_int", "last_pymnt_amnt", "hardship_flag"],
    ),
}


@pytest.mark.parametrize("file", DATED_FILES)
def test_init_then_check_runs_with_no_line_edited(real_data, project, file):
    data, target, late = DATED_FILES[file]
    assert command("init", real_data / file, "--out", "spec.toml")[0] == 0
    text = (project / "spec.toml").read_text()
    keys = tomllib.loads(text)
    assert data.items() <= keys["data"].items()
    assert target.items() <= next(iter(keys["targets"].values())).items()
    assert all(name in text and name not in keys["data"].get("features", ()) for name in late)
    code, checked = command("check", "spec.toml")
    assert code == 0, checked
    assert all(min(each["counts"]["trained"], each["counts"]["scored"]) > 100 for each in checked["targets"].values())


def test_a_file_without_dates_is_sent_to_score(real_data):
    with pytest.raises(InputError, match="timecut score"):
        draft_spec(real_data / "mmlu_llama13b.csv")


def tickets(rows=1500):
    random = np.random.default_rng(0)
    created = np.datetime64("2020-01-01") + np.sort(random.integers(0, 900, rows)).astype("timedelta64[D]")
    resolved = created + random.geometric(1 / 40, rows).astype("timedelta64[D]")
    ended = resolved < np.datetime64("2022-06-20")
    refunded = random.random(rows) < 0.3
    return pd.DataFrame(
        {
            "Ticket No": [f"{number:05}" for number in range(rows)],
            "Birth Date": created - random.integers(7000, 20000, rows).astype("timedelta64[D]"),
            "Created At": created,
            "Resolved At": pd.Series(resolved).where(ended),
            "Updated At": resolved,
            "Result": pd.Series(np.where(refunded, "Refunded", "Declined")).where(ended),
            "Queue": random.choice(["billing", "sales"], rows),
            "Size": random.normal(size=rows),
            "Credit Note": np.where(refunded & ended, random.uniform(5, 50, rows), 0),
            "Customer": [f"person {number}" for number in range(rows)],
        }
    )


def test_leaks_are_left_out_with_their_reasons_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = tickets()
    frame.loc[0, "Resolved At"] = pd.Timestamp("2019-01-01")
    text = draft_spec(frame)
    keys = tomllib.loads(text)
    assert keys["data"] == {
        "id": "Ticket No",
        "opened": "Created At",
        "closed": "Resolved At",
        "features": ["Birth Date", "Queue", "Size"],
        "segments": ["Queue"],
    }
    assert keys["targets"]["refunded"] == {
        "kind": "event",
        "outcome": "Result",
        "event": ["Refunded"],
        "horizon": "30 days",
    }
    for reason in ("Updated At is later than the opening", "Credit Note by itself", "Customer: different for most"):
        assert reason in text
    assert not list(tmp_path.iterdir())


def test_a_log_of_choices_with_recent_outcomes_pending():
    random = np.random.default_rng(0)
    stated = pd.DataFrame(random.dirichlet([1, 1, 1], 600), columns=["p.billing", "p.sales", "p.other"])
    log = stated.assign(
        at=pd.date_range("2020-01-01", periods=600), team=random.choice(["billing", "sales", "other"], 600)
    )
    log.loc[570:, "team"] = None
    assert tomllib.loads(draft_spec(log))["targets"]["team"] == {
        "kind": "choice",
        "outcome": "team",
        "stated": {"billing": "p.billing", "other": "p.other", "sales": "p.sales"},
        "horizon": "30 days",
    }


@pytest.mark.parametrize(
    ("names", "band"), [(["q0.05", "q0.5", "q0.95"], [0.05, 0.95]), (["lower", "median", "upper"], [0.1, 0.9])]
)
def test_a_log_of_bands(names, band):
    log = pd.DataFrame(np.arange(100)[:, None] + [-9, 0, 9], columns=names)
    log = log.assign(day=pd.date_range("2020-01-01", periods=100), actual=np.random.default_rng(0).normal(50, 30, 100))
    target = tomllib.loads(draft_spec(log))["targets"]["actual"]
    assert (target["stated"], target["band"]) == (names, band)


def test_a_file_whose_outcomes_are_all_numbers():
    random = np.random.default_rng(0)
    flights = pd.DataFrame(random.normal(size=(600, 4)), columns=["distance", "dep_delay", "arr_delay", "fuel"])
    flights.loc[::20, ["dep_delay", "arr_delay", "fuel"]] = np.nan
    flights["day"] = pd.date_range("2020-01-01", periods=600)

    def drafted(frame, **options):
        keys = tomllib.loads(draft_spec(frame, **options))
        return [(each["kind"], each["outcome"]) for each in keys["targets"].values()], keys["data"]["features"]

    assert drafted(flights) == ([("amount", "arr_delay")], ["distance"])
    assert drafted(flights, outcome="Fuel") == ([("amount", "fuel")], ["distance"])
    flagged = flights.rename(columns={"fuel": "target"}).assign(weekend=flights.day.dt.day_of_week > 4)
    assert drafted(flagged) == ([("amount", "target")], ["distance", "weekend"])
    with pytest.raises(InputError, match="--outcome"):
        draft_spec(flights[["day", "distance", "fuel"]])


def test_ambiguous_dates_need_the_key_which_the_spec_then_keeps(tmp_path):
    (tmp_path / "a.csv").write_text("day;won\n01/02/2020;1\n01/03/2020;0\n")
    with pytest.raises(InputError, match="date_format"):
        draft_spec(tmp_path / "a.csv")
    text = draft_spec(tmp_path / "a.csv", format=Format(date_format="%d/%m/%Y"), folder=tmp_path / "specs")
    assert {"path": "../a.csv", "date_format": "%d/%m/%Y"}.items() <= tomllib.loads(text)["data"].items()


def test_features_that_could_not_be_screened_are_not_switched_on():
    frame = tickets()
    frame.loc[:30, "Created At"] = pd.NaT
    text = draft_spec(frame)
    assert "could not be screened" in text
    assert "features" not in tomllib.loads(text)["data"]


def test_an_address_that_may_hold_a_secret_is_left_to_the_environment(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        tickets(200).to_sql("tickets", connection, index=False)
    format = Format(query="select *\nfrom tickets")
    text = draft_spec(f"sqlite:///{tmp_path}/a.db?timeout=31337", format=format)
    assert "31337" not in text
    assert {"path": "${TIMECUT_DATA}", "query": format.query}.items() <= tomllib.loads(text)["data"].items()


DAYS = ["2020-01-01", "2020-06-01", "2021-01-01", "9999-12-31", None]
NAMES = [
    "id",
    "opened",
    "closed",
    "due",
    "status",
    "outcome",
    "prob",
    "low",
    "high",
    'a"\n[b]',
    "é `x`",
    "\x7f",
    "payout",
]
VALUES = [DAYS, DAYS[:3], [0, 1], [0.2, 0.5, 0.7, 1.5], ["open", 'won"\n', "lost", None], [None]]


@given(st.dictionaries(st.sampled_from(NAMES), st.sampled_from(VALUES), max_size=7), st.sampled_from([1, 5, 80]))
def test_any_table_gives_a_valid_spec_or_a_clear_error(values, rows):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {name: random.choice(each, rows).tolist() for name, each in {"day": DAYS[:3], **values}.items()}
    )
    try:
        text = draft_spec(frame)
    except InputError:
        return
    assert load_spec(tomllib.loads(text)).targets


def test_a_number_that_only_rises_with_the_opening_date_is_no_feature():
    cases = docket(10).assign(year=lambda cases: cases.filed.dt.year, month=lambda cases: cases.filed.dt.month)
    features = tomllib.loads(draft_spec(cases.drop(columns=["true_chance", "vendor_chance"])))["data"]["features"]
    assert ("month" in features, "year" in features) == (True, False)
