"""What the two kinds that predict a band, duration and amount, answer alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from timecut.arrays import Floats, Mask
from timecut.errors import InputError, suggestion
from timecut.exhibits import Exhibit
from timecut.gate import Check
from timecut.kinds.band_exhibits import band_evidence, band_exhibits
from timecut.kinds.bands import EDGES, NAMES, WHERE, Bands, band_checks
from timecut.kinds.base import Claim, Columns, Kind, Metrics
from timecut.metrics.bands import gated_coverage, mean_score
from timecut.metrics.estimate import Estimate, mean_estimate, share_estimate, undefined
from timecut.models.band_choice import fit_band, overall_band
from timecut.models.base import Fitted, Model, Stated, Training
from timecut.models.encoder import level_text
from timecut.models.quantiles import Fit
from timecut.periods import DAYS_IN
from timecut.spec import Data
from timecut.wording import percent, percentile, rough_percent
lazy from timecut.reading import Table

BY_SEGMENT = (
    "coverage_closed_only",
    "lower_checkable",
    "upper_checkable",
    "width",
    "interval_score",
    "uno_concordance",
)


@dataclass(frozen=True)
class Banded(Kind):
    built_in: ClassVar[Mapping[str, Fit]]
    """Simplest first."""

    @property
    def headline(self) -> tuple[str, ...]:
        return ("coverage", "below_band", "above_band")

    @property
    def unit(self) -> str:
        """To follow a number in a sentence, with its leading space."""
        return ""

    @property
    def span(self) -> str:
        return " to ".join(map(percentile, self.target.band))

    def bands(self, frame: pd.DataFrame) -> Bands:
        return Bands.of(frame, self.target.band)

    def check_spec(self, data: Data) -> None:
        target = self.target
        if target.stated is not None and (not isinstance(target.stated, tuple) or len(target.stated) not in (2, 3)):
            raise InputError("stated must list the band's columns: [low, middle, high], or [low, high].")
        if len(set(target.stated_columns)) < len(target.stated_columns):
            raise InputError("stated must list different columns; give [low, high] if there is no middle.")
        for key in ("event", "options", "passages"):
            if getattr(target, key):
                raise InputError(f"{key} does not apply to a band. Remove it.")
        if target.model and not target.uri and "." not in target.model:
            if target.model not in self.built_in:
                raise InputError(
                    f"model {target.model!r} is not built in; use {', '.join(self.built_in)} or an MLflow URI."
                    + suggestion(target.model, self.built_in)
                )
            if target.params:
                raise InputError(f"the built-in model {target.model!r} takes no params. Remove them.")

    def read(self, table: Table) -> Columns:
        names = self.target.stated_columns
        stated = {name: pd.Series(table.numbers(name, endless=True)) for name in names}
        crossed = (
            {f"{names[0]} is above {names[-1]}": (stated[names[0]] > stated[names[-1]]).to_numpy()} if names else {}
        )
        return Columns(pd.Series(table.numbers(self.target.outcome)) if self.target.outcome else None, stated, crossed)

    def baseline(self, training: Training) -> Model:
        return overall_band(training, self.target.band)

    def fit(self, training: Training) -> Fitted:
        target = self.target
        if columns := target.stated_columns:
            return Fitted(Stated(dict(zip(_edge_names(len(columns)), columns, strict=True))))
        return fit_band(
            training, target, {target.model: self.built_in[target.model]} if target.model else self.built_in
        )

    def adopt(self, answer: pd.DataFrame) -> pd.DataFrame:
        named = answer.rename(columns=level_text)
        if {"low", "high"} <= set(named.columns):
            edges = named[[name for name in (*EDGES, "more_than") if name in named]]
        elif answer.shape[1] in (2, 3):
            edges = answer.set_axis(_edge_names(answer.shape[1]), axis=1)
        else:
            raise InputError(
                f"The model gives {answer.shape[1]} values for each case, which is no band. "
                "Log one that gives low, middle and high."
            )
        if any(dtype.kind not in "fiu" for dtype in edges.dtypes):
            raise InputError("The model gives labels, not a band. Log one that gives low, middle and high as numbers.")
        if crossed := int((edges["low"] > edges["high"]).sum()):
            raise InputError(
                f"The model's low is above its high in {crossed:,} of {len(edges):,} cases. "
                "Log one that sorts each case's edges."
            )
        return edges.astype(np.float64).reset_index(drop=True)

    def answered(self, predictions: pd.DataFrame) -> Mask:
        return predictions[["low", "high"]].notna().all(axis=1).to_numpy()

    def headline_metrics(self, scored: pd.DataFrame) -> Metrics:
        return _headline(self.bands(scored))

    def metrics(self, scored: pd.DataFrame, baseline: pd.DataFrame | None = None) -> Metrics:
        bands = self.bands(scored)
        n, finite = len(bands), np.isfinite(bands.low) & np.isfinite(bands.high)
        against = undefined("there is no training period to give a band for all cases", n)
        if baseline is not None:
            overall = self.bands(scored.assign(low=baseline["low"].to_numpy(), high=baseline["high"].to_numpy()))
            against = _difference(overall, bands)
        return {
            **_headline(bands),
            **{f"{edge.side}_checkable": share_estimate(edge.checkable.sum() / max(n, 1), n) for edge in bands.tails},
            "open_ended": share_estimate(np.count_nonzero(np.isinf(bands.high) | np.isinf(bands.low)) / max(n, 1), n),
            "width": mean_estimate(bands.high[finite] - bands.low[finite], within=(0, np.inf))
            if finite.any() or not n
            else undefined("every band is open-ended", n),
            "interval_score": _unless_open(bands.scores) or mean_score(bands.scores[~np.isnan(bands.scores)]),
            "interval_score_gain": against,
        }

    def segment_metrics(self, scored: pd.DataFrame) -> Metrics:
        """A segment's coverage means little without its width, and how much of it could be checked."""
        metrics = self.metrics(scored)
        return {name: metrics[name] for name in (*self.headline, *BY_SEGMENT) if name in metrics}

    def checks(self, scored: pd.DataFrame, metrics: Metrics) -> list[Check]:
        return band_checks(self.bands(scored), self.target.gate)

    def claims(self, scored: pd.DataFrame) -> list[Claim]:
        """One for each tail, and one for both, which may each be within the tolerance while coverage is not.

        Outcomes on an edge are shared out over the cases given, so ask for a segment's claims on its own cases.
        """
        bands = self.bands(scored)
        lower, upper = (edge.as_gated(share) for edge, share in zip(bands.tails, bands.shares, strict=True))

        def claim(key: str, description: str, share: float, happened: Floats, weight: Floats, edge: Floats) -> Claim:
            due = None if bands.follow_up is None else np.ceil(np.round(edge.clip(0) * DAYS_IN[self.target.unit], 6))
            stated = np.full(len(bands), share)
            return Claim(
                "coverage", key, description, stated, happened, self.target.gate.band_tolerance, weight, known_after=due
            )

        # Follow-up that reaches the upper edge has reached the lower one too.
        outside, weight = np.minimum(lower.beyond + upper.beyond, 1), upper.weight * (lower.weight > 0)
        return [
            claim("lower_tail", "fell below the band", bands.shares[0], lower.beyond, lower.weight, bands.low),
            claim("upper_tail", "fell above the band", bands.shares[1], upper.beyond, upper.weight, bands.high),
            claim("both_tails", "fell outside the band", sum(bands.shares), outside, weight, bands.high),
        ]

    def sentence(self, scored: pd.DataFrame, metrics: Metrics) -> str:
        bands = self.bands(scored)
        if not len(bands):
            return "No case can be scored yet."
        tails = [
            f"{rough_percent(found.value)} fell {WHERE[edge.side]} the band ({percent(share)} stated)"
            for edge, share in zip(bands.tails, bands.shares, strict=True)
            if (found := metrics[NAMES[edge.side]]).value is not None
        ]
        if (held := metrics["coverage"].value) is None:
            text = "Coverage cannot be checked yet" + "".join(f"; {part}" for part in tails)
        else:
            text = f"Bands meant to hold {percent(bands.stated)} of outcomes held {rough_percent(held)}: "
            text += " and ".join(tails)
            if (gated := gated_coverage(*bands.tails, bands.shares).value) is not None and held - gated >= 0.01:
                text += f". Many fell exactly on an edge; with those shared out, as the gate does, it is {gated:.0%}"
        parts = (f"{text}.", self._beyond_the_data(scored))
        return " ".join(reversed(parts) if held is None else parts).strip()

    def _beyond_the_data(self, scored: pd.DataFrame) -> str:
        open_ended = scored[np.isposinf(scored["high"])]
        if not len(open_ended):
            return ""
        which = "every case" if len(open_ended) == len(scored) else f"{len(open_ended):,} of {len(scored):,} cases"
        text = f"The {percentile(self.target.band[1])} is beyond the data for {which}"
        if "more_than" not in scored or not np.isfinite(least := open_ended["more_than"].min()):
            return f"{text}."
        shown = np.floor(least * 10) / 10
        return f"{text}: all that can be said is more than {shown:,.{0 if shown.is_integer() else 1}f}{self.unit}."

    def exhibits(self, scored: pd.DataFrame) -> list[Exhibit]:
        return band_exhibits(self.bands(scored), self.unit)

    def differences(self, challenger: pd.DataFrame, champion: pd.DataFrame) -> Metrics:
        return {"interval_score": _difference(self.bands(challenger), self.bands(champion))}

    def evidence(self, predictions: pd.DataFrame, scored: pd.DataFrame) -> pd.DataFrame:
        return band_evidence(self.bands(predictions).centre, self.bands(scored))


def _edge_names(count: int) -> list[str]:
    return [*EDGES] if count == 3 else ["low", "high"]


def _headline(bands: Bands) -> Metrics:
    return {"coverage": bands.coverage, **{NAMES[edge.side]: edge.estimate() for edge in bands.tails}}


def _unless_open(scores: Floats) -> Estimate | None:
    """Leaving out the open-ended bands would reward a model for them."""
    endless = np.count_nonzero(np.isinf(scores))
    return undefined(f"it is infinite: {endless:,} bands are open-ended", len(scores)) if endless else None


def _difference(one: Bands, other: Bands) -> Estimate:
    """In the interval score, on the cases to which both gave a band."""
    both = one.scores + other.scores
    return _unless_open(both) or mean_estimate((one.scores - other.scores)[~np.isnan(both)])
