"""How often the accuracy floor breaks, over simulated splits: python -m benchmarks.triage [SPLITS]."""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from benchmarks.printing import heading, row
from timecut.decisions.rule import Rule, certified_rule, cost_rule
from timecut.decisions.settings import Triage
from timecut.metrics.selective import risk_coverage

FLOOR = 0.95
POPULATION = 300_000


@dataclass(frozen=True)
class World:
    """Cases with the model's probabilities, and the true chances that they stand for."""

    stated: np.ndarray
    chances: np.ndarray

    def draw(self, rng: np.random.Generator, cases: int) -> tuple[np.ndarray, np.ndarray]:
        rows = rng.integers(len(self.stated), size=cases)
        truth = (rng.random((cases, 1)) > self.chances[rows].cumsum(axis=1)[:, :-1]).sum(axis=1)
        return self.stated[rows], truth


def world(
    rates: tuple[float, ...], strength: float, *, boldness: float = 1, digits: int = 12, size: int = POPULATION
) -> World:
    """Each option leaves a normal signal. `boldness` over 1 makes the model overconfident; few `digits` make ties."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(size, len(rates))) + strength * np.eye(len(rates))[rng.choice(len(rates), size, p=rates)]
    log_odds = np.log(rates) + strength * signal
    return World(softmax(boldness * log_odds, axis=1).round(digits), softmax(log_odds, axis=1))


def certified(stated: np.ndarray, truth: np.ndarray) -> Rule:
    options = tuple(map(str, range(stated.shape[1])))
    return certified_rule(cost_rule(None, options), stated, truth, Triage(accuracy_floor=FLOOR))[0]


def unguarded(stated: np.ndarray, truth: np.ndarray) -> Rule:
    """The usual way: for each option, the lowest threshold at which the accuracy seen is at the floor."""
    thresholds = []
    for option in range(stated.shape[1]):
        rows = stated.argmax(axis=1) == option
        curve = risk_coverage(stated[rows, option], truth[rows] == option)
        thresholds.append(curve.threshold[curve.risk <= 1 - FLOOR].min(initial=2))
    return Rule(np.array(thresholds))


@dataclass(frozen=True)
class Outcome:
    """For each option, the share of splits in which its floor broke, and the mean share of its answers cleared."""

    broke: np.ndarray
    broke_on_holdout: np.ndarray
    cleared: np.ndarray
    any_broke: float


def simulate(cases: World, fit: Callable[[np.ndarray, np.ndarray], Rule], certify_on: int, splits: int) -> Outcome:
    """A floor is broken if the true accuracy of what is cleared is under it. The holdout is as large again."""
    rng, count = np.random.default_rng(1), cases.stated.shape[1]
    curves = []
    for option in range(count):
        rows = np.flatnonzero(cases.stated.argmax(axis=1) == option)
        rows = rows[np.argsort(-cases.stated[rows, option])]
        curves.append((-cases.stated[rows, option], np.append(0, cases.chances[rows, option].cumsum())))
    broke, seen, cleared = np.zeros((3, splits, count))
    for split in range(splits):
        rule = fit(*cases.draw(rng, certify_on))
        stated, truth = cases.draw(rng, certify_on)
        decision, automatic = rule.decide(stated, stated.argmax(axis=1))
        for option, (falling, expected_right) in enumerate(curves):
            taken = np.searchsorted(falling, -rule.thresholds[option], "right")
            right = truth[automatic & (decision == option)] == option
            broke[split, option] = expected_right[taken] < FLOOR * taken
            seen[split, option] = right.sum() < FLOOR * len(right) - 1e-9
            cleared[split, option] = taken / len(falling)
    return Outcome(broke.mean(axis=0), seen.mean(axis=0), cleared.mean(axis=0), float(broke.any(axis=1).mean()))


def at_the_edge(size: int = POPULATION) -> World:
    """The worst case: every answer is right 94.9% of the time, so any threshold breaks the floor."""
    yes = np.random.default_rng(0).random(size)
    chance = np.where(yes >= 0.5, 0.949, 0.051)
    return World(np.column_stack([yes, 1 - yes]), np.column_stack([chance, 1 - chance]))


def main(splits: int = 1000) -> None:
    worlds = {
        "Yes 90%, no 10%": world((0.9, 0.1), 2),
        "The same, overconfident": world((0.9, 0.1), 2, boldness=2),
        "The same, stated to two places": world((0.9, 0.1), 2, digits=2),
        "Options of 70%, 25%, 5%": world((0.7, 0.25, 0.05), 2.5),
        "Every answer 94.9% right": at_the_edge(),
    }
    heading("Cases", "Certified on", "Broken, by option", "By any", "Under on a holdout", "Cleared", "Broken, no bound")
    for name, cases in worlds.items():
        for size in (1000, 10_000):
            ours, usual = (simulate(cases, fit, size, splits) for fit in (certified, unguarded))
            shares = (ours.broke, [ours.any_broke], ours.broke_on_holdout, ours.cleared, usual.broke)
            cells = (", ".join(f"{share:.1%}" for share in each) for each in shares)
            row(name, f"{size:,}", *cells)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
