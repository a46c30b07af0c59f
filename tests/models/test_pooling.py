import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import ndtr

from benchmarks import dockets
from benchmarks.band_models import pooling
from timecut.errors import CannotFit
from timecut.models.groups import default_groups
from timecut.models.matrices import RIDGE
from timecut.models.nested import fit_nested
from timecut.models.pooling import fit_pooled_bands, fit_pooled_event
from timecut.models.quantiles import Sample


@pytest.mark.parametrize("kind", ["event", "duration", "amount"])
def test_with_200_courts_of_5_to_500_cases_pooling_beats_none_and_full(kind):
    none, partial, full = pooling(kind, seed=0)
    assert partial < 0.8 * min(none, full)


def bench(judge_spread, seed=0):
    """40 courts of 8 judges with 40 cases each, but for judge j0 of each court, who has 3."""
    rng = np.random.default_rng(seed)
    judge = rng.permutation(np.repeat(np.arange(320), np.where(np.arange(320) % 8, 40, 3)))
    score = rng.normal(0, 0.6, 40)[judge // 8] + rng.normal(0, judge_spread, 320)[judge] + rng.normal(size=len(judge))
    inputs = pd.DataFrame({"court": dockets.labels("c", judge // 8), "judge": dockets.labels("j", judge % 8)})
    return fit_pooled_bands(Sample(inputs, (), ("court", "judge"), np.exp(score)))


def test_how_much_to_borrow_is_learned():
    court, judge = np.sqrt(bench(0.4).pooled.nested.variances)
    assert (court, judge) == (pytest.approx(0.6, abs=0.15), pytest.approx(0.4, abs=0.05))
    assert np.sqrt(bench(0).pooled.nested.variances[1]) < 0.1


def test_an_unseen_group_gets_its_parents_estimate_and_a_thin_one_a_wider_band():
    model = bench(0.6)
    new = pd.DataFrame({"court": ["c1", "c1", "c1", "c1", "new"], "judge": ["j1", "j0", "new", None, "j1"]})
    mean, _ = model.pooled.scores(new)
    court = model.pooled.nested.effects[0][model.pooled.tiers[0].levels.index("c1")]
    assert mean[2:].tolist() == [court, court, 0]
    forecast = model.forecast(new)
    busy, thin, unseen, _, unseen_court = np.log(forecast.at(0.9) / forecast.at(0.1))
    assert busy < thin < unseen < unseen_court


def test_the_fit_is_the_optimum_that_scipy_finds():
    rng = np.random.default_rng(0)
    x, leaf, parent = rng.normal(size=(600, 1)), rng.integers(6, size=600), np.array([0, 0, 0, 1, 1, 2])
    above = np.searchsorted([-0.5, 0.7], 0.8 * x[:, 0] + rng.normal(0, 0.5, 6)[leaf] + rng.normal(size=600))
    below = above + 1
    above[:100], below[:100] = np.minimum(above[:100], 1), np.where(above[:100] > 0, 3, 1)
    fit = fit_nested(x, above, below, np.array([-0.4, 0.4]), leaf, [np.zeros(3, np.int64), parent])

    def loss(values):
        limits, slope, upper, lower = np.r_[-np.inf, values[:2], np.inf], values[2], values[3:6], values[6:]
        score = slope * x[:, 0] + lower[leaf]
        steps = np.array([upper @ upper, np.sum((lower - upper[parent]) ** 2)])
        chance = ndtr(limits[below] - score) - ndtr(limits[above] - score)
        return -np.log(chance.clip(1e-300)).sum() + (RIDGE * slope**2 + (steps / fit.variances).sum()) / 2

    best = minimize(loss, np.r_[-1, 1, np.zeros(10)]).x
    assert np.concatenate([fit.thresholds, fit.coefficients, *fit.effects]) == pytest.approx(best, abs=0.002)


def test_a_court_whose_few_cases_all_had_the_event_is_not_certain_of_it():
    court = np.repeat(np.arange(21), [100] * 20 + [4])
    happened = (np.random.default_rng(0).uniform(size=len(court)) < 0.2 + court / 100) | (court == 20)
    model = fit_pooled_event(pd.DataFrame({"court": dockets.labels("c", court)}), happened.astype(np.int64), 2)
    thin, unseen = model.probabilities(pd.DataFrame({"court": ["c20", "new"]}))[:, 1]
    assert unseen == pytest.approx(happened.mean(), abs=0.02)
    assert unseen < thin < 0.5


def test_events_without_a_group_cannot_be_pooled():
    with pytest.raises(CannotFit, match="name some in the key groups"):
        fit_pooled_event(pd.DataFrame({"size": np.arange(50.0)}), np.arange(50) % 2, 2)


def test_default_groups_are_the_finest_category_under_those_that_it_nests_in():
    case = np.arange(1200)
    columns = {
        "judge": case % 60,
        "court": case % 6,
        "circuit": case % 2,
        "area": case % 7,
        "id": case,
        "rare": case == 0,
    }
    inputs = pd.DataFrame({name: dockets.labels("v", codes.astype(int)) for name, codes in columns.items()})
    assert default_groups(inputs.assign(size=case % 100), [*columns, "size"]) == ("circuit", "court", "judge")
