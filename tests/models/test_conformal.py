from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

from benchmarks import dockets
from timecut.models import conformal
from timecut.models.band_choice import overall_band, sample_of
from timecut.models.conformal import conformal_band, conformal_level
from timecut.models.quantiles import Forecast


def overall(outcomes, band=(0.1, 0.9)):
    training = dockets.amount_training(pd.DataFrame(index=range(len(outcomes))), np.array(outcomes, float))
    return overall_band(training, band).predict(pd.DataFrame(index=[0])).iloc[0]


def cut_off(errors, start):
    def edges_at(level):
        return np.full(len(errors), start + 10 * (ndtri(level) - ndtri(0.9)))

    level = conformal_level("upper", 0.9, edges_at, np.array(errors, float))
    return None if level is None else edges_at(level)[0]


@pytest.mark.parametrize("start", [3, 25])
def test_errors_1_to_19_give_a_cut_off_of_18_from_either_side(start):
    assert 18 <= cut_off(range(1, 20), start) < 18.001
    assert overall(range(1, 20))[["low", "high"]].tolist() == [2, 18]


def test_errors_1_to_8_give_no_finite_edge_and_1_to_9_do():
    assert cut_off(range(1, 9), 5) is None
    assert overall(range(1, 9))[["low", "high", "more_than"]].tolist() == [0, np.inf, 8]
    assert overall(range(1, 10))[["low", "high"]].tolist() == [1, 9]


def test_where_outcomes_can_be_negative_too_few_cases_leave_both_edges_open():
    assert overall(range(-4, 4))[["low", "high"]].tolist() == [-np.inf, np.inf]


@pytest.mark.parametrize("n", [9, 14, 25, 60])
def test_a_new_case_misses_no_more_often_than_stated_however_few_the_cases(n):
    band = overall(range(1, n + 1))
    # A new case is equally likely to take each of n + 1 places.
    for missed in (band["low"] / (n + 1), (n + 1 - band["high"]) / (n + 1)):
        assert 0.1 - 1 / (n + 1) < missed <= 0.1


def test_many_zeros_leave_the_lower_edge_at_zero():
    assert overall([0] * 60 + [*range(1, 41)])["low"] == 0


@dataclass(frozen=True)
class Wrong:
    """Blind to all but one feature, and with the wrong spread."""

    spread: float
    name: str = "wrong"

    def forecast(self, inputs):
        return Forecast(lambda level: np.exp(6.1 + 0.4 * inputs["size"].to_numpy() + self.spread * ndtri(level)))


@pytest.mark.parametrize("spread", [0.25, 1.2])
def test_a_wrong_model_gets_right_tails_although_half_the_cases_are_open(spread):
    rng = np.random.default_rng(0)
    past, new = dockets.accelerated(rng, 20_000), dockets.accelerated(rng, 40_000)
    sample = sample_of(dockets.duration_training(past, dockets.ages(rng, past.outcome, 0.5)))
    said = conformal_band(lambda _: Wrong(spread), sample, (0.1, 0.9)).predict(new.inputs)
    assert np.mean(new.outcome < said["low"]) == pytest.approx(0.1, abs=0.012)
    assert np.mean(new.outcome > said["high"]) == pytest.approx(0.1, abs=0.02)


@dataclass(frozen=True)
class Memoriser:
    seen: pd.Series
    name: str = "memoriser"

    def forecast(self, inputs):
        centre = self.seen.reindex(inputs["key"], fill_value=0).to_numpy()
        return Forecast(lambda level: centre + 0.5 * ndtri(level))


@pytest.mark.parametrize("set_aside_from", [1000, 100_000])
def test_edges_are_set_on_cases_that_the_model_has_not_seen(monkeypatch, set_aside_from):
    monkeypatch.setattr(conformal, "SET_ASIDE_FROM", set_aside_from)
    outcome = np.random.default_rng(0).normal(size=5000)
    sample = sample_of(dockets.amount_training(pd.DataFrame({"key": np.arange(5000.0)}), outcome))
    model = conformal_band(lambda part: Memoriser(pd.Series(part.outcome, part.inputs["key"])), sample, (0.1, 0.9))
    said = model.predict(pd.DataFrame({"key": [-1.0]}))
    assert said.loc[0, ["low", "high"]].tolist() == pytest.approx([-1.28, 1.28], abs=0.12)
