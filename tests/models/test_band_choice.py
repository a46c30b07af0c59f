from contextlib import suppress
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeRegressor

from benchmarks import dockets
from benchmarks.band_models import against_truth, default_band
from timecut.errors import CannotFit, InputError
from timecut.kinds.amount import Amount
from timecut.kinds.duration import Duration
from timecut.models.band_choice import sample_before, sample_of
from timecut.models.splits import Split
from timecut.periods import Period
from timecut.spec import Target
from timecut.store.serialization import read_model, write_model

MODELS = [*(("duration", name) for name in Duration.built_in), *(("amount", name) for name in Amount.built_in)]


def kind_for(kind, **keys):
    return {"duration": Duration, "amount": Amount}[kind](Target(kind=kind, **keys))


def training_for(kind, n, seed=0):
    rng = np.random.default_rng(seed)
    if kind == "amount":
        past = dockets.payouts(rng, n)
        return dockets.amount_training(past.inputs, past.outcome)
    past = dockets.accelerated(rng, n)
    return dockets.duration_training(past, dockets.ages(rng, past.outcome, 0.3))


@pytest.mark.parametrize(
    ("make", "chosen"), [(dockets.proportional, "Cox"), (dockets.accelerated, "probit"), (dockets.crossing, "boosted")]
)
def test_with_60_percent_open_the_default_band_covers_the_truth_and_scores_near_the_true_model(make, chosen):
    found = default_band(make, 0.6, 20_000, seed=0)
    assert found.coverage == pytest.approx(0.8, abs=0.02)
    assert found.excess_score < 0.05
    assert chosen in found.model


def test_the_default_band_for_payouts_copes_with_zeros_and_a_long_tail():
    found = default_band(dockets.payouts, None, 20_000, seed=0)
    assert found.above == pytest.approx(0.1, abs=0.01)
    assert found.excess_score < 0.03


@pytest.mark.parametrize("name", Duration.built_in)
def test_an_edge_beyond_the_follow_up_is_open_ended(name):
    rng = np.random.default_rng(0)
    past = dockets.proportional(rng, 1500)
    training = dockets.duration_training(past, np.linspace(300, 0, 1500).round())
    fitted = kind_for("duration", model=name).fit(training)
    said = fitted.model.predict(past.inputs)
    assert np.isinf(said["high"]).all()
    assert said["more_than"].between(270, 300).all()
    assert 100 < said["low"].median() < 190
    assert any("upper edge is open-ended" in note for note in fitted.notes)


@pytest.mark.parametrize(("kind", "name"), MODELS)
def test_a_model_is_the_same_each_time_and_after_storing(kind, name, tmp_path):
    training = training_for(kind, 400)
    first, second = (kind_for(kind, model=name).fit(training).model for _ in range(2))
    write_model(second, tmp_path)
    loaded = read_model(tmp_path)
    pd.testing.assert_frame_equal(first.predict(training.inputs), loaded.predict(training.inputs))
    assert first.predict(training.inputs[:0]).shape == (0, 4)


@pytest.mark.parametrize(("kind", "name"), MODELS)
@settings(max_examples=12)
@given(
    n=st.sampled_from([1, 9, 30, 230]),
    values=st.lists(st.sampled_from([0.0, 0, 1, 2, 30, 400, 9000]), min_size=1, max_size=5),
    band=st.sampled_from([(0.1, 0.9), (0.45, 0.55), (0.001, 0.999), (0.6, 0.95)]),
    telling=st.booleans(),
    shift=st.sampled_from([0, 2]),
)
def test_on_awkward_cases_edges_never_cross_and_are_never_missing(kind, name, n, values, band, telling, shift):
    rng = np.random.default_rng(n)
    outcome = rng.choice(values, n)
    inputs = pd.DataFrame(
        {
            "size": outcome if telling else np.where(rng.uniform(size=n) < 0.3, np.nan, 1),
            "court": pd.Categorical([f"c{value}" for value in outcome] if telling else rng.choice(["a", "b", None], n)),
            "empty": np.nan,
        }
    )
    if kind == "amount":
        training = dockets.amount_training(inputs, outcome - shift)
    else:
        training = dockets.duration_training(dockets.Docket(inputs, None, outcome), np.linspace(900, 0, n).round())
    with suppress(CannotFit):
        model = kind_for(kind, model=name, band=band).fit(training).model
        said = model.predict(pd.concat([inputs, pd.DataFrame({"size": [1e300, -1e300], "court": "new"})]))
        assert ((said["low"] <= said["middle"]) & (said["middle"] <= said["high"])).all()
        assert np.isfinite(said["more_than"]).equals(np.isinf(said["high"]))


