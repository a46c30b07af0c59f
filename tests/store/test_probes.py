import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import timecut
from tests.support import SETTLES, docket, docket_spec
from timecut.decisions.cascade import Second
from timecut.decisions.routes import Routed
from timecut.decisions.rule import Rule
from timecut.docket import FEATURES
from timecut.errors import InputError, ModelUnavailableError
from timecut.models.event import BaseRate
from timecut.store.probes import ROW_COUNT, create_external_probe, create_probe, read_probe, write_probe

CASES = docket(100)


@dataclass
class FunctionModel:
    function: object
    name: str = "function"

    def predict(self, inputs):
        return pd.DataFrame({"probability": self.function(inputs)})


def raise_input_error(inputs):
    raise InputError("The features are inconsistent.")


def test_probe_rows_are_no_real_cases():
    sample = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 4)), columns=[*"abcd"])
    inputs = create_probe(BaseRate(0.5), sample).inputs
    assert (len(inputs), len(inputs.merge(sample))) == (ROW_COUNT, 0)


def test_probe_keeps_every_input_type_through_storage(tmp_path):
    sample = CASES[["court", "filed", "payout"]].assign(
        texts=[["breach of contract", "late delivery"]] * len(CASES), scores=[[0.2, 0.9]] * len(CASES), empty=np.nan
    )
    probe = create_probe(BaseRate(0.5), sample)
    write_probe(probe, tmp_path)
    inputs = read_probe(tmp_path).inputs
    pd.testing.assert_frame_equal(inputs, probe.inputs)
    assert [dtype.kind for dtype in inputs.dtypes] == [*"OMfOOf"]
    assert (inputs.payout.hasnans, inputs.court.hasnans) == (True, False)
    assert [{type(item) for items in inputs[name] for item in items} for name in ("texts", "scores")] == [
        {str},
        {float},
    ]


@pytest.mark.parametrize(("factor", "is_mismatch"), [(1 + 1e-12, False), (1 + 1e-8, True)])
def test_probe_tolerates_only_rounding(factor, is_mismatch):
    probe = create_probe(BaseRate(0.5), CASES[[*FEATURES]])
    assert (probe.describe_mismatch(BaseRate(0.5 * factor), 1e-9) is not None) == is_mismatch


def test_probe_does_not_call_cascade_function():
    rule = Rule(np.array([0.9, 0.9]))
    model = Routed(BaseRate(0.5), rule, 0.6, Second(("court",), "absent_module:predict"), rule)
    assert create_probe(model, CASES[["court"]]).describe_mismatch(model, 1e-9) is None


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda inputs, generator=np.random.default_rng(0): generator.random(len(inputs)), "on each call"),  # noqa: B008
        (raise_input_error, "rejects synthetic inputs"),
    ],
)
def test_unverifiable_external_model_gets_reason_and_no_probe(function, reason):
    probe, actual_reason = create_external_probe(FunctionModel(function), CASES[[*FEATURES]])
    assert (probe, reason in actual_reason) == (None, True)


def change_coefficient(data_directory):
    document = json.loads((data_directory / "model.json").read_text())
    with np.load(data_directory / "arrays.npz") as stored_arrays:
        arrays = dict(stored_arrays)
    arrays[document["classifier"]["estimator"]["coefficients"]["value"]][0, 0] += 1e-6
    np.savez(data_directory / "arrays.npz", **arrays)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (change_coefficient, "does not reproduce the predictions stored with it"),
        (lambda directory: (directory / "arrays.npz").write_bytes(b"PK\x03\x04"), "files cannot be read"),
        (lambda directory: (directory / "probe_predictions.parquet").unlink(), "files cannot be read"),
    ],
    ids=["changed coefficient", "truncated arrays", "deleted probe"],
)
def test_corrupted_model_is_refused_and_other_target_predicts(project, corrupt, message):
    spec = docket_spec(targets={name: SETTLES | {"model": "logistic"} for name in ("corrupted", "intact")})
    target = timecut.validate(spec, CASES).targets["corrupted"]
    corrupt(Path(target.predictions).with_name("model") / "data" / "frozen")
    assert message in timecut.status(spec).targets["corrupted"].model_error
    with pytest.raises(ModelUnavailableError, match=message) as caught:
        timecut.predict(spec, CASES, unvalidated=True)
    assert set(caught.value.result.target) == {"intact"}
