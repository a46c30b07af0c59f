import pandas as pd
import pytest

import timecut
from tests.cases.checking import blocking, counts
from tests.support import docket, docket_spec
from timecut.errors import InputError
from timecut.store.seen import last_seen
from timecut.store.tracking import Tracking

DOCKET = docket(40)
SPEC = docket_spec(stated="true_chance")


def test_a_run_is_compared_with_the_last_that_was_not_blocked(project):
    def seen():
        return last_seen(Tracking(project / ".timecut"), "docket")

    leaky = DOCKET.assign(defendants=DOCKET.defendants + 20 * (DOCKET.disposition == "Settled"))
    assert timecut.validate(SPEC, leaky).exit_code == 3
    assert seen() is None
    assert not counts(timecut.validate(SPEC, DOCKET)).keys() & {("restated", "defendants"), ("recoded", "defendants")}
    assert blocking(timecut.check(SPEC, leaky)) == {"defendants": "restated"}
    timecut.validate(SPEC, DOCKET[DOCKET.closed < "2023"])
    assert seen()["input.defendants"].tolist() == DOCKET.defendants.tolist()


def test_a_repeated_id_is_a_refusal(project):
    with pytest.raises(InputError, match=f"the id 5 is on rows 5, {len(DOCKET) + 1}") as refusal:
        timecut.validate(SPEC, pd.concat([DOCKET, DOCKET[4:5]]))
    assert refusal.value.exit_code == 2
