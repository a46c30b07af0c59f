"""The default band against the truth that it could not see, and partial pooling against none and full.

python -m benchmarks.band_models
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from benchmarks import dockets
from benchmarks.printing import heading, row
from timecut.kinds import kind_of
from timecut.metrics.bands import interval_scores
from timecut.models.pooling import fit_pooled_event
from timecut.spec import Target

BAND = (0.1, 0.9)
SEEDS = range(4)


@dataclass(frozen=True)
class Result:
    model: str
    coverage: float
    above: float
    open_ended: float
    excess_score: float
    """Over the true model's. An open-ended edge is scored at the time that it is said to exceed."""


def against_truth(model, new):
    said = model.predict(new.inputs)
    low, high = said["low"].to_numpy(), said["high"].to_numpy()
    finite = (np.fmin(edge, said["more_than"].to_numpy()) for edge in (low, high))
    score = interval_scores(new.outcome, *finite, BAND).mean()
    best = interval_scores(new.outcome, new.quantile(BAND[0]), new.quantile(BAND[1]), BAND).mean()
    inside = (low <= new.outcome) & (new.outcome <= high)
    return Result(model.name, inside.mean(), (new.outcome > high).mean(), np.isinf(high).mean(), score / best - 1)


def default_band(make, open_share, n, seed, *, model=None, span=3650):
    """With no `open_share`, the outcome is an amount."""
    rng = np.random.default_rng(seed)
    past, new = make(rng, n), make(rng, 2 * n)
    if open_share is None:
        kind, training = "amount", dockets.amount_training(past.inputs, past.outcome)
    else:
        kind, training = "duration", dockets.duration_training(past, dockets.ages(rng, past.outcome, open_share, span))
    return against_truth(kind_of(Target(kind=kind, model=model)).fit(training).model, new)


def pooling(kind, seed):
    """The loss over the truth's, with no, partial and full pooling, on 200 courts of 5 to 500 cases."""
    rng = np.random.default_rng(seed)
    sizes, effects = np.geomspace(5, 500, 200).round().astype(int), rng.normal(0, 0.25, 200)
    past, new = dockets.courts(rng, sizes, effects), dockets.courts(rng, np.full(200, 100), effects)
    if kind == "event":
        return _event_pooling(past, new, effects)
    if kind == "amount":
        alone, training = "quantiles", dockets.amount_training(past.inputs, past.outcome)
    else:
        alone, training = "kaplan_meier", dockets.duration_training(past, dockets.ages(rng, past.outcome, 0.3))
    models = (kind_of(Target(kind=kind, model=name)).fit(training).model for name in (alone, "pooled", "overall"))
    return [against_truth(model, new).excess_score for model in models]


def _event_pooling(past, new, effects):
    happened, court = (past.outcome > np.exp(6)).astype(np.int64), new.inputs["court"].cat.codes
    own = pd.Series(happened).groupby(past.inputs["court"].cat.codes).mean().to_numpy()[court]
    pooled = fit_pooled_event(past.inputs, happened, 2).probabilities(new.inputs)[:, 1]
    true = ndtr(effects / 0.6)[court]
    return [np.mean((said - true) ** 2) / np.mean(true * (1 - true)) for said in (own, pooled, happened.mean())]


def main():
    def spread(values):
        return f"{min(values):.1%} to {max(values):.1%}"

    heading("Outcome", "Open", "Inside", "Above", "Open-ended", "Score over the true model's", "Chosen")
    shapes = (dockets.proportional, dockets.accelerated, dockets.crossing)
    rows = [(make, share, 3650) for make in shapes for share in (0.2, 0.6)]
    for make, share, span in (*rows, (dockets.payouts, None, 0), (dockets.accelerated, 0.6, 750)):
        found = [default_band(make, share, 20_000, seed, span=span) for seed in SEEDS]
        names = ("coverage", "above", "open_ended", "excess_score")
        figures = (spread([getattr(each, name) for each in found]) for name in names)
        label = make.__name__ + (f", {span} days of filings" if span == 750 else "")
        chosen = ", ".join(sorted({each.model.split(",")[0] for each in found}))
        row(label, f"{share:.0%}" if share else "", *figures, chosen)
    heading("Loss over the truth's", "No pooling", "Partial", "Full")
    for kind in ("event", "duration", "amount"):
        row(kind, *map(spread, zip(*(pooling(kind, seed) for seed in SEEDS), strict=True)))


if __name__ == "__main__":
    main()
