"""A duration: a band for the time from opening to closing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from timecut.arrays import Floats, Mask
from timecut.errors import InputError
from timecut.kinds.banded import Banded
from timecut.kinds.bands import Bands
from timecut.kinds.base import Metrics
from timecut.metrics.bands import CHECKABLE_SHARE
from timecut.metrics.concordance import concordance, uno_concordance
from timecut.metrics.estimate import Estimate, share_estimate
from timecut.models.boosted_bands import fit_boosted_hazard
from timecut.models.cox import fit_cox
from timecut.models.group_curves import fit_group_curves, fit_one_curve
from timecut.models.pooling import fit_pooled_bands
from timecut.models.quantiles import Fit
from timecut.spec import Data
from timecut.timerules import Timeline, duration_outcomes


@dataclass(frozen=True)
class Duration(Banded):
    built_in: ClassVar[Mapping[str, Fit]] = {
        "overall": fit_one_curve,
        "kaplan_meier": fit_group_curves,
        "cox": fit_cox,
        "pooled": fit_pooled_bands,
        "boosting": fit_boosted_hazard,
    }

    @property
    def headline(self) -> tuple[str, ...]:
        return (*super().headline, "concordance")

    @property
    def unit(self) -> str:
        return f" {self.target.unit}"

    def check_spec(self, data: Data) -> None:
        target = self.target
        if not data.closed:
            raise InputError("a duration runs from opened to closed, so it needs the key data.closed.")
        if target.horizon is not None:
            raise InputError("horizon does not apply to a duration, which is followed to the as-of date. Remove it.")
        if target.outcome:
            raise InputError("outcome does not apply to a duration, which runs from opened to closed. Remove it.")
        if target.model and not target.uri and "." in target.model:
            raise InputError(
                f"model: a scikit-learn estimator cannot learn from open cases; use {', '.join(self.built_in)} "
                "or an MLflow URI."
            )
        super().check_spec(data)

    def question(self, data: Data) -> str:
        return f"a {self.span} band for the {self.target.unit} from opening to closing"

    def outcomes(self, saved: pd.Series[Any] | None, timeline: Timeline) -> pd.DataFrame:
        return duration_outcomes(timeline, self.target.unit)

    def headline_metrics(self, scored: pd.DataFrame) -> Metrics:
        return {**super().headline_metrics(scored), "concordance": self.discrimination(scored)}

    def metrics(self, scored: pd.DataFrame, baseline: pd.DataFrame | None = None) -> Metrics:
        bands = self.bands(scored)
        ranked = _ranked(bands)
        names = ("coverage_closed_only", "below_band_closed_only", "above_band_closed_only")
        return {
            **super().metrics(scored, baseline),
            **dict(zip(names, bands.closed_only, strict=True)),
            "still_open": share_estimate((~bands.closed).sum() / max(len(bands), 1), len(bands)),
            "concordance": concordance(*ranked),
            "uno_concordance": uno_concordance(*ranked, least_followed=CHECKABLE_SHARE),
        }

    def discrimination(self, scored: pd.DataFrame) -> Estimate:
        return concordance(*_ranked(self.bands(scored)))


def _ranked(bands: Bands) -> tuple[Floats, Mask, Floats]:
    """The arguments of a concordance."""
    given = ~np.isnan(bands.centre)
    return bands.time[given], bands.closed[given], bands.centre[given]
