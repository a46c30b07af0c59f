"""The figures and tables that show where a choice's answers can be taken at their word."""

from itertools import pairwise

import numpy as np

from timecut.arrays import Mask
from timecut.decisions.settings import PROBABILITY_FLOOR
from timecut.exhibits import Cell, Listing
from timecut.kinds.base import Metrics
from timecut.metrics.calibration import Bins, ece
from timecut.metrics.choice import SLACK, share_of, two_compete, two_peaks
from timecut.metrics.scores import brier
from timecut.models.answers import Answers

BUCKETS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
DOUBTS = {
    "contested": "Unsure, and two options compete: a rule for telling them apart may help.",
    "diffuse": "Unsure, and nothing fits: an option may be missing.",
    "two_peaks": "Low and high levels are both likely, so the mean is a level that is not.",
}


def bucket_listing(answers: Answers) -> Listing:
    right, top = answers.top_label
    bins = Bins.of(right, top, np.searchsorted(BUCKETS, top + SLACK, "right"))
    names = [f"under {BUCKETS[0]:.0%}", *(f"{low:.0%} to {high:.0%}" for low, high in pairwise((*BUCKETS, 1)))]
    cells = zip(bins.cases.tolist(), bins.stated.tolist(), bins.intervals, strict=True)
    filled = dict(zip(bins.index.tolist(), cells, strict=True))
    return Listing(
        "buckets",
        "Claimed against observed",
        "How often the top label was right, by the probability claimed for it.",
        ("Given", "Cases", "Claimed", "Observed"),
        tuple((name, *filled.get(at, (0, None, None))) for at, name in enumerate(names)),
        shares=("Claimed", "Observed"),
    )


def option_metrics(answers: Answers, at: int) -> Metrics:
    """`accuracy` is among the cases where the option was the top label; the others take its probability in all."""
    happened, stated = answers.of_option(at)
    accuracy = share_of(answers.right[answers.chosen == at], "it was never the top label")
    return {"accuracy": accuracy, "ece": ece(happened, stated), "brier": brier(happened, stated)}


def option_listing(answers: Answers) -> Listing:
    rows: list[tuple[Cell, ...]] = []
    for at, option in enumerate(answers.options):
        happened, stated = answers.of_option(at)
        chosen, figures = int((answers.chosen == at).sum()), option_metrics(answers, at).values()
        rows.append((option, float(stated.mean()), share_of(happened == 1), chosen, *figures))
    return Listing(
        "options",
        "Each option",
        "Accuracy is among the cases that had the option as their top label. The other figures judge its probability "
        "in every case.",
        ("Option", "Mean stated", "Observed", "Top label in", "Accuracy", "ECE", "Brier"),
        tuple(rows),
        shares=("Mean stated", "Observed", "Accuracy"),
    )


def _doubts(answers: Answers, *, ordered: bool) -> dict[str, Mask]:
    """The answers that have each kind of doubt in DOUBTS."""
    unsure, compete = answers.top < PROBABILITY_FLOOR - SLACK, two_compete(answers.probabilities)
    peaks = {"two_peaks": two_peaks(answers.probabilities)} if ordered else {}
    return {"contested": unsure & compete, "diffuse": unsure & ~compete, **peaks}


def doubt_metrics(answers: Answers, *, ordered: bool) -> Metrics:
    return {name: share_of(held) for name, held in _doubts(answers, ordered=ordered).items()}


def doubt_listing(answers: Answers, *, ordered: bool) -> Listing:
    return Listing(
        "doubts",
        "Answers in doubt",
        f"An answer is unsure if its top label has under {PROBABILITY_FLOOR:.0%}.",
        ("Doubt", "Cases", "Share", "Meaning"),
        tuple(
            (name.replace("_", " "), int(held.sum()), float(held.mean()), DOUBTS[name])
            for name, held in _doubts(answers, ordered=ordered).items()
        ),
        shares=("Share",),
    )
