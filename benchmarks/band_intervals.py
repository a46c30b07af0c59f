"""How often each 95% interval of a band figure holds the truth, and what the gate says of right and wrong bands.

python -m benchmarks.band_intervals [RUNS]
"""

import sys
from collections import Counter

import numpy as np

from benchmarks.dockets import accelerated, holdout, payouts
from benchmarks.printing import heading, row
from timecut.gate import verdict_of
from timecut.kinds import kind_of
from timecut.spec import Target

DURATION, AMOUNT = kind_of(Target(kind="duration")), kind_of(Target(kind="amount"))
FIGURES = (
    "coverage",
    "below_band",
    "above_band",
    "width",
    "interval_score",
    "interval_score_gain",
    "concordance",
    "uno_concordance",
)
BANDS = {
    "right": lambda true: (true(0.1), true(0.9)),
    "too narrow (P16 to P84)": lambda true: (true(0.16), true(0.84)),
    "too narrow (P25 to P75)": lambda true: (true(0.25), true(0.75)),
    "too wide (P3 to P97)": lambda true: (true(0.03), true(0.97)),
    "shifted down (P2 to P82)": lambda true: (true(0.02), true(0.82)),
    "shifted up (P18 to P98)": lambda true: (true(0.18), true(0.98)),
    "0 to a trillion": lambda true: (0 * true(0.1), 0 * true(0.9) + 1e12),
    "open-ended": lambda true: (true(0.1), true(0.9) + np.inf),
}


def scored(rng, kind, n, band, followed=2400):
    """A holdout. Durations are followed for up to `followed` days."""
    docket = (accelerated if kind is DURATION else payouts)(rng, n)
    follow_up = np.floor(rng.uniform(0, followed, n)) if kind is DURATION else None
    return holdout(docket, *band(docket.quantile), follow_up)


def hit_rates(kind, n, band, runs, followed=2400, seed=0):
    """The share of runs in which each figure's interval holds its value on a far larger holdout."""
    rng = np.random.default_rng(seed)
    many = scored(rng, kind, 200 * max(n, runs), band, followed)
    overall = many[["low", "high"]].median()

    def figures(cases):
        return kind.metrics(cases, cases.assign(**overall))

    truth = figures(many)
    hits, tries = Counter(), Counter()
    for _ in range(runs):
        for name, found in figures(scored(rng, kind, n, band, followed)).items():
            if name in FIGURES and found.low is not None:
                hits[name] += found.low <= truth[name].value <= found.high
                tries[name] += 1
    return {name: hits[name] / tries[name] for name in tries}


def verdicts(kind, n, band, runs, seed=0):
    rng = np.random.default_rng(seed)
    cases = (scored(rng, kind, n, band) for _ in range(runs))
    return Counter(verdict_of(kind.checks(each, kind.headline_metrics(each))) for each in cases)


def main(runs=2000):
    heading("Holdout", "Cases", *FIGURES)
    for label, kind, band, followed in (
        ("durations, 20% open", DURATION, "right", 2400),
        ("durations, 45% open, narrow band", DURATION, "too narrow (P25 to P75)", 1100),
        ("payouts", AMOUNT, "right", None),
    ):
        for n in (100, 1000):
            rates = hit_rates(kind, n, BANDS[band], runs, followed)
            row(label, f"{n:,}", *(f"{rates[name]:.1%}" if name in rates else "" for name in FIGURES))
    sizes = [(kind, n) for kind in (DURATION, AMOUNT) for n in (500, 3000)]
    heading("Passes", *(f"{n:,} {kind.target.kind}s" for kind, n in sizes))
    for label, band in BANDS.items():
        passed = (verdicts(kind, n, band, runs // 10)["pass"] / (runs // 10) for kind, n in sizes)
        row(label, *(f"{share:.1%}" for share in passed))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
