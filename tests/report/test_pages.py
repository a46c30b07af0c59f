import html
import json
import re
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from timecut import report
from timecut.drift.alert import Alert
from timecut.findings import Finding
from timecut.metrics.estimate import Estimate
from timecut.records import Attempt, Comparison, Result, Signature, Span, TargetResult
from timecut.report.verdicts import opinion

LIMIT = 1_500_000


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]+>", " ", page, flags=re.DOTALL)).split())


def changed(result, **fields):
    return replace(result, targets={"wins": replace(result.targets["wins"], **fields)})


def test_the_page_opens_with_the_verdict_and_its_sentence(passed):
    target, text = passed.targets["wins"], text_of(report.page(passed))
    assert target.verdict == "pass"
    assert text.index("Pass") < text.index(target.sentence) < text.index("The gate") < text.index("Model card")


def test_a_failure_gives_its_reasons_before_any_evidence(cases, judged):
    frame = cases()
    result = judged(frame.assign(chance=frame["chance"] ** 3))
    opening = text_of(report.page(result)).partition("The evidence for")[0]
    assert "Fail" in opening
    assert "Pass" not in opening
    assert result.targets["wins"].reasons[0] in opening


def test_the_counts_add_up_to_the_rows(passed):
    table = re.search(r'<table class="counts">(.*?)</table>', report.page(passed), re.DOTALL)[1]
    *parts, total = (int(count.replace(",", "")) for count in re.findall(r"class=n>([\d,]+)", table))
    assert len(parts) == 4
    assert sum(parts) == total == 6000


def test_the_holdout_dates_stand_beside_every_chart_and_table(passed):
    holdout = passed.targets["wins"].holdout
    figures = re.findall(r"<figure.*?</figure>", report.page(passed), re.DOTALL)
    assert len(figures) >= 9
    assert all(f"{holdout.start} to {holdout.end}" in figure for figure in figures)


def test_an_exhibit_on_other_cases_does_not_claim_the_holdout(passed):
    exhibit = replace(passed.targets["wins"].exhibits[0], title="Tried", basis="Training cases")
    (figure,) = re.findall(r"<h4>Tried.*?</figure>", report.page(changed(passed, exhibits=(exhibit,))), re.DOTALL)
    assert "Training cases" in figure
    assert "opened" not in figure


def test_a_chart_of_some_months_counts_only_their_cases(passed):
    months = passed.targets["wins"].months[-3:]
    chart = report.charts(changed(passed, months=months), "wins")["months_ece"]
    assert chart.basis == f"{sum(each.cases for each in months)} cases opened 2021-04-01 to 2021-06-30"


def test_old_data_is_called_old(passed):
    assert "The data ends" not in report.page(passed)
    assert "The data ends on 2021-12-31, 14 months before" in report.page(replace(passed, day=date(2023, 3, 15)))


def test_a_segment_that_misses_comes_first_and_stands_beside_a_pass(cases, judged):
    frame = cases(20_000, courts=50)
    result = judged(frame.assign(won=frame["won"].where(frame["court"] != "Court 37", 0)))
    opening, _, evidence = text_of(report.page(result)).partition("The evidence for")
    assert result.targets["wins"].verdict == "pass"
    assert "One segment misses, court = Court 37" in opening
    assert re.search(r"Court \d+", evidence.partition("Segments")[2])[0] == "Court 37"


def test_a_holdout_that_passes_although_its_last_months_miss_says_so_first(cases, judged, passed):
    frame = cases(20_000)
    result = judged(frame.assign(won=frame["won"].mask((frame["opened"] >= "2021-05") & (frame.index % 2 == 0), 0)))
    assert result.targets["wins"].verdict == "pass"
    assert "2 months miss, the latest being 2021-06" in text_of(report.page(result)).partition("The evidence for")[0]
    assert not any(month.flagged for month in passed.targets["wins"].months)


def test_a_segments_further_figures_get_a_table_of_their_own(passed):
    wide = [
        replace(each, metrics=each.metrics | {"width": Estimate(7.25, None, None, 9)})
        for each in passed.targets["wins"].segments
    ]
    segments = text_of(report.page(changed(passed, segments=tuple(wide)))).partition("Segments")[2]
    assert (
        segments.index("Brier score")
        < segments.index("More figures")
        < segments.index("Mean width")
        < segments.index("7.25")
    )


def test_without_events_the_figures_say_why_they_are_missing(cases, judged):
    result = judged(cases().assign(won=0))
    text = text_of(report.page(result))
    assert result.targets["wins"].metrics["auc"].reason in text.lower()
    assert not re.search(r"\b(nan|inf)\b|None\.", text)


