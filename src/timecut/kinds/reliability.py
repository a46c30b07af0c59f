"""The gate's check and the evidence for any stated probability, be it an event's or a top label's."""

import numpy as np
import pandas as pd

from timecut.arrays import Floats
from timecut.exhibits import Chart, Listing, Series
from timecut.gate import Check, threshold_check
from timecut.metrics.calibration import BINS, Bins, equal_mass, equal_width
from timecut.metrics.estimate import Estimate
from timecut.metrics.scores import isotonic_bins
from timecut.wording import counted, rough_percent

THIN_BIN = 30


def decimals_beside(threshold: float, *figures: float) -> int:
    """Three, or five where a figure rounded onto its threshold would seem to contradict its verdict."""
    return 5 if any(abs(figure - threshold) < 5e-4 for figure in figures) else 3


def ece_check(ece: Estimate, if_perfect: Estimate, most: float, *, label: str = "ECE") -> Check:
    if ece.value is None or ece.high is None or if_perfect.high is None:
        return Check("ece", "too_few", f"{label} cannot be computed: {ece.reason}.")
    met = ece.value <= most + 1e-12
    return threshold_check(
        "ece",
        f"Stated probabilities are off by {ece.value:.{decimals_beside(most, ece.value)}f} on average ({label}), "
        f"{'within' if met else 'over'} the limit of {most:g}",
        met=met,
        clear=ece.high <= most,
        beyond_chance=ece.value > if_perfect.high,
    )


def reliability_sentence(outcome: Floats, stated: Floats, what: str) -> str:
    """The bin that adds most to the ECE, in words: the evidence is never picked to flatter."""
    if not len(outcome):
        return "No case could be scored yet."
    bins = Bins.of(outcome, stated, equal_width(stated))
    at = np.argmax(bins.cases * np.abs(bins.gaps))
    given, seen = rough_percent(bins.stated[at]), rough_percent(bins.observed[at])
    return f"Of {counted(bins.cases[at], 'case')} given about {given}, {seen} {what}."


def reliability_exhibits(outcome: Floats, stated: Floats, what: str) -> list[Chart | Listing]:
    """The reliability diagram, its table, and the two views that do not depend on the ten fixed bins."""
    if not len(outcome):
        return []
    bins = Bins.of(outcome, stated, equal_width(stated))
    by_mass, free = Bins.of(outcome, stated, equal_mass(stated)), isotonic_bins(outcome, stated)
    shown = np.unique(np.linspace(0, len(free.cases) - 1, 100).astype(int))
    curve = Series("Isotonic fit", "line", _rounded(free.stated[shown]), _rounded(free.observed[shown]))
    top = min(1.15 * float(max(by_mass.stated.max(), by_mass.observed.max(), np.quantile(stated, 0.999))), 1)
    return [
        _diagram(
            "reliability",
            "Stated against observed",
            f"Each point is a bin of cases, with its 95% interval; a bin of under {THIN_BIN} is marked as thin. "
            "Points on the diagonal can be taken at face value.",
            what,
            (_diagonal(1), _points("Ten equal-width bins", bins)),
        ),
        Listing(
            "reliability_table",
            "Stated against observed, by bin",
            f"The share of cases that {what}, for each range of stated probability.",
            ("Given", "Cases", "Mean stated", "Observed", "Note"),
            tuple(
                (f"{at / BINS:.0%} to {(at + 1) / BINS:.0%}", cases, mean, seen, "thin" if cases < THIN_BIN else "")
                for at, cases, mean, seen in zip(
                    bins.index.tolist(), bins.cases.tolist(), bins.stated.tolist(), bins.intervals, strict=True
                )
            ),
            shares=("Mean stated", "Observed"),
        ),
        _diagram(
            "reliability_free",
            "Without fixed bins",
            "Bins of equally many cases, and the best rising curve. They show what one wide bin hides, "
            "as when events are rare.",
            what,
            (_diagonal(top), curve, _points("Equal-mass bins", by_mass)),
        ),
    ]


def bin_evidence(new: Floats, outcome: Floats, stated: Floats) -> pd.DataFrame:
    """For each new probability: what happened to the holdout cases in its bin."""
    bins = Bins.of(outcome, stated, equal_width(stated))
    table = pd.DataFrame(
        {
            "evidence_cases": bins.cases,
            "evidence_stated": bins.stated,
            "evidence_observed": bins.observed,
            "evidence_low": [seen.low for seen in bins.intervals],
            "evidence_high": [seen.high for seen in bins.intervals],
        },
        index=bins.index,
    )
    found = table.reindex(np.where(np.isnan(new), -1, equal_width(np.nan_to_num(new)))).reset_index(drop=True)
    return found.assign(evidence_cases=found["evidence_cases"].fillna(0).astype(np.int64))


def _diagram(key: str, title: str, caption: str, what: str, series: tuple[Series, ...]) -> Chart:
    return Chart(key, title, caption, "Stated probability", f"Share that {what}", series, "share", "share")


def _diagonal(top: float) -> Series:
    return Series("Perfect calibration", "guide", (0.0, top), (0.0, top))


def _points(label: str, bins: Bins) -> Series:
    low, high = zip(*((seen.low, seen.high) for seen in bins.intervals), strict=True)
    thin = tuple((bins.cases < THIN_BIN).tolist())
    return Series(label, "points", _rounded(bins.stated), _rounded(bins.observed), low, high, thin)


def _rounded(values: Floats) -> tuple[float, ...]:
    return tuple(values.round(5).tolist())
