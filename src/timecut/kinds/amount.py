"""An amount: a band for a number that is known by the horizon, such as a payout."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from timecut.errors import InputError
from timecut.kinds.banded import Banded
from timecut.kinds.base import horizon_phrase, require_horizon
from timecut.models.band_choice import fit_band
from timecut.models.base import Fitted, Training
from timecut.models.boosted_bands import fit_boosted_quantiles
from timecut.models.given_bands import fit_given_regressor
from timecut.models.group_curves import fit_group_curves, fit_one_curve
from timecut.models.pooling import fit_pooled_bands
from timecut.models.quantiles import Fit
from timecut.spec import Data


@dataclass(frozen=True)
class Amount(Banded):
    built_in: ClassVar[Mapping[str, Fit]] = {
        "overall": fit_one_curve,
        "quantiles": fit_group_curves,
        "pooled": fit_pooled_bands,
        "boosting": fit_boosted_quantiles,
    }

    def check_spec(self, data: Data) -> None:
        require_horizon(self.target)
        if not self.target.outcome:
            raise InputError("outcome is required: the column that holds the amount.")
        super().check_spec(data)

    def question(self, data: Data) -> str:
        when = horizon_phrase(self.target)
        condition = f", if the case closes {when or 'on the day it opens'}" if data.closed else f" {when}"
        return f"a {self.span} band for {self.target.outcome}{condition}".rstrip()

    def fit_estimator(self, estimator: Any, training: Training) -> Fitted:
        if hasattr(estimator, "predict_proba") or not hasattr(estimator, "predict"):
            raise InputError(f"{type(estimator).__name__} is not a regressor, which an amount needs.")
        return fit_band(training, self.target, {"given": partial(fit_given_regressor, estimator, self.target.band)})