def test_rare_events_show_the_error_that_ten_bins_hide(cases, judged):
    won = [1] * 4 + [0] * 46 + [1] + [0] * 49
    frame = cases(100).assign(opened=pd.Timestamp("2020-06-01"), chance=np.repeat([0.01, 0.09], 50), won=won)
    assert re.search(r"ECE, equal-mass bins \D+ 0\.070", text_of(report.page(judged(frame))))


def test_no_case_reaches_the_page_or_the_files(cases, judged, tmp_path):
    frame = cases()
    frame.loc[frame.index[frame["opened"] == "2020-03-04"][0], "court"] = "Smith v. Jones"
    finding = Finding("late", "judge", 1, False, "One value is late.", examples=("line 12 (CASE-10): Judge Dredd",))
    result = replace(judged(frame), findings=(finding,))
    assert any(each.value == "Smith v. Jones" for each in result.targets["wins"].segments)
    report.write_review(result, tmp_path)
    written = report.notebook(result) + "".join(file.read_text("utf-8") for file in tmp_path.rglob("*.*"))
    assert finding.message in written
    assert not re.search("CASE-|Dredd|Smith", written)


def test_the_size_does_not_grow_with_the_cases(cases, judged):
    few = cases(100).assign(opened=pd.Timestamp("2020-06-01"))
    many = pd.concat([few] * 1000, ignore_index=True).assign(id=range(100_000))
    assert len(report.page(judged(many))) == pytest.approx(len(report.page(judged(few))), rel=0.05)


def swollen(passed):
    """One target with 1,000 segment values of long names, 1,200 months and 300 earlier attempts."""
    part = passed.targets["wins"].segments[0]
    attempt = Attempt("1", date(2021, 1, 1), "model", "recipe", "fail", True, Span())
    return changed(
        passed,
        segments=tuple(replace(part, value=f"{at} {'é<' * 2000}", flagged="It misses.") for at in range(1000)),
        months=tuple(
            replace(part, value=str(np.datetime64("1920-01") + np.timedelta64(at, "M"))) for at in range(1200)
        ),
        attempts=(attempt,) * 300,
        reasons=("<" * 5000,) * 500,
        verdict="fail",
    )


def test_many_segments_and_months_are_cut_short_and_counted(passed):
    page = report.page(swollen(passed))
    assert len(page.encode()) < LIMIT / 4
    for said in ("940 more rows", "1,140 more rows", "latest 120 months", "and 288 more"):
        assert said in page


@pytest.mark.parametrize("count", [50, 200])
def test_many_targets_fit_and_each_keeps_its_verdict(passed, count):
    targets = {f"target {at}": passed.targets["wins"] for at in range(count - 1)} | swollen(passed).targets
    findings = (Finding("late", "judge", 1, False, "<" * 9000),) * 2000
    page = report.page(replace(passed, targets=targets, findings=findings, unverified=("&" * 9000,) * 2000))
    assert len(page.encode()) < LIMIT
    assert page.count('<article class="verdict"') == count
    assert f'id="target-{count}"' in page, "the one that failed is the last to lose its evidence"
    assert f"evidence for {count - page.count('The evidence for')} targets is left out" in page


def test_verdicts_alone_cannot_pass_the_limit(passed):
    target = replace(swollen(passed).targets["wins"], sentence="<" * 9000, question="<" * 9000)
    page = report.page(replace(passed, targets={str(at): target for at in range(200)}))
    assert len(page.encode()) < LIMIT
    assert page.count('href="#verdict-') == 200


def test_fifty_ordinary_targets_keep_all_their_evidence(passed):
    page = report.page(replace(passed, targets={f"target {at}": passed.targets["wins"] for at in range(50)}))
    assert page.count("The evidence for") == 50


def test_a_blocked_run_shows_its_findings_and_no_figure(tmp_path):
    findings = (Finding("shift", "size", 0, False, "It shifted."), Finding("late", "judge", 12, True, "It is late."))
    report.write_review(Result("claims", "validate", None, None, findings=findings), tmp_path)
    (file,) = tmp_path.iterdir()
    text = text_of(file.read_text("utf-8"))
    assert text.index("Blocked by 1 finding") < text.index("It is late.") < text.index("It shifted.")
    assert "Sign-off" not in text


def test_a_target_that_could_not_be_run_is_no_pass_and_quotes_no_error(passed):
    broken = TargetResult("insufficient", ("line 7: 'Smith' is not a number",), sentence="It could not be run.")
    text = text_of(report.page(replace(passed, targets={"broken": broken, **passed.targets})))
    assert "1 of 2 targets passed" in text
    assert "broken Not run" in text
    assert "Smith" not in text
    assert text.count("Model card") == 1


