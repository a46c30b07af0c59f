"""What one would write without timecut, at the libraries' default settings: PYTHON peer_scripts.py WHICH FILE

The file has `month` (the holdout is from 0 on), `id`, `p`, `y` and the features.
"""

import re
import sys

import mlflow
import pandas as pd


def evaluate(file):
    """MLflow's own figures for stated predictions. It takes labels alone, so it gives no ECE, Brier or AUC."""
    cases = pd.read_parquet(file)
    holdout = cases[cases["month"] >= 0].assign(label=lambda rows: (rows["p"] >= 0.5).astype(float))
    with mlflow.start_run():
        mlflow.models.evaluate(data=holdout, targets="y", predictions="label", model_type="classifier")


def evaluate_scores(file):
    """The same with the probabilities, through a classifier that hands them on, which is how it gives an AUC."""
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    cases = pd.read_parquet(file).drop(columns="opened")
    model = make_pipeline(make_column_transformer(("passthrough", ["p"])), LogisticRegression())
    model.fit(cases[:1000].drop(columns="y"), cases["y"][:1000])
    with mlflow.start_run():
        logged = mlflow.sklearn.log_model(model, name="model", pip_requirements=[])
        options = {"log_model_explainability": False}
        mlflow.models.evaluate(
            logged.model_uri, cases[cases["month"] >= 0], targets="y", model_type="classifier", evaluator_config=options
        )


def plain(file):
    """A flow that reads, runs a small suite, fits gradient boosting, logs and registers."""
    import great_expectations as gx
    from prefect import flow, task
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import brier_score_loss, roc_auc_score

    @task
    def check(cases, features):
        asset = gx.get_context().data_sources.add_pandas("cases").add_dataframe_asset("cases")
        batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": cases})
        rules = [gx.expectations.ExpectColumnValuesToNotBeNull(column=name, mostly=0.5) for name in features]
        return batch.validate(
            gx.ExpectationSuite("suite", [gx.expectations.ExpectColumnValuesToBeUnique(column="id"), *rules])
        )

    @task
    def fit(cases, features):
        return HistGradientBoostingClassifier(random_state=0).fit(cases[features], cases["y"])

    @flow
    def run():
        cases = pd.read_parquet(file)
        features = [name for name in cases if re.fullmatch(r"[xc]\d+", name)]
        check(cases, features)
        model, holdout = fit(cases[cases["month"] < 0], features), cases[cases["month"] >= 0]
        stated = model.predict_proba(holdout[features])[:, 1]
        with mlflow.start_run():
            mlflow.sklearn.log_model(
                model, name="model", registered_model_name="plain", serialization_format="cloudpickle"
            )
            mlflow.log_metrics(
                {"auc": roc_auc_score(holdout["y"], stated), "brier": brier_score_loss(holdout["y"], stated)}
            )

    run()


if __name__ == "__main__":
    {"evaluate": evaluate, "evaluate_scores": evaluate_scores, "plain": plain}[sys.argv[1]](sys.argv[2])
