"""The saved view of an experiment's runs. Without one, MLflow's table shows no verdict and no figure."""

import json

_KEY = "review"
_RUN_NAME = "attributes.`Run Name`"
_COLUMNS = {
    "tags.`verdict`": 105,
    "tags.`alert`": 80,
    "metrics.`ece`": 80,
    "metrics.`auc`": 80,
    "metrics.`brier`": 80,
    "metrics.`coverage`": 105,
    "metrics.`scored`": 90,
    "params.`holdout_start`": 130,
    "params.`holdout_end`": 125,
    "attributes.`Models`": 200,
}
"""With their widths."""

_STATE = {
    "selectedColumns": [*_COLUMNS],
    "columnOrder": [_RUN_NAME, "runDateAndNestInfo", *_COLUMNS],
    "columnWidths": {_RUN_NAME: 320, **_COLUMNS},
}
VIEW_TAGS = {
    f"mlflow.sharedViewState.{_KEY}": json.dumps({"name": "Review", "createdAt": 0, "state": json.dumps(_STATE)})
}
"""For a new experiment."""


def runs_page(experiment: str) -> str:
    """The path of an experiment's runs in that view, with the menu for trained models and not for language models."""
    return f"/#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={_KEY}"
