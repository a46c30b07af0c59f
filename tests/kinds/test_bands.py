import numpy as np
import pandas as pd
import pytest

import timecut
from benchmarks.band_intervals import AMOUNT, BANDS, DURATION, scored
from timecut.errors import InputError
from timecut.exhibits import Chart
from timecut.gate import reasons_of, verdict_of
from timecut.kinds import kind_of, kinds_of
from timecut.segments import by_segment
from timecut.spec import Target, load_spec


def cases(kind, band="right", n=4000, **options):
    return scored(np.random.default_rng(0), kind, n, BANDS[band], **options)


def checks(kind, frame):
    return kind.checks(frame, kind.metrics(frame))


def counted(below, above, n):
    """Amounts with exactly these numbers outside the band."""
    return pd.DataFrame({"outcome": np.repeat([0.0, 9, 5], [below, above, n - below - above]), "low": 1.0, "high": 8.0})


@pytest.mark.parametrize("kind", [DURATION, AMOUNT], ids=["duration", "amount"])
@pytest.mark.parametrize("band", BANDS)
def test_the_right_band_passes_and_no_wrong_one_does(kind, band):
    verdict = verdict_of(checks(kind, cases(kind, band, 20_000)))
    beyond_follow_up = band == "open-ended" or (band == "0 to a trillion" and kind is DURATION)
    assert verdict == ("pass" if band == "right" else "insufficient" if beyond_follow_up else "fail")


@pytest.mark.parametrize(
    ("below", "above", "n", "verdict"),
    [
        (100, 150, 1000, "pass"),
        (100, 151, 1000, "fail"),
        (75, 75, 1000, "pass"),
        (75, 74, 1000, "fail"),
        (151, 49, 1000, "fail"),
        (12, 14, 100, "insufficient"),
        (10, 16, 100, "fail"),
        (10, 10, 100, "pass"),
        (10, 10, 99, "insufficient"),
        (10, 40, 60, "fail"),
    ],
)
def test_the_verdict_on_either_side_of_each_threshold(below, above, n, verdict):
    assert verdict_of(checks(AMOUNT, counted(below, above, n))) == verdict


@pytest.mark.parametrize(("open_ended", "verdict"), [(100, "pass"), (101, "insufficient")])
def test_nine_in_ten_edges_must_be_checkable(open_ended, verdict):
    frame = counted(100, 90, 1000)
    frame.loc[1000 - open_ended :, "high"] = np.inf
    assert verdict_of(checks(AMOUNT, frame)) == verdict


def test_a_right_band_cannot_pass_on_a_holdout_too_young_to_check_it():
    found = checks(DURATION, cases(DURATION, followed=800))
    assert verdict_of(found) == "insufficient"
    assert "beyond the follow-up" in reasons_of(found)[0]


def test_a_threshold_is_clear_only_with_its_whole_interval():
    assert {check.standing for check in checks(AMOUNT, counted(1000, 1000, 10_000))} == {"clear"}
    assert [check.standing for check in checks(AMOUNT, counted(10, 10, 100))].count("met") == 3


def test_another_band_is_held_to_its_own_shares():
    kind = kind_of(Target(kind="amount", band=(0.05, 0.75)))
    assert verdict_of(checks(kind, counted(50, 250, 1000))) == "pass"
    assert verdict_of(checks(kind, counted(250, 50, 1000))) == "fail"


def test_closed_cases_alone_hide_overruns_and_the_figures_show_both():
    found = DURATION.metrics(cases(DURATION, n=20_000, followed=2000))
    assert found["above_band"].value == pytest.approx(0.1, abs=0.01)
    assert found["above_band_closed_only"].value < 0.07


def test_zeros_on_the_edge_are_inside_and_the_sentence_says_what_the_gate_reads():
    frame = counted(600, 100, 1000).assign(low=0.0)
    assert "held 90%" in (sentence := AMOUNT.sentence(frame, AMOUNT.metrics(frame)))
    assert sentence.endswith("as the gate does, it is 80%.")


def test_open_ended_bands_are_not_left_out_of_the_interval_score():
    frame = cases(AMOUNT)
    frame.loc[:2, "high"] = np.inf
    assert AMOUNT.metrics(frame)["interval_score"].reason == "it is infinite: 3 bands are open-ended"


