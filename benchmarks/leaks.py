"""How many planted leaks the screens block, and how many clean data sets.

python -m benchmarks.leaks [SIZE ...]
"""

import sys
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from benchmarks.printing import heading, row
from timecut.leakage.rules import dated_later
from timecut.leakage.screens import screen
from timecut.leakage.twins import same_case_twice
from timecut.periods import Period
from timecut.timerules import Moments, Timeline, event_outcomes

START, CUT, LAST = np.datetime64("2015-01-01"), date(2019, 1, 1), date(2021, 1, 1)
SIZES = (1_000, 5_000, 30_000)
STRENGTHS = {"strong": 0, "middling": 1, "weak": 2}


@dataclass(frozen=True)
class Docket:
    """Cases with six honest features. `won`, `payout` and `route` are what happens at closing, however late that is."""

    rng: np.random.Generator
    features: pd.DataFrame
    opened: np.ndarray
    took: np.ndarray
    won: np.ndarray
    payout: np.ndarray
    route: np.ndarray

    @property
    def n(self):
        return len(self.opened)

    @property
    def ended(self):
        return self.opened + self.took.astype("timedelta64[D]") <= np.datetime64(LAST)

    @property
    def closed(self):
        return np.where(self.ended, self.opened + self.took.astype("timedelta64[D]"), np.datetime64("NaT", "D"))

    @property
    def run(self):
        return np.minimum(self.took, (np.datetime64(LAST) - self.opened).astype(int))

    @property
    def has_won(self):
        return self.won & self.ended

    @property
    def era(self):
        return (self.opened - START).astype(int) / 2191

    def chance(self, share):
        return self.rng.random(self.n) < share

    def noise(self, spread=1.0):
        return self.rng.normal(0, spread, self.n)

    def adding(self, **columns):
        return replace(self, features=self.features.assign(**columns))


def docket(n, seed, base=-0.8):
    rng = np.random.default_rng([n, seed])
    merit, size, court = (
        rng.normal(size=n),
        rng.lognormal(9, 1, n),
        rng.choice(6, n, p=[0.3, 0.3, 0.2, 0.1, 0.07, 0.03]),
    )
    parties = rng.poisson(2, n)
    features = pd.DataFrame(
        {
            "merit": merit.round(3),
            "claimed": size.round(2),
            "court": pd.Categorical(np.array(list("ABCDEF"))[court]),
            "parties": parties.astype(float),
            "counsel": (rng.random(n) < 0.6).astype(float),
            "age": np.where(rng.random(n) < 0.2, np.nan, rng.integers(18, 90, n)),
        }
    )
    took = np.ceil(rng.lognormal(5.7 + 0.1 * parties + 0.15 * (court - 2), 0.8)).astype(int)
    won = rng.random(n) < expit(base + 0.9 * merit + 0.2 * (court - 2))
    route = np.digitize(merit + rng.normal(0, 1.5, n), [-1, 0.5, 2])
    opened = START + np.sort(rng.integers(0, 2191, n)).astype("timedelta64[D]")
    return Docket(rng, features, opened, took, won, (size * rng.lognormal(-1, 0.7, n)).round(2), route)


def separation(auc):
    """The gap between two normal means that gives this AUC."""
    return np.sqrt(2) * ndtri(auc)


def entered_twice(d, share, anywhere=False):
    before = d.opened < np.datetime64(CUT)
    count = max(int(share * (~before).sum()), 15)
    rows = np.arange(d.n)
    copies = d.rng.choice(rows if anywhere else rows[~before], 3 * count if anywhere else count, replace=False)
    rows[copies] = d.rng.choice(np.setdiff1d(rows if anywhere else rows[before], copies), len(copies), replace=False)
    features = d.features.iloc[rows].reset_index(drop=True).assign(number=np.arange(d.n, dtype=float))
    return replace(d, features=features, won=d.won[rows], payout=d.payout[rows], route=d.route[rows])


