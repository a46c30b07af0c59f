import mlflow
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

import timecut
from tests.support import SETTLES, client, docket, docket_spec
from timecut.docket import FEATURES

CASES = docket()
SETTLED = (CASES.disposition == "Settled") & (CASES.closed <= CASES.filed + pd.DateOffset(months=6))
EARLY = CASES.filed < "2019-07-01"
NUMBERS = ["amount_claimed", "defendants", "has_counsel"]


def pipeline(last=None):
    columns = make_column_transformer(
        (OneHotEncoder(), ["court", "claim"]),
        (FunctionTransformer(np.log1p), ["amount_claimed"]),
        remainder="passthrough",
    )
    return make_pipeline(columns, last or LogisticRegression(max_iter=500))


def saved(folder, model, rows=EARLY, labels=SETTLED, columns=FEATURES[::-1], **metadata):
    model.fit(CASES.loc[rows, [*columns]], labels[rows])
    mlflow.sklearn.save_model(model, folder, serialization_format="cloudpickle", pip_requirements=[], metadata=metadata)
    return {"settles": str(folder)}


def stated_by(result):
    holdout = pd.read_parquet(result.targets["settles"].predictions)
    return CASES.set_index("matter_id").loc[holdout.id], holdout.probability.to_numpy()


@pytest.mark.parametrize(("labels", "column"), [(SETTLED, 1), (SETTLED.map({True: "Settled", False: "Still open"}), 0)])
def test_a_model_by_uri_gives_the_probability_of_the_right_class(project, labels, column):
    model = pipeline()
    result = timecut.validate(
        docket_spec(), CASES, models=saved(project / "m", model, labels=labels, trained_through="2019-12-31")
    )
    cases, stated = stated_by(result)
    assert result.targets["settles"].promoted
    assert stated == pytest.approx(model.predict_proba(cases[[*FEATURES[::-1]]])[:, column])


def test_a_model_by_uri_is_given_its_passages(project):
    cases = CASES.assign(facts=[["counsel"] * count for count in CASES.has_counsel])
    model = make_pipeline(FunctionTransformer(lambda frame: frame.map(len)), LogisticRegression())
    model.fit(cases.loc[EARLY, ["facts"]], SETTLED[EARLY])
    mlflow.sklearn.save_model(model, project / "m", serialization_format="cloudpickle", pip_requirements=[])
    keys = docket_spec(passages="facts", model=str(project / "m"), trained_through="2019-12-31")
    holdout, stated = stated_by(timecut.validate(keys, cases))
    assert np.corrcoef(stated, holdout.has_counsel)[0, 1] == pytest.approx(1)


def test_the_frozen_copy_outlives_its_source_and_the_edited_spec(project):
    model = LGBMClassifier(n_estimators=60, num_leaves=4, verbose=-1)
    timecut.validate(docket_spec(), CASES, models=saved(project / "m", model, trained_through="2019-12-31"))
    (project / "m").rename(project / "gone")
    estimates = timecut.predict(docket_spec(data={"features": ["court"]}), CASES[-50:], unvalidated=True)
    assert estimates.probability.to_numpy() == pytest.approx(model.predict_proba(CASES[-50:][[*FEATURES[::-1]]])[:, 1])


def test_a_model_that_saw_the_day_of_the_cut_is_leakage_whatever_the_spec_says(project):
    models = saved(project / "m", pipeline(), trained_through="2020-01-01")
    result = timecut.validate(docket_spec(trained_through="2019-01-01"), CASES, models=models)
    assert result.exit_code == 3
    assert [finding.check for finding in result.findings if finding.blocking] == ["trained_through"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": pipeline()}, "Give trained_through"),
        ({"model": pipeline(LinearSVC()), "trained_through": "2019-12-31"}, "labels, not probabilities"),
        (
            {"model": pipeline(), "trained_through": "2019-12-31", "labels": SETTLED.map({True: "a", False: "b"})},
            "none is the event",
        ),
        (
            {"model": pipeline(), "trained_through": "2019-12-31", "columns": [*FEATURES, "docket_entries"]},
            "needs docket_entries",
        ),
    ],
)
def test_a_model_that_cannot_be_judged_is_refused(project, options, message):
    with pytest.raises(timecut.InputError, match=message):
        timecut.validate(docket_spec(), CASES, models=saved(project / "m", **options))


def test_a_uri_that_leads_nowhere_is_bad_input(project):
    with pytest.raises(timecut.InputError, match="models:/nowhere/3"):
        timecut.validate(docket_spec(), CASES, models={"settles": "models:/nowhere/3"})


def test_refit_gates_a_clone_that_was_fitted_before_the_cut(project):
    result = timecut.validate(docket_spec(refit=True), CASES, models=saved(project / "m", pipeline(), rows=CASES.index))
    cases, stated = stated_by(result)
    honest = pipeline().fit(CASES.loc[EARLY, [*FEATURES[::-1]]], SETTLED[EARLY])
    assert stated == pytest.approx(honest.predict_proba(cases[[*FEATURES[::-1]]])[:, 1], abs=2e-3)
    assert "recipe was validated" in client(project).get_model_version("docket.settles", "1").description