@pytest.mark.parametrize("kind", [DURATION, AMOUNT], ids=["duration", "amount"])
def test_the_right_band_beats_a_wrong_one_on_the_same_cases(kind):
    right, wrong = cases(kind), cases(kind, "too narrow (P25 to P75)")
    assert kind.differences(right, wrong)["interval_score"].high < 0
    assert kind.metrics(right, wrong)["interval_score_gain"].low > 0


def test_cases_beyond_the_data_are_ranked_by_their_lower_edge():
    frame = cases(DURATION)
    beyond = frame.assign(middle=frame["middle"].where(frame["middle"] < 400, np.inf))
    assert DURATION.discrimination(beyond).value == pytest.approx(DURATION.discrimination(frame).value, abs=0.002)


def test_cases_beyond_the_data_are_still_told_apart_in_the_charts():
    frame = cases(DURATION).assign(middle=np.inf, high=np.inf)
    assert len(DURATION.exhibits(frame)[-1].rows) == 5


def test_a_segments_flag_gives_the_share_as_it_was_stated():
    kind = kind_of(Target(kind="amount", band=(0.025, 0.975)))
    (segment,) = by_segment(kind, counted(0, 100, 1000).assign(**{"segment.court": "a"}))
    assert segment.flagged == "10% of its cases fell above the band, against 2.5% stated."


def test_a_durations_claims_fall_due_at_its_edges_in_days():
    frame = pd.DataFrame({"outcome": [np.nan, 1], "follow_up": 9.0, "low": [2, 0.5], "high": [3, np.inf]})
    below, above, _ = kind_of(Target(kind="duration", unit="weeks")).claims(frame)
    assert (below.known_after.tolist(), above.known_after.tolist()) == ([14, 4], [21, np.inf])
    assert (above.happened.tolist(), above.weight.tolist()) == ([1, 0], [1, 0])


def test_a_segment_is_flagged_for_a_wrong_band_and_not_for_having_more_zeros():
    frame = cases(AMOUNT, n=9000)
    part = pd.qcut(frame["middle"].rank(method="first"), 3, labels=["most zeros", "fewer", "narrow"])
    frame = frame.assign(**{"segment.part": part}, high=frame["high"] * np.where(part == "narrow", 0.4, 1))
    assert [each.value for each in by_segment(AMOUNT, frame) if each.flagged] == ["narrow"]


@pytest.mark.parametrize(
    ("by", "flagged"),
    # Testing the margins as well raises the bar for each group.
    [(["group"], [0.68, 0.69, 0.95, 1]), (["model", "target_type"], [0.68, 0.95, 1])],
)
def test_the_covid_groups_that_the_pooled_figure_hides_are_flagged(real_data, by, flagged):
    log = pd.read_csv(real_data / "covid_forecasts.csv")
    log["group"] = log["model"] + " " + log["target_type"]
    scores = timecut.score(log, ["p10", "p50", "p90"], "observed", band=True, by=by)
    assert scores.metrics["coverage"].value == 704 / 887
    groups = [each for each in scores.segments if each.column == " / ".join(by)]
    assert sorted(round(each.metrics["coverage"].value, 2) for each in groups if each.flagged) == flagged


def test_each_segment_has_its_own_width_checkable_share_and_other_figures():
    frame = cases(DURATION)
    frame["segment.age"] = np.where(frame["follow_up"] < 500, "young", "old")
    found = {each.value: each.metrics for each in by_segment(DURATION, frame)}
    assert found["old"]["upper_checkable"].value == 1
    assert found["young"]["upper_checkable"].value < 0.1
    assert all(
        found["old"][name].value for name in ("width", "interval_score", "coverage_closed_only", "uno_concordance")
    )


def test_a_log_may_have_open_ended_edges_and_its_crossed_bands_are_set_aside(tmp_path):
    frame = cases(AMOUNT, n=300)
    frame.loc[0, "high"], frame.loc[1, "low"] = np.inf, 1e9
    frame.to_csv(tmp_path / "log.csv", index=False)
    scores = timecut.score(tmp_path / "log.csv", ["low", "high"], "outcome", band=True)
    assert (scores.rejected_rows, scores.metrics["below_band"].n, scores.metrics["above_band"].n) == (1, 299, 298)


