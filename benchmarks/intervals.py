"""How often each 95% interval of an event's figures covers the truth: python -m benchmarks.intervals"""

import numpy as np
import pandas as pd

from benchmarks.printing import heading, row
from timecut.kinds.event import Event
from timecut.metrics.forecast import expit
from timecut.spec import Target

EVENT = Event(Target(kind="event"))
MODELS = {  # Mean true log-odds; the stated log-odds are shift + slope * the true ones.
    "calibrated": (0.0, 0.0, 1.0),
    "slightly off": (0.0, 0.2, 1.0),
    "overconfident": (0.0, 0.0, 2.0),
    "rare events": (-3.0, 0.0, 1.0),
}


def figures(random: np.random.Generator, n: int, model: str) -> dict:
    centre, shift, slope = MODELS[model]
    true = random.normal(centre, 1.2, n)
    outcome = (random.random(n) < expit(true)).astype(float)
    scored = pd.DataFrame({"outcome": outcome, "probability": expit(shift + slope * true)})
    rival = scored.assign(probability=expit(true + random.normal(0.2, 0.5, n)))
    metrics = EVENT.metrics(scored, pd.DataFrame({"probability": np.full(n, expit(np.array(centre)))}))
    del metrics["ece_if_perfect"]
    return metrics | {f"{name}_difference": gap for name, gap in EVENT.differences(scored, rival).items()}


def truth(model: str, n: int) -> dict[str, float]:
    values = {name: figure.value for name, figure in figures(np.random.default_rng(0), n, model).items()}
    if MODELS[model][1:] == (0, 1):
        values |= {"ece": 0.0, "ece_equal_mass": 0.0, "brier_reliability": 0.0}
    return values


def coverage(model: str, n: int, runs: int, true: dict[str, float]) -> pd.Series:
    random = np.random.default_rng(n)
    drawn = [figures(random, n, model) for _ in range(runs)]
    return pd.Series({name: np.mean([run[name].low <= true[name] <= run[name].high for run in drawn]) for name in true})


if __name__ == "__main__":
    columns = {}
    for model in MODELS:
        true = truth(model, 4_000_000)
        columns |= {f"{model}, {n:,}": coverage(model, n, 2000, true) for n in (500, 5000)}
    heading("Figure", *columns)
    for name, shares in pd.DataFrame(columns).iterrows():
        row(f"`{name}`", *(f"{share:.1%}" for share in shares))
