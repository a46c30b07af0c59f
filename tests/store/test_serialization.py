import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import timecut
from tests.support import SETTLES, docket, docket_spec
from timecut.drift.watch import Watch
from timecut.errors import StoredFormatError
from timecut.models.base import Stated
from timecut.models.choice import Softmax
from timecut.models.event import BaseRate
from timecut.records import Result, TargetResult
from timecut.store.documents import dump_document, load_document
from timecut.store.serialization import TYPES_BY_TAG, list_stored_fields, read_model, write_model

SCHEMA_PATH = Path(__file__).with_name("model_schema.json")


def test_tags_and_fields_equal_stored_schema():
    """After format 2 is released, a change here needs a migration."""
    assert {tag: list_stored_fields(record) for tag, record in TYPES_BY_TAG.items()} == json.loads(
        SCHEMA_PATH.read_text()
    )


@given(st.lists(st.floats()), st.floats(allow_nan=False), st.text())
def test_numbers_and_strings_round_trip_exactly(tmp_path_factory, shifts, slope, method):
    directory = tmp_path_factory.mktemp("model")
    write_model(Softmax(method, np.array(shifts), np.float64(slope)), directory)
    loaded = read_model(directory)
    np.testing.assert_array_equal(loaded.shifts, shifts)
    assert (loaded.method, loaded.slope) == (method, slope)


def test_column_named_like_type_tag_stays_data(tmp_path):
    write_model(Stated({"type": "array", "value": "array_0"}), tmp_path)
    assert read_model(tmp_path) == Stated({"type": "array", "value": "array_0"})


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"type": "base_rate", "rate": 0.1, "name": "", "weight": 2}, "unknown field 'weight'"),
        ({"type": "base_rate", "rate": 0.1}, "lacks the field 'name'"),
        ({"type": "os.system"}, "tag 'os.system' is unknown"),
    ],
)
def test_unknown_or_missing_model_field_is_error(tmp_path, document, message):
    write_model(BaseRate(0.1), tmp_path)
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(StoredFormatError, match=message):
        read_model(tmp_path)


@pytest.mark.parametrize("header", [{}, {"format": 2}], ids=["format 1", "format 2"])
def test_unknown_nested_document_field_is_error(header):
    document = json.loads(dump_document(Result("docket", "validate", None, None, targets={"t": TargetResult()})))
    del document["format"]
    document["targets"]["t"]["counts"]["censored"] = 3
    with pytest.raises(StoredFormatError, match=r"targets\.t\.counts\.censored: unknown field"):
        load_document(Result, "result", json.dumps(header | document))


def test_document_of_later_format_is_refused():
    with pytest.raises(StoredFormatError, match=r"has format 3.*Upgrade timecut"):
        load_document(Watch, "monitor state", '{"format": 3}')


def test_built_in_models_predict_without_scikit_learn(project):
    targets = {
        **{model: SETTLES | {"model": model} for model in ("logistic", "boosting", "pooled")},
        "text": SETTLES | {"model": "evidence", "passages": "summary"},
        "hazard": {"kind": "duration", "model": "boosting"},
        "quantiles": {"kind": "amount", "outcome": "payout", "horizon": "12 months", "model": "boosting"},
    }
    cases = docket(50)
    cases = cases.assign(summary=cases.claim.astype(str) + " claim in " + cases.court.astype(str))
    cases.to_parquet("cases.parquet")
    result = timecut.validate(docket_spec(targets=targets), cases)
    script = """
import sys
sys.modules["sklearn"] = sys.modules["skops"] = None
import mlflow, pandas as pd
cases = pd.read_parquet("cases.parquet").query("filed >= '2020-01-01'")
for path in sys.argv[1:]:
    actual = mlflow.pyfunc.load_model(path.replace("predictions.parquet", "model")).predict(cases)
    pd.testing.assert_frame_equal(actual, pd.read_parquet(path)[actual.columns], rtol=1e-12)
"""
    paths = [target.predictions for target in result.targets.values()]
    process = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[-2000:]
    stored_files = {path.name for path in project.glob(".timecut/artifacts/**/frozen/*")}
    assert stored_files == {
        "manifest.json",
        "model.json",
        "arrays.npz",
        "probe_inputs.parquet",
        "probe_predictions.parquet",
    }
