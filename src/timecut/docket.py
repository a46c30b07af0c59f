"""A seeded, simulated docket whose true chances are known, for the demo, the tests and the benchmarks."""

from datetime import date

import numpy as np
import pandas as pd

from timecut.metrics.forecast import expit
from timecut.periods import Period

HORIZON = Period(months=6)
COURTS = {"Northern": 0.5, "Southern": -0.4, "Eastern": 0.1, "Western": -0.7, "Central": 0.4}
CLAIMS = {"contract": 0.7, "employment": 0.2, "injury": -0.1, "property": -0.9}
FEATURES = ("court", "claim", "amount_claimed", "defendants", "has_counsel")


def simulate_docket(
    per_month: int = 400,
    *,
    start: date = date(2016, 1, 1),
    end: date = date(2023, 12, 31),
    drift_from: date | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Cases as exported on the day `end`. Those opened from `drift_from` on settle less often.

    `true_chance` is that of settling within 6 months, but for the drift; `vendor_chance` is the same made too
    bold; `docket_entries` is a leak, since it grows for as long as a case runs.
    """
    random = np.random.default_rng(seed)
    days = (end - start).days + 1
    n = round(per_month * days / 30.4375)
    opened = np.datetime64(start) + np.sort(random.integers(0, days, n)).astype("timedelta64[D]")
    court, claim = random.integers(0, len(COURTS), n), random.integers(0, len(CLAIMS), n)
    size, defendants, counsel = random.normal(0, 1, n), 1 + random.poisson(1.2, n), random.random(n) < 0.7
    log_odds = np.array([*COURTS.values()])[court] + np.array([*CLAIMS.values()])[claim]
    log_odds += -0.8 * size - 0.35 * (defendants - 2) + 0.9 * counsel - 0.9
    drifted = opened >= np.datetime64(drift_from or date.max)
    settles = random.random(n) < expit(log_odds - 0.8 * drifted)

    allowed = (HORIZON.after(opened) - opened).astype(int)
    dismissed_early = ~settles & (random.random(n) < 0.25)
    early = np.ceil(allowed * random.beta(1.6, 1.2, n))
    late = allowed + np.ceil(random.weibull(1.3, n) * 170 * np.exp(0.25 * size))
    closed = opened + np.where(settles | dismissed_early, early, late).astype("timedelta64[D]")
    settled = settles | (~dismissed_early & (random.random(n) < 0.4))
    amount = np.round(np.exp(10.5 + size), -2)
    known = closed <= np.datetime64(end)
    run = (np.minimum(closed, np.datetime64(end)) - opened).astype(int)
    return pd.DataFrame(
        {
            "matter_id": np.arange(1, n + 1),
            "filed": opened,
            "closed": np.where(known, closed, np.datetime64("NaT", "D")),
            "disposition": pd.Categorical.from_codes(np.where(known, settled, -1), pd.Index(["Dismissed", "Settled"])),
            "payout": np.where(known, settled * np.round(amount * random.lognormal(-1, 0.6, n)), np.nan),
            "court": pd.Categorical.from_codes(court, pd.Index(COURTS)),
            "claim": pd.Categorical.from_codes(claim, pd.Index(CLAIMS)),
            "amount_claimed": amount,
            "defendants": defendants,
            "has_counsel": counsel.astype(int),
            "docket_entries": 2 + random.poisson(run / 12),
            "true_chance": expit(log_odds).round(4),
            "vendor_chance": expit(2.2 * log_odds).round(4),
        }
    )