def test_monitoring_is_in_good_standing_only_for_a_validated_version_with_outcomes_and_no_alert(passed):
    def tone(**fields):
        result = replace(changed(passed, **fields), command="monitor")
        return opinion(result, result.targets["wins"]).tone

    alert = Alert("calibration", None, "2022-07", "Fewer cases settle.")
    assert tone() == tone(alerts=(replace(alert, cleared="2022-09"),)) == "good"
    assert tone(alerts=(alert,)) == "bad"
    assert tone(status="failed") == tone(months=()) == "unsure"


@pytest.mark.parametrize("status", ["drifting", "retired"])
def test_a_pass_that_no_longer_stands_says_so_first(passed, status):
    assert f"**Pass, now {status}.**" in report.card(changed(passed, status=status))


def test_a_worse_challenger_is_said_so_beside_its_verdict(passed):
    worse = Comparison("2", Span(), {"brier": Estimate(0.02, 0.01, 0.03, 77)}, True, "Worse than the champion.")
    opening, _, evidence = text_of(report.page(changed(passed, comparison=worse))).partition("The evidence for")
    assert worse.sentence in opening
    assert "0.020 0.010 to 0.030" in evidence


def test_a_filter_a_cleared_leak_and_a_loss_to_the_baseline_stand_beside_a_pass(passed):
    metrics = passed.targets["wins"].metrics | {"brier_skill": Estimate(-0.2, -0.3, -0.1, 900)}
    cleared = Finding("strong", "size", 0, False, "Strong.", cleared="known at intake")
    qualified = replace(changed(passed, where=("size > 5",), metrics=metrics), findings=(cleared,))
    plain, opening = (text_of(report.page(each)).partition("The evidence for")[0] for each in (passed, qualified))
    for said in ("Only for cases where size > 5", "looked like a leak in size", "worse than a baseline"):
        assert said in opening
        assert said not in plain


def test_a_loosened_gate_stands_beside_the_verdict_and_among_the_overrides(passed):
    result = changed(passed, loosened=("min_auc = 0.5",))
    assert "loosens the gate: min_auc = 0.5" in text_of(report.page(result)).partition("The evidence for")[0]
    assert "**Overrides:** The spec loosens the gate" in report.card(result)


def test_a_recalibration_that_must_wait_claims_no_scored_cases_and_no_card(passed):
    text = text_of(report.page(replace(changed(passed, metrics={}, verdict="insufficient"), command="recalibrate")))
    assert "Insufficient" in text
    assert not re.search("The figures rest on|Model card", text)


def test_the_card_says_the_same_in_the_page_in_markdown_and_in_json(passed, tmp_path):
    attempt = Attempt("2", date(2021, 1, 1), "old model", "recipe", "fail", True, Span())
    signature = Signature("A. Reviewer", date(2022, 1, 6), "For pricing only")
    result = changed(passed, model_version="3", attempts=(attempt,), reuse_holdout="a typo", signatures=(signature,))
    cleared = Finding("strong", "size", 0, False, "Strong.", cleared="known at intake")
    other = Finding("strong", "age", 0, False, "Strong.", target="another", cleared="not ours")
    report.write_review(replace(result, findings=(cleared, other), unverified=("size has no date",)), tmp_path)
    for text in (text_of((tmp_path / "report.html").read_text("utf-8")), (tmp_path / "card.md").read_text("utf-8")):
        for said in (
            "claims.wins, version 3",
            "6 months",
            "the base rate",
            "ffffffffffffffff",
            "timecut 1.2.3",
            "Version 2 (old model), 2021-01-01: fail",
            "size: known at intake",
            "size has no date",
            "A. Reviewer, 2022-01-06: For pricing only",
            "timecut validate claims.toml --cut 2020-01-01 --as-of 2021-12-31 --reuse-holdout 'a typo' --no-promote",
        ):
            assert said.lower() in text.lower()
    card = json.loads((tmp_path / "card.json").read_text("utf-8"))
    assert card["metrics"]["auc"]["value"] == passed.targets["wins"].metrics["auc"].value
    assert (card["version"], card["cleared"]) == ("3", {"size": "known at intake"})


def test_a_long_card_fits_a_description_with_all_its_headings(passed):
    card = report.card(swollen(passed))
    assert len(card) <= 5000
    assert "To reproduce" in card


def test_a_table_file_has_every_row_as_numbers_and_no_formula(cases, judged, tmp_path):
    frame = cases(20_000, courts=80)
    report.write_review(judged(frame.assign(court="=" + frame["court"])), tmp_path)
    table = pd.read_csv(tmp_path / "tables" / "segments.csv")
    assert len(table) == 80
    assert table["court"].str.startswith("'=Court").all()
    assert (table["Brier score, low"] < table["Brier score"]).all()
    assert (tmp_path / "reliability.svg").exists()
