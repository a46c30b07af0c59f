"""As someone would use them in a suite of their own: through a data source, on a plain frame, after JSON."""

import io
import json

import great_expectations as gx
import pandas as pd
import pytest
from great_expectations.data_context.types.base import ProgressBarsConfig

from tests.support import docket
from timecut import expectations as ours
from timecut.errors import TimecutError
from timecut.expectations.running import run_ours

GOOD = pd.read_csv(io.StringIO(docket(40).to_csv(index=False)))
SETTLED = GOOD.disposition == "Settled"
GOOD = GOOD.assign(noted=GOOD.filed, x=GOOD.true_chance + GOOD.index % 97 / 1e7, kept=True, trained=GOOD.filed < "2019")
GOOD["latest"] = GOOD.x
SCREEN = {"features": ["x", "court"], "opened": "filed", "closed": "closed", "outcomes": ["disposition"]}
SCREEN["cut"] = "2023-06-01"
AGAIN = GOOD.index % 2000
FAULTS = [
    (ours.ExpectIdsToBeUnique(column="matter_id"), {"matter_id": AGAIN}),
    (ours.ExpectCasesToCloseAfterOpening(opened="filed", closed="closed"), {"closed": "2019-01-01"}),
    (ours.ExpectValuesToBeRecordedByOpening(column="x", recorded="noted", opened="filed"), {"noted": GOOD.closed}),
    (ours.ExpectDatesToNotFollowOpening(column="noted", opened="filed"), {"noted": GOOD.closed}),
    (ours.ExpectFilterToNotSelectOnOutcome(kept="kept", reads=["payout"], outcomes=["payout"]), {"kept": SETTLED}),
    (
        ours.ExpectTrainingToEndBeforeCut(trained="trained", opened="filed", known="noted", cut="2019-01-01"),
        {"noted": GOOD.closed},
    ),
    (ours.ExpectFeaturesToNotGiveTheAnswer(**SCREEN), {"x": GOOD.payout}),
    (ours.ExpectFeaturesToNotMakeTheOutcomeCertain(**SCREEN), {"x": GOOD.payout}),
    (ours.ExpectFeaturesToNotBeWrittenAtClosing(**SCREEN), {"x": GOOD.payout}),
    (ours.ExpectFeaturesToNotGrowWithTime(**SCREEN), {"x": GOOD.docket_entries}),
    (
        ours.ExpectPredictionsToNotBeTheOutcome(**SCREEN | {"outcomes": ["kept"]}, stated=["x"]),
        {"x": 1.0 * SETTLED},
    ),
    (
        ours.ExpectCasesToNotRecurAcrossCut(features=["x"], outcomes=[], opened="filed", cut="2021-01-01"),
        {"x": GOOD.x.to_numpy()[AGAIN]},
    ),
    (
        ours.ExpectRestatementsToNotGoWithOutcome(
            column="x", latest="latest", opened="filed", outcomes=["disposition"]
        ),
        {"latest": GOOD.x + SETTLED},
    ),
]


@pytest.fixture(scope="module")
def validate():
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    batches = (
        context.data_sources.add_pandas("files")
        .add_dataframe_asset("cases")
        .add_batch_definition_whole_dataframe("all")
    )

    def run(expectation, frame):
        saved = json.dumps(gx.ExpectationSuite("mine", [expectation.copy()]).to_json_dict())
        result = batches.get_batch({"dataframe": frame}).validate(gx.ExpectationSuite(**json.loads(saved)))
        return json.loads(json.dumps(result.to_json_dict()))["results"][0]

    return run


@pytest.mark.parametrize(("expectation", "fault"), FAULTS, ids=[each.expectation_type for each, _ in FAULTS])
def test_each_passes_good_data_and_fails_its_fault_and_an_empty_frame(validate, expectation, fault):
    good = GOOD.assign(kept=SETTLED) if isinstance(expectation, ours.ExpectPredictionsToNotBeTheOutcome) else GOOD
    assert validate(expectation, good)["success"]
    failed = validate(expectation, good.assign(**fault))
    assert not failed["success"]
    assert failed["result"]["details"]["leaks"][0]["evidence"] in failed["result"]["observed_value"]
    assert not validate(expectation, good[:0])["success"]


def test_an_input_may_not_be_an_outcome_however_it_is_spelt(validate):
    assert validate(ours.ExpectInputsToNotBeOutcomes(inputs=["court"], outcomes=["payout"]), GOOD)["success"]
    assert not validate(ours.ExpectInputsToNotBeOutcomes(inputs=["Pay Out"], outcomes=["payout"]), GOOD)["success"]


def test_a_check_that_crashes_is_our_fault_and_not_a_pass():
    for broken in (
        ours.ExpectIdsToBeUnique(column="gone"),
        ours.ExpectFeaturesToNotGiveTheAnswer(**SCREEN | {"opened": "gone"}),
    ):
        with pytest.raises(TimecutError, match="could not run"):
            run_ours(GOOD, [broken])
