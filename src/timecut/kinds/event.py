"""An event: the chance that something happens by the horizon."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Days, Floats
from timecut.errors import CannotFit, InputError
from timecut.exhibits import Chart, Exhibit, Series
from timecut.gate import Check, count_check, threshold_check
from timecut.kinds.base import Claim, Columns, Metrics, horizon_phrase, require_horizon, require_known_model
from timecut.kinds.probabilistic import Probabilistic, read_stated, refuse_misspelt, scored_by
from timecut.kinds.reliability import decimals_beside, ece_check, reliability_exhibits, reliability_sentence
from timecut.metrics.calibration import ece, ece_difference, ece_equal_mass, ece_if_perfect
from timecut.metrics.choice import ROUNDING
from timecut.metrics.estimate import Estimate, mean_estimate, share_estimate, undefined
from timecut.metrics.logistic import calibration_intercept, calibration_slope
from timecut.metrics.ranking import auc, auc_difference, roc_curve
from timecut.metrics.scores import brier, brier_parts, log_loss, skill
from timecut.models.answers import YES_NO, option_codes, option_key
from timecut.models.base import Fitted, Model, Stated, Training
from timecut.models.classifiers import BUILT_IN, Fit, fit_given
from timecut.models.event import BaseRate, EventModel, fit_event
from timecut.models.pooling import fit_pooled_event
from timecut.models.recalibration import Recalibrated, choose_method, fit_curve
from timecut.spec import Data
from timecut.timerules import NO_DAY, Timeline, event_outcomes
lazy from timecut.reading import Table

HAPPENED = "had the event"
YES_VALUES, NO_VALUES = ("1", "true", "yes", "y"), ("0", "false", "no", "n")


@dataclass(frozen=True)
class Event(Probabilistic):
    @property
    def headline(self) -> tuple[str, ...]:
        return ("ece", "auc", "brier")

    @property
    def listed(self) -> tuple[str, ...]:
        return YES_NO

    def forecast(self, scored: pd.DataFrame) -> tuple[Floats, Floats]:
        return scored["outcome"].to_numpy(np.float64), scored["probability"].to_numpy(np.float64)

    def check_spec(self, data: Data) -> None:
        target = self.target
        require_horizon(target)
        if not target.outcome and (target.event or not data.closed):
            raise InputError("outcome is required: the column that says what happened.")
        if target.stated is not None and not isinstance(target.stated, str):
            raise InputError("stated must be one column, with the probability of the event.")
        require_known_model(target, [*self._built_in, "evidence"])

    def question(self, data: Data) -> str:
        target = self.target
        values = " or ".join(map(str, target.event)) or "yes"
        what = "closes" if data.closed else "has"
        if target.outcome:
            what += f"{' with' if data.closed else ''} {target.outcome} = {values}"
        return f"the chance that a case {what} {horizon_phrase(target)}".rstrip()

    def read(self, table: Table) -> Columns:
        outcome = pd.Series(self._happened(table, self.target.outcome)) if self.target.outcome else None
        return replace(read_stated(table, self.target.stated_columns), outcome=outcome)

    def _happened(self, table: Table, column: str) -> Floats:
        event = self.target.event
        if not event:
            return table.flags(column)
        wanted = [option_key(value) for value in event]
        if set(wanted) <= {
            *YES_VALUES,
            *NO_VALUES,
        }:  # The spec's yes is the file's 1 or TRUE too, if it holds only such values.
            try:
                flags = table.flags(column)
                return np.where(np.isnan(flags), np.nan, np.isin(flags, [value in YES_VALUES for value in wanted]))
            except InputError:
                if all(isinstance(value, bool) for value in event):
                    raise
        if any(isinstance(value, str) for value in event):
            values = table.labels(column)
            refuse_misspelt(
                [*map(str, event)], [*values.cat.categories], f"{table.name}: no case has {column}", "event"
            )
        else:
            values = table.feature(column)
        codes = option_codes(values, wanted)
        return np.where(codes < 0, np.nan, codes < len(wanted))

    def outcomes(self, saved: pd.Series[Any] | None, timeline: Timeline) -> pd.DataFrame:
        return pd.DataFrame({"outcome": event_outcomes(saved, timeline)})

    def event_days(self, saved: pd.Series[Any] | None, timeline: Timeline) -> Days | None:
        if timeline.closed is None:
            return None
        happened = timeline.closed_in_time if saved is None else timeline.closed_in_time & (saved.to_numpy() == 1)
        return np.where(happened, timeline.closed, NO_DAY)

    def baseline(self, training: Training) -> Model:
        if not len(training):
            raise CannotFit("no case had matured before the cut")
        return BaseRate(float(training.y.mean()))

    def fit(self, training: Training) -> Fitted:
        target = self.target
        if isinstance(target.stated, str):
            return Fitted(Stated({"probability": target.stated}))
        return fit_event(
            self._with_groups(training), self._candidates(self._built_in), windows=target.train_window is None
        )

    @property
    def _built_in(self) -> dict[str, Fit]:
        """The first is kept unless another does clearly better."""
        pooled: dict[str, Fit] = {"pooled": partial(fit_pooled_event, groups=self.target.groups)}
        return pooled | BUILT_IN if self.target.groups else BUILT_IN | pooled

    def fit_estimator(self, estimator: Any, training: Training) -> Fitted:
        features = training.inputs[[*training.features]]
        return Fitted(EventModel(fit_given(estimator, features, training.y.astype(np.int64), 2)))

    def adopt(self, answer: pd.DataFrame) -> pd.DataFrame:
        names = [option_key(name) for name in answer.columns]
        wanted = [option_key(value) for value in self.target.event]
        # A model may have learned the outcome's own values, or a yes or no made from them.
        columns = (
            [at for at, name in enumerate(names) if name == "probability"]
            or [at for at, name in enumerate(names) if name in wanted and len(names) > 1]
            or [at for at, name in enumerate(names) if name in YES_VALUES and len(names) == 2]
            or ([0] if len(names) == 1 else [])
        )
        if not columns:
            raise InputError(
                f"The model's classes are {', '.join(map(str, answer.columns))}, and none is the event. "
                "List the event's classes in the target's key event, or train on 0 and 1."
            )
        chosen = answer.iloc[:, columns]
        if any(dtype.kind != "f" for dtype in chosen.dtypes) or (
            len(names) == 1 and len(chosen) >= 20 and chosen.isin([0.0, 1.0]).all(axis=None)
        ):
            raise InputError("The model gives labels, not probabilities. Log one that has predict_proba.")
        probability = chosen.sum(axis=1, skipna=False).to_numpy(np.float64)
        if ((probability < 0) | (probability > 1 + ROUNDING)).any():
            raise InputError("The model gives numbers outside 0 to 1, so they are not probabilities.")
        return pd.DataFrame({"probability": probability.clip(0, 1)})

    def metrics(self, scored: pd.DataFrame, baseline: pd.DataFrame | None = None) -> Metrics:
        outcome, stated = self.forecast(scored)
        parts = brier_parts(outcome, stated)
        return {
            **self.headline_metrics(scored),
            "ece_if_perfect": ece_if_perfect(stated),
            "ece_equal_mass": ece_equal_mass(outcome, stated),
            "brier_reliability": parts.reliability,
            "brier_resolution": parts.resolution,
            "brier_uncertainty": parts.uncertainty,
            "brier_skill": undefined("there is no training period to give a base rate", len(outcome))
            if baseline is None
            else skill((stated - outcome) ** 2, (baseline["probability"].to_numpy() - outcome) ** 2),
            "log_loss": log_loss(outcome, stated),
            "calibration_intercept": calibration_intercept(outcome, stated),
            "calibration_slope": calibration_slope(outcome, stated),
            "event_rate": share_estimate(outcome.sum() / max(len(outcome), 1), len(outcome)),
            "mean_probability": mean_estimate(stated, within=(0, 1)),
        }

    def headline_metrics(self, scored: pd.DataFrame) -> Metrics:
        outcome, stated = self.forecast(scored)
        return {"ece": ece(outcome, stated), "auc": auc(outcome, stated), "brier": brier(outcome, stated)}

    def checks(self, scored: pd.DataFrame, metrics: Metrics) -> list[Check]:
        gate, events = self.target.gate, int(scored["outcome"].sum())
        return [
            ece_check(metrics["ece"], metrics["ece_if_perfect"], gate.max_ece),
            _auc_check(metrics["auc"], gate.min_auc),
            count_check("events", events, "events", gate.min_cases),
            count_check("non_events", len(scored) - events, "non-events", gate.min_cases),
        ]

    def claims(self, scored: pd.DataFrame) -> list[Claim]:
        outcome, stated = self.forecast(scored)
        return [Claim("calibration", "event_rate", HAPPENED, stated, outcome, self.target.gate.max_ece)]

    def sentence(self, scored: pd.DataFrame, metrics: Metrics) -> str:
        return reliability_sentence(*self.forecast(scored), f"{HAPPENED} {horizon_phrase(self.target)}".rstrip())

    def exhibits(self, scored: pd.DataFrame) -> list[Exhibit]:
        outcome, stated = self.forecast(scored)
        ranked = [_roc_chart(outcome, stated)] if 0 < outcome.sum() < len(outcome) else []
        return [*reliability_exhibits(outcome, stated, HAPPENED), *ranked]

    def differences(self, challenger: pd.DataFrame, champion: pd.DataFrame) -> Metrics:
        (outcome, new), (_, old) = self.forecast(challenger), self.forecast(champion)
        return {
            "brier": mean_estimate((new - outcome) ** 2 - (old - outcome) ** 2),
            "auc": auc_difference(outcome, new, old),
            "ece": ece_difference(outcome, new, old),
        }

    def recalibrate(self, model: Model, unseen: Training, method: str | None) -> Fitted:
        scored, unseen = scored_by(model, unseen)
        outcome, stated = self.forecast(scored)
        method = method or choose_method(outcome, stated, unseen.opened, unseen.matures) or "platt"
        return Fitted(Recalibrated(model, fit_curve(method, outcome, stated)))


def _auc_check(ranking: Estimate, least: float) -> Check:
    if ranking.value is None or ranking.low is None or ranking.high is None:
        return Check("auc", "too_few", f"AUC cannot be computed: {ranking.reason}.")
    met = ranking.value >= least - 1e-12
    digits = decimals_beside(least, ranking.value, ranking.low, ranking.high)
    return threshold_check(
        "auc",
        f"AUC is {ranking.value:.{digits}f} ({ranking.low:.{digits}f} to {ranking.high:.{digits}f}), "
        f"{'at or above' if met else 'under'} the {least:g} required",
        met=met,
        clear=ranking.low >= least,
        beyond_chance=ranking.high < least,
    )


def _roc_chart(outcome: Floats, stated: Floats) -> Chart:
    x, y = (tuple(shares.round(4).tolist()) for shares in roc_curve(outcome, stated))
    return Chart(
        "roc",
        "Ranking (ROC)",
        "Going from the highest probability down, the share of events caught against the share of non-events "
        "caught with them. AUC is the area under the curve.",
        "Share of non-events",
        "Share of events",
        (Series("Chance", "guide", (0.0, 1.0), (0.0, 1.0)), Series("Model", "line", x, y)),
        "share",
        "share",
    )
