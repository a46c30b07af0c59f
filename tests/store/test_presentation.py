from dataclasses import replace
from datetime import date

from timecut.drift.alert import Alert
from timecut.findings import Finding
from timecut.metrics.estimate import Estimate, undefined
from timecut.records import Counts, Result, Span, TargetResult
from timecut.store.presentation import DESCRIPTION, alert_tags, run_metrics, run_name, run_tags

TARGET = TargetResult(
    "fail",
    ("It costs $5 <b>.",),
    kind="event",
    holdout=Span(date(2020, 1, 2), date(2021, 6, 30)),
    counts=Counts(scored=900),
    headline=("ece", "auc"),
    metrics={
        "log_loss": Estimate(float("inf"), None, None, 900),
        "brier": Estimate(0.2, None, None, 900),
        "ece": Estimate(0.11, 0.09, 0.13, 900),
        "auc": undefined("no case had the event"),
    },
)
RESULT = Result("claims", "validate", date(2020, 1, 1), date(2021, 12, 31), targets={"wins": TARGET})


def test_a_name_says_what_the_run_was():
    assert run_name(RESULT) == "wins: fail, cut 2020-01-01"
    assert run_name(replace(RESULT, command="recalibrate")) == "wins: fail, recalibrated, cut 2020-01-01"
    backtest = replace(RESULT, command="backtest", targets={"wins": replace(TARGET, verdict=None)})
    assert run_name(backtest) == "wins: backtest, cut 2020-01-01"
    assert "verdict" not in run_tags(backtest)


def test_the_description_has_the_verdict_the_figures_and_their_dates_and_no_markup_of_a_users():
    description = run_tags(RESULT)[DESCRIPTION]
    assert description.startswith("**Fail.**")
    assert "**0.110** (0.090 to 0.130)" in description
    assert "900 cases opened 2020-01-02 to 2021-06-30" in description
    assert "It costs &#36;5 &#60;b&#62;." in description


def test_the_headline_comes_first_and_an_undefined_figure_is_a_tag():
    names = [point.name for point in run_metrics(TARGET)]
    assert names[:2] == ["ece", "brier"]
    assert not {"auc", "log_loss", "brier_low"} & set(names)
    assert run_tags(RESULT)["auc_reason"] == "no case had the event"
    assert "log_loss_reason" in run_tags(RESULT)


def test_a_blocked_run_gives_its_findings_without_their_examples():
    finding = Finding("late", "judge", 1, True, "It is late.", examples=("line 12 (M00180)",))
    tags = run_tags(replace(RESULT, findings=(finding,), targets={}))
    assert tags["verdict"] == "blocked"
    assert "It is late." in tags[DESCRIPTION]
    assert "M00180" not in str(tags)


def test_only_open_alerts_are_tagged():
    cleared = Alert("feature", "court", "2022-01", "", cleared="2022-03")
    assert alert_tags([cleared])["alert"] == "none"
    assert alert_tags([cleared, Alert("stale", None, "2022-04", "")]) == {"alert": "open", "alert_signals": "stale"}
