"""The evidence on bands: stated against observed quantiles, and predicted against Kaplan-Meier curves."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from timecut.arrays import Floats, Ints
from timecut.exhibits import Chart, Exhibit, Listing, Series
from timecut.kinds.bands import Bands
from timecut.metrics.bands import tail
from timecut.metrics.estimate import FEW, Estimate, undefined
from timecut.metrics.survival import kaplan_meier
from timecut.models.quantiles import middle_level, reach_of
from timecut.wording import percent, percentile

LEAST_IN_BIN = 100
BINS, CURVES, POINTS = 5, 3, 80


def band_exhibits(bands: Bands, unit: str) -> list[Exhibit]:
    bands = bands.take(~np.isnan(bands.low) & ~np.isnan(bands.high))
    if not len(bands):
        return []
    bins = _bins(bands, _breaks(bands, BINS))
    timed = bands.follow_up is not None
    return [
        _shares_chart(bands),
        *([_curves_chart(bands, unit)] if timed else []),
        *([_quantiles_chart(bins, unit)] if len(bins) > 1 else []),
        *([_closed_only_listing(bands)] if timed else []),
        _bins_listing(bins, unit),
    ]


def band_evidence(centres: Floats, bands: Bands) -> pd.DataFrame:
    """For each new band: the coverage of the holdout's bands of like size."""
    breaks = _breaks(bands, BINS)
    held = _bin_of(bands.centre, breaks)
    found = [bands.take(held == at).coverage for at in range(len(breaks) + 1)]
    table = pd.DataFrame(
        [(seen.n, bands.stated, seen.value, seen.low, seen.high) for seen in (*found, undefined("no band"))],
        columns=[f"evidence_{name}" for name in ("cases", "stated", "observed", "low", "high")],
        dtype=np.float64,
    )
    return table.iloc[_bin_of(centres, breaks)].reset_index(drop=True).astype({"evidence_cases": np.int64})