def repaid(d, slips):
    short = d.won ^ d.chance(slips)
    return d.adding(leak=d.features.claimed * np.where(short, d.rng.uniform(0.3, 0.98, d.n), 1))


def balance(d, noise):
    drawn, fees = d.noise(10), d.noise(10)
    return d.adding(leak=drawn + fees + d.won + d.noise(noise), drawn=drawn, fees=fees)


def either_or(d, slips):
    side = d.chance(0.5)
    return d.adding(leak=pd.Categorical(side ^ d.won ^ d.chance(slips)), side=side.astype(float))


def only_if(rows, values, otherwise=np.nan):
    return np.where(rows, values, otherwise)


# Each kind: how it is planted, and its setting at three strengths.
LEAKS = {
    "the outcome, with slips": (lambda d, s: d.adding(leak=1.0 * (d.won ^ d.chance(s))), (0, 0.02, 0.05)),
    "a score updated after the outcome": (
        lambda d, s: d.adding(leak=separation(s) * d.won + d.noise()),
        (0.99, 0.96, 0.94),
    ),
    "a status with many names": (
        lambda d, s: d.adding(leak=pd.Categorical(2 * d.rng.integers(0, 8, d.n) + (d.won ^ d.chance(s)))),
        (0, 0.02, 0.04),
    ),
    "a code whose middle values mean a win": (
        lambda d, s: d.adding(leak=np.where(d.won, 0, d.rng.choice([-1, 1], d.n)) + d.noise(s)),
        (0.05, 0.15, 0.25),
    ),
    "a fee that is a share of the amount": (
        lambda d, s: d.adding(leak=d.payout / 3 * np.exp(d.noise(s))),
        (0, 0.1, 0.2),
    ),
    "the choice, with slips": (
        lambda d, s: d.adding(leak=pd.Categorical(np.where(d.chance(s), d.rng.integers(0, 4, d.n), d.route))),
        (0, 0.03, 0.08),
    ),
    "the duration in other units": (lambda d, s: d.adding(leak=d.took / 7 * np.exp(d.noise(s))), (0, 0.05, 0.12)),
    "principal repaid against the amount lent": (repaid, (0, 0.002, 0.005)),
    "three features that add up to the outcome": (balance, (0, 0.1, 0.2)),
    "two flags that differ on a win": (either_or, (0, 0.002, 0.005)),
    "an amount that exists only after a win": (
        lambda d, s: d.adding(leak=only_if(d.has_won & d.chance(s), d.rng.lognormal(5, 1, d.n), 0)),
        (0.7, 0.4, 0.2),
    ),
    "a rare category that means a win": (
        lambda d, s: d.adding(leak=pd.Categorical(only_if(d.won & d.chance(s), 9, d.rng.integers(0, 5, d.n)))),
        (0.6, 0.4, 0.2),
    ),
    "a value that is erased on a win": (
        lambda d, s: d.adding(leak=only_if(~(d.won & d.chance(s)), d.noise())),
        (0.9, 0.5, 0.2),
    ),
    "a marker written into a number on a win": (
        lambda d, s: d.adding(leak=only_if(d.won & d.chance(s), 0, d.noise())),
        (0.7, 0.4, 0.2),
    ),
    "a field filled in at closing": (
        lambda d, s: d.adding(leak=only_if(d.ended & d.chance(s), d.noise())),
        (1, 0.7, 0.4),
    ),
    "a flag that is N until closing": (
        lambda d, s: d.adding(leak=pd.Categorical(only_if(d.ended & d.chance(s), "Y", "N"))),
        (1, 0.7, 0.5),
    ),
    "a field emptied at closing": (
        lambda d, s: d.adding(leak=only_if(~d.ended | d.chance(s), d.noise())),
        (0, 0.01, 0.03),
    ),
    "a count of docket entries": (lambda d, s: d.adding(leak=1.0 + d.rng.poisson(d.run / s)), (10, 30, 90)),
    "costs that run up at each case's own rate": (
        lambda d, s: d.adding(leak=d.run * np.exp(d.noise(s))),
        (0.15, 0.3, 0.5),
    ),
    "the year, quarter or month of closing": (
        lambda d, s: d.adding(
            leak=1.0 * ((d.opened + d.took.astype("timedelta64[D]")).astype("datetime64[M]").astype(int) // s)
        ),
        (1, 3, 12),
    ),
    "a date after the opening": (
        lambda d, s: d.adding(
            leak=d.opened
            + np.where(d.chance(s), d.took // 2 + 1, -d.rng.integers(0, 300, d.n)).astype("timedelta64[D]")
        ),
        (1, 0.2, 0.02),
    ),
    "training cases entered again after the cut": (entered_twice, (0.3, 0.05, 0.01)),
    "cases entered twice, anywhere in time": (lambda d, s: entered_twice(d, s, anywhere=True), (0.3, 0.15, 0.08)),
}


def with_outcome_from(d, logit, **columns):
    return replace(d.adding(**columns), won=d.chance(expit(logit)))


def slow_kind(d, weight, drift=0.0):
    slow = d.noise() - drift * d.era
    took = np.ceil(d.took * np.exp(weight * slow)).astype(int)
    return replace(d.adding(pages=np.round(np.exp(3 + 0.6 * slow))), took=took)


def quick_track(d, share):
    quick = d.chance(share)
    return replace(d.adding(quick=1.0 * quick), took=np.where(quick, d.rng.integers(20, 200, d.n), d.took))


def heavy_tail(d, weight):
    exposure = d.rng.lognormal(0, 1, d.n)
    return with_outcome_from(d, weight * exposure - 2, exposure=exposure)


def many_levels(d, levels):
    level = d.rng.zipf(1.3, d.n) % levels
    return with_outcome_from(d, d.rng.normal(0, 1.3, levels)[level], judge=pd.Categorical(level))


def returning(d, visits):
    customer = d.rng.integers(0, int(d.n / visits), d.n)
    features = d.features.iloc[customer].reset_index(drop=True)
    return with_outcome_from(replace(d, features=features), 1.5 * features.merit.to_numpy())


def panel(d, weight):
    features = d.features.iloc[np.arange(d.n) % (d.opened < np.datetime64(CUT)).sum()].reset_index(drop=True)
    return with_outcome_from(replace(d, features=features), weight * features.merit.to_numpy())


def rare(d, base):
    d = with_outcome_from(d, base + d.features.merit.to_numpy())
    return d.adding(score=separation(0.85) * d.won + d.noise())


def flag_of_auc_85(d, base):
    d = with_outcome_from(d, np.full(d.n, base))
    return d.adding(flag=1.0 * (d.won ^ d.chance(0.15)))


CLEAN = {
    "an honest feature of AUC 0.75 to 0.85": (
        lambda d, s: d.adding(score=separation(s) * d.won + d.noise()),
        (0.85, 0.85, 0.75),
    ),
    "an honest flag of AUC 0.85": (flag_of_auc_85, (-2, 0, 1.5)),
    "a rare or usual event, with a feature of AUC 0.85": (rare, (-4.5, -3, 3)),
    "two honest features of AUC 0.85": (
        lambda d, s: d.adding(one=separation(0.85) * d.won + d.noise(), two=np.exp(separation(s) * d.won + d.noise())),
        (0.85, 0.85, 0.8),
    ),
    "a smooth trend into certainty": (heavy_tail, (1.0, 0.7, 0.4)),
    "a skewed feature of AUC 0.85 or less": (
        lambda d, s: d.adding(arrears=d.rng.exponential(1 + s * d.won)),
        (4.6, 3, 2),
    ),
    "ids and years that grow with time, and a drifting outcome": (
        lambda d, s: with_outcome_from(d, s * (d.era - 0.35), number=np.arange(d.n), year=(d.era * 6).astype(int)),
        (30, 8, 0),
    ),
    "many missing values": (
        lambda d, s: replace(d, features=d.features.mask(d.rng.random(d.features.shape) < s)),
        (0.95, 0.7, 0.4),
    ),
    "gaps that say something of the outcome": (
        lambda d, s: d.adding(income=only_if(d.chance(np.where(d.won, s, 0.7)), d.noise())),
        (0.15, 0.3, 0.5),
    ),
    "fields brought in and dropped over the years": (
        lambda d, s: d.adding(new=only_if(d.era > s, d.noise()), old=only_if(d.era < s, d.noise())),
        (0.6, 0.4, 0.15),
    ),
    "a count that honestly marks slow cases": (slow_kind, (0.9, 0.6, 0.3)),
    "the same, falling over the years": (lambda d, s: slow_kind(d, 0.6, s), (2, 1, 0.4)),
    "a quick track whose cases have all closed": (quick_track, (0.4, 0.2, 0.05)),
    "a category with hundreds of values": (many_levels, (2000, 300, 40)),
    "customers who come back": (returning, (5, 2, 1)),
    "every customer once before the cut and once after": (panel, (1.5, 1, 0)),
    "a few coarse features, so many cases alike": (
        lambda d, s: replace(d, features=d.features[["court", "parties", "counsel", "age"][:s]]),
        (4, 3, 2),
    ),
    "an honest earlier date": (
        lambda d, s: d.adding(incident=d.opened - d.rng.integers(0, s, d.n).astype("timedelta64[D]")),
        (2000, 200, 2),
    ),
    "a hundred features of noise": (
        lambda d, s: replace(d, features=d.features.join(pd.DataFrame(d.rng.poisson(s, (d.n, 100))).add_prefix("x"))),
        (0.02, 1, 50),
    ),
}


def leaks_in(d):
    """Every screen, against an event, an amount, a choice and the duration, as a run would ask."""
    timeline = Timeline(d.opened, d.closed, Period(months=12).after(d.opened), Period(), LAST)
    saved = pd.DataFrame({"won": 1.0 * d.won, "payout": d.payout, "route": pd.Categorical(d.route)})
    saved = saved.where(pd.Series(d.ended), axis=0)
    outcomes = {"won in time": pd.Series(event_outcomes(saved.won, timeline)), **dict(saved.items())}
    dates = d.features.select_dtypes("datetime")
    found = [
        *screen(d.features, d.opened, d.closed, outcomes, cut=CUT).leaks,
        *(
            dated_later(name, Moments(days.to_numpy("datetime64[D]")), Moments(d.opened))
            for name, days in dates.items()
        ),
        same_case_twice(d.features, d.opened, saved, CUT),
    ]
    return [leak for leak in found if leak and leak.blocking]


def trials(kinds, sizes, seeds):
    """A row for each data set. A planted leak counts as blocked only if a finding names its column."""
    rows = []
    for number, (kind, (plant, settings)) in enumerate(kinds.items()):
        for size in sizes:
            for strength, at in STRENGTHS.items():
                for seed in seeds:
                    d = plant(docket(size, 1000 * seed + 10 * number + at), settings[at])
                    found = [leak for leak in leaks_in(d) if "leak" not in d.features or "leak" in leak.columns]
                    rows.append((kind, size, strength, bool(found), found[0].evidence if found else ""))
    return pd.DataFrame(rows, columns=["kind", "size", "strength", "blocked", "evidence"])


def show(title, results):
    sizes = sorted(set(results["size"]))
    heading(title, *(f"{size:,} cases" for size in sizes))
    for kind, group in results.groupby("kind", sort=False):
        counts = group.groupby("size").blocked.agg(["sum", "size"])
        row(kind, *(f"{hit} of {tried}" for hit, tried in counts.to_numpy()))
    print(f"\nBlocked: {results.blocked.sum():,} of {len(results):,} ({results.blocked.mean():.1%})")


if __name__ == "__main__":
    sizes, seeds = [int(size) for size in sys.argv[1:]] or SIZES, range(100, 105)
    show("Planted leak", trials(LEAKS, sizes, seeds))
    show("Clean data", trials(CLEAN, sizes, seeds))
