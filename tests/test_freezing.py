from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import SETTLES, docket, docket_spec
from timecut import InputError, load_spec
from timecut.cases import build_cases, cohorts_of
from timecut.docket import FEATURES
from timecut.freezing import freeze
from timecut.metrics import auc, ece
from timecut.metrics.forecast import expit
from timecut.models.recalibration import METHODS, fit_curve
from timecut.models.splits import time_splits

CUT = pd.Timestamp("2021-01-01")
CASES = docket(60)
TARGETS = {
    "chosen": SETTLES,
    "boosting": SETTLES | {"model": "boosting"},
    "duration": {"kind": "duration"},
    "amount": {"kind": "amount", "outcome": "payout", "horizon": "12 months"},
    "choice": {"kind": "choice", "outcome": "disposition", "horizon": "12 months"},
}


@pytest.fixture(scope="module", autouse=True)
def _own_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TIMECUT_HOME", str(tmp_path_factory.mktemp("home")))
        yield


def cohort_of(frame, target=SETTLES, features=FEATURES):
    data = {"as_of": "2023-12-31", "complete": True, "features": list(features)}
    spec = load_spec(docket_spec(cut=CUT, targets={"t": target}, data=data))
    return cohorts_of(build_cases(spec, frame), spec.data.features)["t"]


def predictions(frame, target):
    cohort = cohort_of(frame, target)
    frozen = freeze(cohort)
    assert frozen.stub is None
    said = frozen.model.predict(cohort.cases.inputs).set_axis(cohort.cases.ids)
    return frozen.model.name, said


def rewritten(seed):
    """Other outcomes, closings and cases from the cut on, in another row order. Also the ids left untouched."""
    random, frame = np.random.default_rng(seed), CASES.astype({"court": str, "disposition": object})
    later = (~(frame.closed < CUT)).to_numpy()
    start = frame.filed.clip(lower=CUT)
    closings = (start + pd.to_timedelta(random.integers(0, 400, len(frame)), "D")).where(
        random.random(len(frame)) < 0.7
    )
    frame.loc[later, "closed"] = closings[later]
    frame.loc[later, "disposition"] = random.choice(["Settled", "Dismissed", "Withdrawn"], later.sum())
    frame.loc[later, "payout"] = random.integers(0, 10**7, later.sum())
    touched = (frame.filed >= CUT).to_numpy() & (random.random(len(frame)) < 0.5)
    frame.loc[touched, "court"] = random.choice(["Northern", "A new court"], touched.sum())
    frame.loc[touched, "amount_claimed"] = random.choice([np.nan, -5, 1e12], touched.sum())
    kept = ~(touched & (random.random(len(frame)) < 0.3))
    return frame[kept].sample(frac=1, random_state=seed), frame.matter_id[~touched]


@pytest.mark.parametrize("name", TARGETS)
def test_nothing_from_the_cut_on_changes_the_model(name):
    model, before = predictions(CASES, TARGETS[name])

    @settings(max_examples=4)
    @given(st.integers(0, 2**31))
    def holds(seed):
        frame, untouched = rewritten(seed)
        again, after = predictions(frame, TARGETS[name])
        assert again == model
        pd.testing.assert_frame_equal(after.loc[untouched], before.loc[untouched], rtol=1e-12, atol=0)

    holds()


def test_an_outcome_before_the_cut_does_change_it():
    frame = CASES.assign(disposition=CASES.disposition.mask(CASES.index < 50, "Dismissed"))
    assert not predictions(frame, SETTLES)[1].equals(predictions(CASES, SETTLES)[1])


def test_each_earlier_cut_respects_the_horizon():
    training = cohort_of(CASES).training()
    splits = time_splits(training)
    assert len(splits) == 2
    for split in splits:
        assert training.matures[split.fit].max() < np.datetime64(split.cut) <= training.opened[split.trial].min()


def with_log_odds(log_odds_of, n=12_000, start="2012-01-01"):
    random = np.random.default_rng(0)
    filed = pd.Series(pd.date_range(start, "2023-01-01", n)).dt.normalize()
    frame = pd.DataFrame(
        {"matter_id": range(n), "filed": filed, "closed": filed, "a": random.normal(size=n), "b": random.normal(size=n)}
    )
    settled = random.random(n) < expit(log_odds_of(frame).to_numpy())
    return frame.assign(disposition=np.where(settled, "Settled", "Dismissed"))


def frozen_and_scored(frame, target=SETTLES):
    cohort = cohort_of(frame, target, ("a", "b"))
    frozen = freeze(cohort)
    holdout = cohort.predicted(frozen.model).dropna()
    return frozen, (holdout.outcome, holdout.probability)


@pytest.mark.parametrize(
    ("log_odds", "chosen"),
    [(lambda x: x.a - x.b, "logistic regression"), (lambda x: 2 * x.a * x.b, "gradient boosting")],
)
def test_the_model_that_suits_the_data_is_chosen(log_odds, chosen):
    frozen, forecast = frozen_and_scored(with_log_odds(log_odds))
    assert frozen.model.name.startswith(chosen)
    assert ece(*forecast).value < 0.05
    assert auc(*forecast).value > 0.75


def test_old_cases_are_dropped_when_the_world_changed_long_before_the_cut():
    frame = with_log_odds(lambda x: x.a * np.where(x.filed < "2014-06-01", -1.5, 1.5))
    frozen, forecast = frozen_and_scored(frame)
    assert any("fitted on the" in note for note in frozen.notes)
    assert (
        ece(*forecast).value
        < 0.05
        < ece(*frozen_and_scored(frame, SETTLES | {"train_window": "all", "model": "logistic"})[1]).high
    )


def test_a_given_window_limits_the_fit_but_not_the_count():
    cohort = cohort_of(CASES, SETTLES | {"train_window": "18 months"})
    assert freeze(cohort).training.start >= date(2019, 7, 1)
    assert cohort.trained.sum() == cohort_of(CASES).trained.sum()


@pytest.mark.parametrize("method", METHODS)
def test_recalibration_keeps_the_ranking_and_mends_what_it_can(method):
    random = np.random.default_rng(0)
    true = random.normal(0, 1.2, 20_000)
    outcome = 1.0 * (random.random(len(true)) < expit(true))
    stated = expit(true + 1 if method == "base_rate" else 2 * true)
    mended = fit_curve(method, outcome[:10_000], stated[:10_000])(stated[10_000:])
    assert ece(outcome[10_000:], mended).value < 0.025 < 0.08 < ece(outcome, stated).value
    assert auc(outcome[10_000:], mended).value == auc(outcome[10_000:], stated[10_000:]).value


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "sklearn.svm.LinearSVC"}, "labels, not probabilities"),
        ({"model": "sklearn.nowhere.Model"}, "cannot import"),
        ({"model": "os.system"}, "not a scikit-learn estimator"),
        ({"model": "sklearn.linear_model.LogisticRegression", "params": {"depth": 1}}, "depth"),
    ],
)
def test_an_unusable_import_path_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        freeze(cohort_of(CASES, SETTLES | keys))
