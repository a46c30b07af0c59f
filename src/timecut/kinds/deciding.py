"""A kind of target, with a route for each case. It answers as the kind within does, and adds what routes bring."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Days, Mask
from timecut.decisions import figures
from timecut.decisions.cascade import Second, imported
from timecut.decisions.costs import error_costs
from timecut.decisions.exhibits import decision_exhibits
from timecut.decisions.figures import Decisions
from timecut.decisions.routes import ROUTES, Routed, fit_routes, probability_floor
from timecut.errors import InputError
from timecut.exhibits import Exhibit
from timecut.gate import Check
from timecut.kinds.base import Claim, Columns, Kind, Metrics
from timecut.kinds.probabilistic import Probabilistic, read_stated, scored_by
from timecut.metrics.estimate import Estimate
from timecut.models.base import Fitted, Model, Training
from timecut.periods import as_date
from timecut.spec import Data
from timecut.timerules import Timeline
lazy from timecut.reading import Table

MATERIAL = 0.2
"""Errors matter to the monitor once they are this much over what the floor allows: 6% against 5%."""


@dataclass(frozen=True)
class Deciding(Kind):
    within: Probabilistic

    @property
    def headline(self) -> tuple[str, ...]:
        return (*self.within.headline, "auto_share", "auto_accuracy")

    def check_spec(self, data: Data) -> None:
        target, cascade = self.target, self.target.cascade
        self.within.check_spec(data)
        if not target.triage and not target.costs:
            raise InputError("cascade needs triage or costs, which say what the first model may decide alone.")
        if all(keys and keys.probability_floor is not None for keys in (target.triage, target.costs)):
            raise InputError("give probability_floor once, in triage or in costs.")
        if cascade and cascade.call:
            imported(cascade.call)
        if options := self.within.listed:
            if target.costs:
                error_costs(target.costs, options)
            if cascade:
                Second.of(cascade, options, ())

    def question(self, data: Data) -> str:
        return self.within.question(data)

    def read(self, table: Table) -> Columns:
        own, cascade = self.within.read(table), self.target.cascade
        second = read_stated(table, cascade.stated_columns if cascade else ())
        return Columns(own.outcome, {**own.stated, **second.stated}, {**own.impossible, **second.impossible})

    def outcomes(self, saved: pd.Series[Any] | None, timeline: Timeline) -> pd.DataFrame:
        return self.within.outcomes(saved, timeline)

    def event_days(self, saved: pd.Series[Any] | None, timeline: Timeline) -> Days | None:
        return self.within.event_days(saved, timeline)

    def baseline(self, training: Training) -> Model:
        return Routed(self.within.baseline(training), None, probability_floor(self.target))

    def fit(self, training: Training) -> Fitted:
        early, late = self.parted(training)
        return self._routed(self.within.fit(early), late)

    def fit_estimator(self, estimator: Any, training: Training) -> Fitted:
        early, late = self.parted(training)
        return self._routed(self.within.fit_estimator(estimator, early), late)

    def recalibrate(self, model: Model, unseen: Training, method: str | None) -> Fitted:
        """The curve is fitted on the earlier cases, and the thresholds are certified anew on the later ones."""
        early, late = self._early_and_late(unseen)
        unrouted = model.model if isinstance(model, Routed) else model
        return self._routed(self.within.recalibrate(unrouted, early, method), late)

    def parted(self, training: Training) -> tuple[Training, Training]:
        """Stated predictions are fitted on nothing, so every case can certify them."""
        return self._early_and_late(training) if self.target.stated is None else (training, training)

    def complete(self, model: Model, unseen: Training) -> Fitted:
        return self._routed(Fitted(model), unseen)

    def _early_and_late(self, training: Training) -> tuple[Training, Training]:
        """The cases to fit on, and the later ones that are kept to certify that very model."""
        kept = int(len(training) * self.target.triage.certify_share) if self.target.triage else 0
        early = np.arange(len(training)) < len(training) - kept
        if early.all():
            return training, training.take(~early)
        # A training window counts back from the cut, so the cut moves to where these cases end.
        cut = as_date(training.matures[early].max()) + timedelta(1)
        return replace(training.take(early), cut=cut), training.take(~early)

    def _routed(self, fitted: Fitted, unseen: Training) -> Fitted:
        scored, unseen = scored_by(fitted.model, unseen)
        routes = fit_routes(fitted.model, scored, unseen.inputs, self.target)
        return Fitted(routes.model, fitted.notes + routes.notes, fitted.exhibits + routes.exhibits)

    def check_model(self, model: Model, training: Training) -> None:
        self.within.check_model(model, training)

    def answered(self, predictions: pd.DataFrame) -> Mask:
        return self.within.answered(predictions)

    def adopt(self, answer: pd.DataFrame) -> pd.DataFrame:
        return self.within.adopt(answer)

    def metrics(self, scored: pd.DataFrame, baseline: pd.DataFrame | None = None) -> Metrics:
        return self.within.metrics(scored, baseline) | figures.decision_metrics(Decisions(scored, self.target))

    def headline_metrics(self, scored: pd.DataFrame) -> Metrics:
        return self.within.headline_metrics(scored) | figures.headline_metrics(Decisions(scored, self.target))

    def checks(self, scored: pd.DataFrame, metrics: Metrics) -> list[Check]:
        floors = figures.floor_checks(Decisions(scored, self.target)) if len(scored) else []
        return [*self.within.checks(scored, metrics), *floors]

    def claims(self, scored: pd.DataFrame) -> list[Claim]:
        decisions = Decisions(scored, self.target)
        wrong = (~decisions.right).astype(np.float64)
        floors = [
            Claim(
                "triage",
                f"automatic_error_rate:{option}",
                f"were wrong (counting only those decided alone as {option})",
                np.broadcast_to(1 - floor, len(scored)),
                wrong,
                MATERIAL * (1 - floor),
                weight=decisions.automatic_as(at).astype(np.float64),
                only_excess=True,
            )
            for at, (option, floor) in enumerate(zip(decisions.answers.options, decisions.floors, strict=True))
        ]
        return [*self.within.claims(scored), *floors]

    def discrimination(self, scored: pd.DataFrame) -> Estimate | None:
        return self.within.discrimination(scored)

    def sentence(self, scored: pd.DataFrame, metrics: Metrics) -> str:
        routes = f" {figures.decision_sentence(Decisions(scored, self.target))}" if len(scored) else ""
        return self.within.sentence(scored, metrics) + routes

    def exhibits(self, scored: pd.DataFrame) -> list[Exhibit]:
        return [*self.within.exhibits(scored), *decision_exhibits(Decisions(scored, self.target))]

    def differences(self, challenger: pd.DataFrame, champion: pd.DataFrame) -> Metrics:
        return self.within.differences(challenger, champion)

    def evidence(self, predictions: pd.DataFrame, scored: pd.DataFrame) -> pd.DataFrame:
        """Adds how often the holdout's decisions for the same option, on the same route, were right."""
        past, new = Decisions(scored, self.target), Decisions(predictions, self.target)
        cells = [each.decision * len(ROUTES) + each.route for each in (past, new)]
        seen = pd.Series(past.right).groupby(cells[0]).agg(["size", "mean"]).reindex(cells[1])
        return self.within.evidence(predictions, scored).assign(
            evidence_route_cases=seen["size"].fillna(0).to_numpy(np.int64),
            evidence_route_accuracy=seen["mean"].to_numpy(np.float64),
        )