def test_the_charts_of_a_right_band_lie_where_they_should():
    shares, curves, quantiles, *_ = DURATION.exhibits(cases(DURATION, n=20_000))
    _, everyone, closed = shares.series
    assert everyone.y == pytest.approx((0.1, 0.5, 0.9), abs=0.01)
    assert closed.y[1] > 0.54
    for line, points in zip(curves.series[::2], curves.series[1::2], strict=True):
        assert np.interp(points.x, line.x, line.y) == pytest.approx(points.y, abs=0.04)
    for series in quantiles.series[1:]:
        assert series.y == pytest.approx(series.x, rel=0.1)


@pytest.mark.parametrize("kind", [DURATION, AMOUNT], ids=["duration", "amount"])
@pytest.mark.parametrize("n", [0, 1, 400])
@pytest.mark.parametrize(
    "edges", [{}, {"high": np.inf}, dict.fromkeys(("low", "middle", "high"), np.inf), {"middle": np.nan}]
)
def test_any_holdout_gives_figures_or_reasons_and_charts_with_finite_points(kind, n, edges):
    frame = cases(kind, n=400)[:n].assign(**edges)
    metrics = kind.metrics(frame, frame)
    assert all(found.value is not None or found.reason for found in metrics.values())
    assert kind.sentence(frame, metrics).endswith(".")
    assert (verdict_of(kind.checks(frame, metrics)) == "pass") == (n == 400 and "high" not in edges)
    assert len(kind.evidence(cases(kind, n=20), frame)) == 20
    for chart in kind.exhibits(frame):
        for series in chart.series if isinstance(chart, Chart) else ():
            assert np.isfinite([value for value in (*series.x, *series.y) if value is not None]).all()


def test_a_new_bands_evidence_is_the_coverage_of_like_ones():
    frame = cases(DURATION)
    frame.loc[frame["middle"] > frame["middle"].quantile(0.8), "high"] = frame["middle"]
    new = pd.DataFrame({"low": [1, 1, np.nan], "middle": [200, 900, np.nan], "high": [999, 999, np.nan]})
    found = DURATION.evidence(new, frame)
    assert found["evidence_observed"][:2].tolist() == pytest.approx([0.8, 0.4], abs=0.06)
    assert found["evidence_cases"][2] == 0


def test_a_users_model_may_name_its_edges_or_give_them_in_order():
    named = pd.DataFrame({"High": [3], "Low": [1], "note": ["x"]})
    assert AMOUNT.adopt(named).to_dict("list") == {"low": [1], "high": [3]}
    assert [*AMOUNT.adopt(pd.DataFrame([[1, 2, 3]]))] == ["low", "middle", "high"]


@pytest.mark.parametrize(
    ("answer", "message"), [([1], "no band"), (["a", "b"], "labels"), ([3, 2, 1], "above its high")]
)
def test_an_answer_that_is_no_band_is_refused(answer, message):
    with pytest.raises(InputError, match=message):
        AMOUNT.adopt(pd.DataFrame([answer]))


PAYOUT = {"kind": "amount", "outcome": "paid", "horizon": "12 months"}


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"kind": "duration", "horizon": "1 year"}, "horizon does not apply"),
        ({"kind": "duration", "outcome": "days"}, "outcome does not apply"),
        ({"kind": "duration", "model": "kaplan-meier"}, "Did you mean 'kaplan_meier'"),
        ({"kind": "duration", "model": "sklearn.linear_model.Ridge"}, "cannot learn from open cases"),
        ({"kind": "duration", "model": "cox", "params": {"a": 1}}, "takes no params"),
        ({"kind": "duration", "stated": "p50"}, "stated must list"),
        ({"kind": "duration", "stated": ["p10", "p10"]}, "different columns"),
        ({**PAYOUT, "event": ["Settled"]}, "event does not apply"),
        ({**PAYOUT, "horizon": None}, "horizon is required"),
        ({**PAYOUT, "outcome": None}, "outcome is required"),
    ],
)
def test_keys_that_do_not_fit_are_refused(target, message):
    spec = load_spec({"name": "a", "data": {"opened": "filed", "closed": "ended"}, "targets": {"t": target}})
    with pytest.raises(InputError, match=f"targets.t: .*{message}"):
        kinds_of(spec)


def test_a_duration_needs_closing_dates():
    with pytest.raises(InputError, match=r"data\.closed"):
        kinds_of(load_spec({"name": "a", "data": {"opened": "filed"}, "targets": {"t": {"kind": "duration"}}}))