def test_a_routine_retrain_is_unchanged_and_other_settings_are_not(project):
    def attempt(name, model, rows):
        models = saved(project / name, model, rows, trained_through="2019-12-31")
        return timecut.validate(docket_spec(gate={"min_auc": 0.9}), CASES, models=models).targets["settles"]

    first = attempt("first", pipeline(), EARLY)
    assert first.verdict == "fail"
    assert attempt("retrained", pipeline(), EARLY & (CASES.index > 99)).counts.scored == first.counts.scored
    assert attempt("tuned", pipeline(LogisticRegression(alpha=2, max_iter=500)), EARLY).counts.scored == 0


def test_xgboosts_own_format_hides_its_settings_so_it_is_neither_refitted_nor_taken_for_unchanged(project):
    def attempt(depth, **keys):
        model = XGBClassifier(n_estimators=15, max_depth=depth).fit(CASES.loc[EARLY, NUMBERS], SETTLED[EARLY])
        mlflow.xgboost.save_model(model, project / str(depth), pip_requirements=[])
        spec = docket_spec(model=f"./{depth}", trained_through="2019-12-31", gate={"min_auc": 0.9}, **keys)
        return timecut.validate(spec, CASES).targets["settles"]

    assert attempt(1).verdict == "fail"
    assert attempt(2).counts.scored == 0
    with pytest.raises(timecut.InputError, match="keeps no settings"):
        attempt(3, refit=True)


@pytest.mark.parametrize("refit", [False, True])
def test_numbered_classes_stand_for_the_options_in_order(project, refit):
    options = sorted(CASES.disposition.dropna().unique(), reverse=True)
    known = EARLY & (CASES.closed <= CASES.filed + pd.DateOffset(months=6))
    model, codes = XGBClassifier(n_estimators=15, max_depth=2), CASES.disposition.map(options.index, "ignore")
    target = {"kind": "choice", "outcome": "disposition", "horizon": "6 months", "options": options, "refit": refit}
    models = saved(project / "m", model, known, codes.astype("Int64"), NUMBERS, trained_through="2019-12-31")
    result = timecut.validate(docket_spec(targets={"settles": target}), CASES, models=models)
    holdout = pd.read_parquet(result.targets["settles"].predictions)
    expected = model.predict_proba(CASES.set_index("matter_id").loc[holdout.id, NUMBERS])[:, 0]
    assert holdout[f"probability.{options[0]}"].to_numpy() == pytest.approx(expected, abs=0.05 if refit else 1e-6)


def test_a_pyfunc_with_a_signature_gets_its_own_types(project):
    class Rule(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return (
                0.2
                + 0.1 * model_input["has_counsel"].to_numpy()
                + 0.2 * (model_input["court"] == "Northern").to_numpy()
            )

    signature = mlflow.models.infer_signature(CASES[["has_counsel", "court"]].astype({"court": object}))
    mlflow.pyfunc.save_model(project / "m", python_model=Rule(), signature=signature, pip_requirements=[])
    cases, stated = stated_by(timecut.validate(docket_spec(model="./m", trained_through="2019-12-31"), CASES))
    assert stated == pytest.approx(Rule().predict(None, cases))


def test_an_import_path_is_fitted_at_the_cut_and_stored_without_pickle(project):
    keys = docket_spec(model="lightgbm.LGBMClassifier", params={"n_estimators": 60, "num_leaves": 4, "verbose": -1})
    result = timecut.validate(keys, CASES)
    cases, stated = stated_by(result)
    assert (result.targets["settles"].model, result.exit_code) == ("LGBMClassifier", 0)
    assert timecut.predict(keys, cases.reset_index()).probability.to_numpy() == pytest.approx(stated)
    assert not list(project.rglob("*.pkl"))


def test_a_refitted_clone_keeps_the_events_side_when_that_is_the_outcome_0(project):
    cases = CASES.assign(lasted=(~SETTLED).astype(int))
    keys = docket_spec(outcome="lasted", event=[0], refit=True)
    result = timecut.validate(keys, cases, models=saved(project / "m", pipeline(), CASES.index, cases.lasted))
    assert result.targets["settles"].verdict == "pass"


def test_a_refused_model_stops_only_its_own_target(project):
    keys = docket_spec(targets={"settles": SETTLES, "stated": SETTLES | {"stated": "true_chance"}})
    for flow in (timecut.check, timecut.validate):
        with pytest.raises(timecut.InputError, match=r"targets\.settles\.model") as caught:
            flow(keys, CASES, models={"settles": "models:/nowhere/3"})
    assert caught.value.result.targets["stated"].promoted


def test_a_users_model_gets_labels_as_it_was_trained_on_them(project):
    spellings = {
        "Northern": "Bronx",
        "Western": "bronx",
        "Southern": "None",
        "Eastern": "New York ",
        "Central": "Kings",
    }
    CASES.assign(court=CASES.court.astype(str).map(spellings)).to_csv("docket.csv", index=False)
    as_read = pd.read_csv("docket.csv")[[*FEATURES]]
    model = pipeline().fit(as_read[EARLY], SETTLED[EARLY])
    mlflow.sklearn.save_model(model, project / "m", serialization_format="cloudpickle", pip_requirements=[])
    result = timecut.validate(docket_spec(model="./m", trained_through="2019-12-31", data={"path": "docket.csv"}))
    assert stated_by(result)[1] == pytest.approx(model.predict_proba(as_read[CASES.filed >= "2020-01-01"])[:, 1])
