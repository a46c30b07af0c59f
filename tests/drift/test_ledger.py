import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.worlds import World, first_day
from timecut.cases import build_cases, cohorts_of
from timecut.drift.ledger import first_predictions, not_entered
from timecut.models.base import Stated
from timecut.spec import load_spec

SPEC = load_spec(World(features=()).spec(0))
DAY = pd.Timestamp(first_day(0))


def cohort_of(stated):
    frame = pd.DataFrame({"id": list(stated), "p": list(stated.values()), "opened": str(first_day(0)), "y": 1})
    return cohorts_of(build_cases(SPEC, frame), ())["target"]


def run(stated, ledger):
    predictions, page = first_predictions(cohort_of(stated), Stated({"probability": "p"}), ledger)
    return dict(zip(stated, predictions["probability"], strict=True)), [*ledger, page.assign(opened=DAY)]


@given(st.lists(st.dictionaries(st.sampled_from(["1", "2", "3", "A4"]), st.floats(0, 1), min_size=1), max_size=4))
def test_each_case_keeps_its_first_prediction_whatever_later_files_say_or_lack(files):
    firsts, ledger = {}, []
    for stated in files:
        firsts = stated | firsts
        kept, ledger = run(stated, ledger)
        assert kept == {key: firsts[key] for key in stated}
    assert sum(map(len, ledger)) == len(firsts)


def test_an_empty_stated_value_is_no_first_prediction():
    _, ledger = run({1: 0.2, 2: np.nan}, [])
    assert run({1: 0.9, 2: 0.7}, ledger)[0] == {1: 0.2, 2: 0.7}


def test_only_new_cases_are_entered_by_predict():
    _, ledger = run({1: 0.2}, [])
    page = pd.DataFrame({"id": [1, 2], "probability": [0.9, 0.7]})
    assert not_entered(cohort_of({1: 0.2}).kind, page, ledger)["id"].tolist() == [2]