def _breaks(bands: Bands, most: int) -> Floats:
    """The upper ends of all but the last of some bins of about equal size. Ties stay together."""
    centres = np.sort(bands.centre[~np.isnan(bands.centre)])
    count = min(most, len(centres) // LEAST_IN_BIN)
    ends = np.unique(centres[np.arange(1, count) * len(centres) // max(count, 1) - 1])
    return ends[ends < centres[-1]] if len(ends) else ends


def _bin_of(centres: Floats, breaks: Floats) -> Ints:
    return np.where(np.isnan(centres), -1, np.searchsorted(breaks, centres))


def _bins(bands: Bands, breaks: Floats) -> list[Bands]:
    held = _bin_of(bands.centre, breaks)
    return [bands.take(held == at) for at in range(len(breaks) + 1)]


def _stated(bands: Bands) -> list[tuple[float, Floats]]:
    """Each stated level, with its quantile for every case."""
    middle = [] if np.isnan(bands.middle).all() else [(middle_level(bands.levels), bands.middle)]
    return [(bands.levels[0], bands.low), *middle, (bands.levels[1], bands.high)]


def _typical(values: Floats) -> float:
    return float(np.nanquantile(values, 0.5, method="lower"))


def _observed(bands: Bands, level: float) -> float:
    quantile = float(kaplan_meier(bands.time, bands.closed).quantile(np.array([level]))[0])
    return quantile if quantile <= reach_of(bands.follow_up) else np.inf


def _points(label: str, pairs: Iterable[tuple[float, float]]) -> Series:
    finite = [pair for pair in pairs if np.isfinite(pair).all()]
    return Series(label, "points", tuple(x for x, _ in finite), tuple(y for _, y in finite))


def _estimates(label: str, levels: Sequence[float], found: Sequence[Estimate]) -> Series:
    values, lows, highs = (tuple(getattr(each, name) for each in found) for name in ("value", "low", "high"))
    return Series(label, "points", tuple(levels), values, lows, highs, tuple(each.n < FEW for each in found))


def _shares_chart(bands: Bands) -> Chart:
    def series(label: str, cases: Bands, follow_up: Floats | None) -> Series:
        found = [tail("lower", cases.outcome, edge, follow_up).as_gated(level) for level, edge in _stated(cases)]
        return _estimates(label, [level for level, _ in _stated(cases)], [each.estimate() for each in found])

    drawn = [Series("As stated", "guide", (0.0, 1.0), (0.0, 1.0)), series("All cases", bands, bands.follow_up)]
    if bands.follow_up is not None and 0 < bands.closed.sum() < len(bands):
        drawn.append(series("Closed cases only (biased)", bands.take(bands.closed), None))
    return Chart(
        "band_shares",
        "Stated against observed quantiles",
        "The share of outcomes below each stated quantile, with its 95% interval. On the diagonal, the band is right. "
        "Outcomes exactly on a quantile are shared out as in the gate. One that cannot be checked has no point.",
        "Stated share below",
        "Observed share below",
        tuple(drawn),
        "share",
        "share",
    )


def _quantiles_chart(bins: Sequence[Bands], unit: str) -> Chart:
    pairs: dict[float, list[tuple[float, float]]] = {}
    for cases in bins:
        for level, edge in _stated(cases):
            pairs.setdefault(level, []).append((_typical(edge), _observed(cases, level)))
    drawn = [_points(percentile(level), found) for level, found in sorted(pairs.items())]
    reached = [float(value) for series in drawn for value in (*series.x, *series.y) if value is not None] or [0.0]
    ends = (min(reached), max(reached))
    return Chart(
        "band_quantiles",
        "Quantiles, from the lowest bands to the highest",
        "Cases are binned by their band. Each point sets a bin's median stated quantile against the quantile of its "
        "outcomes. A bin mixes unlike cases, so even right bands leave the outer points a little off the diagonal.",
        f"Stated{unit}",
        f"Observed{unit}",
        (Series("As stated", "guide", ends, ends), *drawn),
    )


def _curves_chart(bands: Bands, unit: str) -> Chart:
    bins = _bins(bands, _breaks(bands, CURVES))
    drawn = []
    for name, cases in zip(
        (("All",), ("Faster", "Slower"), ("Fastest", "Middle", "Slowest"))[len(bins) - 1], bins, strict=True
    ):
        times = np.linspace(0, min(reach_of(cases.follow_up), cases.time.max()), POINTS)
        still_open = 1 - kaplan_meier(cases.time, cases.closed).at(times)
        x, y = (tuple(values.round(4).tolist()) for values in (times, still_open))
        drawn.append(Series(f"{name}: Kaplan-Meier", "step", x, y))
        drawn.append(_points(f"{name}: predicted", ((_typical(edge), 1 - level) for level, edge in _stated(cases))))
    return Chart(
        "survival",
        "Predicted against Kaplan-Meier curves",
        "Cases are binned by their predicted duration. A line is the share of a bin still open; its points are the "
        "bin's median stated quantiles, which should lie near it. An open-ended edge has no point.",
        f"Time since opening ({unit.strip()})",
        "Share still open",
        tuple(drawn),
        y_scale="share",
    )


def _closed_only_listing(bands: Bands) -> Listing:
    right = (bands.coverage, *(edge.estimate() for edge in bands.tails))
    columns = ("Outcome", "Stated", "With open cases", "Closed cases only")
    names = ("Inside the band", "Below", "Above")
    return Listing(
        "closed_only",
        "Why open cases count",
        f"{(~bands.closed).sum():,} of {len(bands):,} cases are still open, and they are the slow ones. The closed "
        "cases alone hide overruns; that column is for comparison, and the gate does not use it.",
        columns,
        tuple(zip(names, (bands.stated, *bands.shares), right, bands.closed_only, strict=True)),
        columns[1:],
    )


def _bins_listing(bins: Sequence[Bands], unit: str) -> Listing:
    def shown(edges: Floats) -> float | str:
        return typical if np.isfinite(typical := _typical(edges)) else "open-ended"

    levels = bins[0].levels
    columns = ("Cases", *(f"Median {percentile(level)}" for level in levels), "Inside", "Below", "Above")
    return Listing(
        "band_bins",
        "Coverage, from the lowest bands to the highest",
        f"Each row should have {percent(bins[0].stated)} inside. An outcome on an edge counts as inside."
        + (f" Edges are in{unit}." if unit else ""),
        columns,
        tuple(
            (
                len(cases),
                shown(cases.low),
                shown(cases.high),
                cases.coverage,
                *(edge.estimate() for edge in cases.tails),
            )
            for cases in bins
        ),
        columns[3:],
    )
