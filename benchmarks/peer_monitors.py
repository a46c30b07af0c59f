"""NannyML and Evidently at their defaults, on simulated years. It runs in the peer's own environment:

    PYTHON benchmarks/peer_monitors.py nannyml|evidently METRIC,... FILE...

Each file has `month` (-12 to -1 is the reference, 0 on is watched), `opened`, `p`, `y` and the features. For each, it
prints a line of JSON: the months with an alert on some feature, and the months with an alert on performance.
"""

import json
import os
import re
import sys
import warnings

import pandas as pd

os.environ |= {"NML_DISABLE_USAGE_LOGGING": "1", "DO_NOT_TRACK": "1", "EVIDENTLY_DISABLE_TELEMETRY": "1"}


def nannyml(reference, watched, features, *, metrics):
    import nannyml as nml

    chunks = {"timestamp_column_name": "opened", "chunk_period": "M"}
    calculators = {
        "feature": nml.UnivariateDriftCalculator(column_names=features, **chunks),
        "performance": nml.PerformanceCalculator(
            metrics, y_true="y", y_pred="label", y_pred_proba="p", problem_type="classification_binary", **chunks
        ),
    }
    found = {}
    for name, calculator in calculators.items():
        table = calculator.fit(reference).calculate(watched).filter(period="analysis").to_df()
        alerts = table[[column for column in table if column[-1] == "alert"]].any(axis=1)
        found[name] = [month for month, alert in enumerate(alerts) if alert]
    return found


def evidently(reference, watched, features, *, metrics):
    from evidently import BinaryClassification, DataDefinition, Dataset, Report
    from evidently.metrics import Accuracy, F1Score, Precision, Recall, RocAuc, ValueDrift

    numbers = [name for name in features if reference[name].dtype.kind == "f"]
    definition = DataDefinition(
        numerical_columns=numbers,
        categorical_columns=[name for name in features if name not in numbers],
        classification=[BinaryClassification(target="y", prediction_probas="p")],
    )
    makers = {"roc_auc": RocAuc, "f1": F1Score, "precision": Precision, "recall": Recall, "accuracy": Accuracy}
    before = Dataset.from_pandas(reference, data_definition=definition)
    found = {"feature": [], "performance": []}
    for month, cases in watched.groupby("month"):
        now = Dataset.from_pandas(cases, data_definition=definition)
        for name, parts in (
            ("feature", [ValueDrift(column=name) for name in features]),
            ("performance", [makers[metric]() for metric in metrics]),
        ):
            tests = Report(parts, include_tests=True).run(now, before).dict()["tests"]
            if any(test["status"] == "FAIL" for test in tests):
                found[name].append(int(month))
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peer, metrics, *files = sys.argv[1:]
    for file in files:
        cases = pd.read_parquet(file)
        cases["label"], cases["y"] = (cases["p"] >= 0.5).astype(int), cases["y"].astype(int)
        periods = cases[cases["month"].between(-12, -1)], cases[cases["month"] >= 0]
        names = [name for name in cases if re.fullmatch(r"[xc]\d+", name)]
        run = {"nannyml": nannyml, "evidently": evidently}[peer]
        print(
            json.dumps(run(*(part.reset_index(drop=True) for part in periods), names, metrics=metrics.split(","))),
            flush=True,
        )