def test_zeros_between_losses_and_gains_keep_their_place():
    rng = np.random.default_rng(0)
    risky = np.arange(3000.0) % 2
    outcome = np.where(rng.uniform(size=3000) < np.where(risky, 0.2, 0.9), 0, rng.normal(0, 100, 3000))
    training = dockets.amount_training(pd.DataFrame({"risky": risky}), outcome)
    said = kind_for("amount", model="boosting").fit(training).model.predict(pd.DataFrame({"risky": [0.0, 1.0]}))
    assert said.loc[0, ["low", "middle", "high"]].tolist() == [0, 0, 0]
    assert said.loc[1, ["low", "middle", "high"]].tolist() == pytest.approx([-115, 0, 115], abs=15)


def test_a_group_too_thin_for_a_curve_takes_its_parents():
    inputs = pd.DataFrame({"court": ["a"] * 203 + ["b"] * 200, "judge": ["x"] * 200 + ["y"] * 3 + ["z"] * 200})
    outcome = np.r_[np.arange(200.0), 5, 5, 5, 1000 + np.arange(200)]
    order = np.random.default_rng(0).permutation(403)
    training = dockets.amount_training(inputs.iloc[order].astype("category"), outcome[order])
    model = kind_for("amount", model="quantiles", groups=["court", "judge"]).fit(training).model
    said = model.predict(pd.DataFrame({"court": ["a", "a", "a", "b", "new"], "judge": ["x", "y", "new", "z", "z"]}))
    assert said["middle"].tolist() == [99, 98, 98, 1099, 198]


def test_at_an_earlier_cut_a_case_that_closed_later_is_open_again():
    past = dockets.Docket(pd.DataFrame(index=range(3)), None, np.array([28.0, 29, 900]))
    training = replace(dockets.duration_training(past, np.full(3, 364), "weeks"), lag=Period(days=2))
    then = sample_before(training, sample_of(training), Split(date(2019, 2, 1), np.arange(3), np.arange(0)), "weeks")
    np.testing.assert_equal([then.outcome, then.follow_up], [[4, np.nan, np.nan], [4, 4, 4]])


def test_old_cases_are_dropped_when_they_mislead_unless_the_window_is_all():
    training = training_for("amount", 8000)
    risen = replace(training, outcomes=training.outcomes.mul(np.where(np.arange(8000) < 1500, 30, 1), axis=0))
    chosen, everything = (
        kind_for("amount", model="overall", train_window=window).fit(risen) for window in (None, "all")
    )
    right = np.quantile(training.y, 0.9)
    assert chosen.model.predict(training.inputs[:1])["high"][0] == pytest.approx(right, rel=0.15)
    assert everything.model.predict(training.inputs[:1])["high"][0] > 1.5 * right
    assert any("months before the cut" in note for note in chosen.notes)


def test_the_card_lists_the_models_tried_and_states_the_assumption():
    fitted = kind_for("duration").fit(training_for("duration", 1000))
    rows = fitted.exhibits[0].rows
    assert [row[0] for row in rows] == [*Duration.built_in]
    assert [row[2] for row in sorted(rows, key=lambda row: row[1].value)] == ["yes", "", "", "", ""]
    assert any("exchangeable" in note for note in fitted.notes)


@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(),
        DecisionTreeRegressor(random_state=0),
        HistGradientBoostingRegressor(loss="quantile", max_iter=15),
    ],
)
def test_any_regressor_gets_a_band_that_holds(estimator):
    rng = np.random.default_rng(0)
    past, new = dockets.accelerated(rng, 3000), dockets.accelerated(rng, 5000)
    training = dockets.amount_training(past.inputs, past.outcome)
    found = against_truth(kind_for("amount").fit_estimator(estimator, training).model, new)
    assert (found.coverage, found.above) == pytest.approx((0.8, 0.1), abs=0.03)


def test_a_classifier_is_no_model_for_an_amount():
    with pytest.raises(InputError, match="not a regressor"):
        kind_for("amount").fit_estimator(LogisticRegression(), training_for("amount", 50))
