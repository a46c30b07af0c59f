"""Do things happen as often as stated? Figures from bins of cases."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from timecut.arrays import Floats, Ints
from timecut.metrics.estimate import Z95, Estimate, share_estimate, undefined
from timecut.metrics.forecast import binary_forecast

BINS = 10


@dataclass(frozen=True)
class Bins:
    """The bins that hold a case, in order."""

    index: Ints
    cases: Ints
    stated: Floats
    observed: Floats

    @classmethod
    def of(cls, outcome: Floats, stated: Floats, index: Ints) -> Bins:
        cases = np.bincount(index)
        filled = np.flatnonzero(cases)
        stated_sum, events = (np.bincount(index, values)[filled] for values in (stated, outcome))
        return cls(filled, cases[filled], stated_sum / cases[filled], events / cases[filled])

    @property
    def weights(self) -> Floats:
        shares: Floats = self.cases / self.cases.sum()
        return shares

    @property
    def gaps(self) -> Floats:
        return self.observed - self.stated

    @property
    def errors(self) -> Floats:
        """Each gap's standard error. A bin with no events yet is not thereby certain, hence the added case."""
        seen = (self.observed * self.cases + 0.5) / (self.cases + 1)
        variance: Floats = np.maximum(seen * (1 - seen), self.stated * (1 - self.stated)) / self.cases
        return np.sqrt(variance)

    @property
    def intervals(self) -> list[Estimate]:
        return [share_estimate(share, count) for share, count in zip(self.observed, self.cases, strict=True)]


def equal_width(stated: Floats) -> Ints:
    """[0, 0.1) ... [0.9, 1]. The nudge keeps 0.3 and 0.7, which floating point puts a hair low, in their own bins."""
    return np.minimum((stated * BINS + 1e-9).astype(np.int64), BINS - 1)


def equal_mass(stated: Floats, bins: int = BINS) -> Ints:
    """Bins of about equally many cases. Equal probabilities stay together, so there may be fewer."""
    if not len(stated):
        return np.zeros(0, np.int64)
    last_of_bin = np.sort(stated)[-(-np.arange(1, bins) * len(stated) // bins) - 1]
    return np.searchsorted(np.unique(last_of_bin), stated)


def ece(y_true: ArrayLike, y_prob: ArrayLike) -> Estimate:
    """Expected calibration error: the mean gap between stated and observed, over ten equal-width bins.

    Noise alone opens gaps, so the figure runs high near zero. The interval's lower end allows for that, and
    reaches 0 for a calibrated model.

    >>> round(ece([1, 1, 1, 0], [0.92, 0.92, 1, 1]).value, 2)
    0.21
    """
    outcome, stated = binary_forecast(y_true, y_prob)
    return _binned_error(Bins.of(outcome, stated, equal_width(stated)))


def ece_equal_mass(y_true: ArrayLike, y_prob: ArrayLike, *, bins: int = BINS) -> Estimate:
    """The same over bins of equally many cases, which shows what one wide bin hides when events are rare."""
    outcome, stated = binary_forecast(y_true, y_prob)
    return _binned_error(Bins.of(outcome, stated, equal_mass(stated, bins)))


def ece_if_perfect(y_prob: ArrayLike) -> Estimate:
    """The ECE that a perfectly calibrated model shows with these probabilities: the mean, and 0 to its P95."""
    _, stated = binary_forecast(np.zeros(np.shape(y_prob)), y_prob)
    if not len(stated):
        return undefined("there are no cases")
    draws = simulate_calibrated_ece(stated)
    return Estimate(draws.mean(), 0, max(np.quantile(draws, 0.95), draws.mean()), len(stated))


def simulate_calibrated_ece(stated: Floats) -> Floats:
    """Return 10,000 seeded draws of the ECE of a calibrated model with the probabilities `stated`.

    Each bin's events are drawn as a binomial, narrowed to the exact variance sum p(1 - p).
    """
    bins = Bins.of(stated * (1 - stated), stated, equal_width(stated))
    chance = bins.stated.clip(0, 1)
    narrowing = np.sqrt(bins.observed / np.maximum(chance * (1 - chance), 1e-300))
    events = np.random.default_rng(0).binomial(bins.cases, chance, (10_000, len(chance)))
    draws: Floats = np.abs(events - bins.cases * chance) @ narrowing / len(stated)
    return draws


def ece_difference(
    y_true: ArrayLike, first: ArrayLike, second: ArrayLike, *, second_true: ArrayLike | None = None
) -> Estimate:
    """The first forecast's ECE minus the second's, on the same cases. Two top labels are right in different ones."""
    values, excess, terms = [], [], []
    for truth, y_prob in ((y_true, first), (y_true if second_true is None else second_true, second)):
        outcome, stated = binary_forecast(truth, y_prob)
        if len(outcome) < 2:
            return undefined("there are too few cases", len(outcome))
        index = equal_width(stated)
        bins = Bins.of(outcome, stated, index)
        terms.append(np.sign(bins.gaps)[np.searchsorted(bins.index, index)] * (outcome - stated))
        values.append(terms[-1].mean())
        excess.append(_excess(bins))
    value, reach = values[0] - values[1], Z95 * (terms[0] - terms[1]).std(ddof=1) / math.sqrt(len(outcome))
    return Estimate(value, value - excess[0] - reach, value + excess[1] + reach, len(outcome))


def _binned_error(bins: Bins) -> Estimate:
    n = int(bins.cases.sum())
    if not n:
        return undefined("there are no cases")
    sizes = np.abs(bins.gaps)
    value = float(bins.weights @ sizes)
    # Noise within the bins, and in how the cases fell among them.
    reach = Z95 * math.sqrt(bins.weights**2 @ bins.errors**2 + bins.weights @ (sizes - value) ** 2 / n)
    return Estimate(value, max(value - _excess(bins) - reach, 0), min(value + reach, 1), n)


def _excess(bins: Bins) -> float:
    """How much noise may have added: E|gap + noise| - |gap|, with each gap taken one standard error nearer zero."""
    size = np.maximum(np.abs(bins.gaps) / bins.errors - 1, 0)
    folded = [math.sqrt(2 / math.pi) * math.exp(-z * z / 2) - z * math.erfc(z / math.sqrt(2)) for z in size]
    return float(bins.weights * bins.errors @ np.array(folded))
