import pytest

from tests.support import SETTLES, docket_spec
from timecut import load_spec
from timecut.attempts import recipe_of
from timecut.definitions import define_target

DURATION = {"kind": "duration"}


def define(keys, **data):
    spec = load_spec(docket_spec(targets={"target": keys}, data=data))
    return define_target(spec.targets["target"], spec.data)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (SETTLES, SETTLES | {"model": "boosting", "gate": {"max_ece": 0.1}, "where": "defendants > 1"}),
        (SETTLES | {"horizon": "12 months"}, SETTLES | {"horizon": "1 year"}),
        (SETTLES | {"event": ["Settled", "Won"]}, SETTLES | {"event": ["won", "settled"], "outcome": "Disposition"}),
        (SETTLES | {"event": []}, SETTLES | {"event": [1]}),
    ],
    ids=["model", "unit of horizon", "order and letter case", "spelling of a flag"],
)
def test_equivalent_targets_have_equal_definitions(first, second):
    assert define(first) == define(second)


@pytest.mark.parametrize(
    ("keys", "change"),
    [
        (SETTLES, {"horizon": "7 months"}),
        (SETTLES, {"event": ["Dismissed"]}),
        (SETTLES, {"outcome": "result"}),
        (DURATION, {"unit": "months"}),
        (DURATION, {"band": [0.05, 0.95]}),
    ],
)
def test_other_outcome_has_other_definition(keys, change):
    assert define(keys) != define(keys | change)


def test_closing_date_is_part_of_definition():
    assert define(SETTLES) != define(SETTLES, closed=None)


@pytest.mark.parametrize("keys", [{}, {"python": "environment/bin/python"}])
def test_model_fingerprint_equals_that_of_release(keys):
    """The values are from 0.2.0. A stored miss applies to a model only while its fingerprint stays the same."""
    spec = load_spec(docket_spec(model="logistic", **keys))
    assert (recipe_of(spec, "settles"), recipe_of(spec, "settles", "hash")) == ("fd6c5cd9498ae04e", "5103dc1bb781a1f6")
