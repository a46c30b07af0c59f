import numpy as np
import pytest
from scipy.special import ndtr

from benchmarks.intervals import coverage, truth
from timecut.metrics import auc, concordance


@pytest.mark.parametrize("model", ["calibrated", "overconfident"])
def test_each_interval_covers_the_truth_at_least_93_times_in_100(model):
    covered = coverage(model, 500, 1000, truth(model, 1_000_000))
    assert covered[covered < 0.93].to_dict() == {}


def test_a_ranking_of_three_events_is_as_unsure_as_it_should_be():
    random, happened = np.random.default_rng(0), np.arange(100) < 3
    truth, hits = ndtr(1 / np.sqrt(2)), []
    for _ in range(400):
        risk = random.normal(happened)
        found = auc(happened, risk), concordance(np.ones(100), happened, -risk)
        hits.append([each.low <= truth <= each.high for each in found])
    assert np.mean(hits, axis=0).min() >= 0.93
