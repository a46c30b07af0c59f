"""Every tested signal of one target, from its cases and its reference."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from timecut.decisions.routes import ROUTES
from timecut.drift.claims import Tally, claim_evidence, due_months, tally
from timecut.drift.discrimination import ranking_evidence, rankings
from timecut.drift.early import Arrivals, early_evidence
from timecut.drift.inputs import column_evidence, measure, only_growth_of
from timecut.drift.months import month_number
from timecut.drift.observed import Counted, Observed, Profile
from timecut.drift.reference import ROUTE, Reference
from timecut.drift.sequential import Evidence
from timecut.kinds.base import Claim


@dataclass(frozen=True)
class Signals:
    reference: Reference
    observed: Observed

    @property
    def span(self) -> tuple[int, int]:
        """The first and last month watched."""
        return self.reference.first_month, self.observed.last_month

    @property
    def evidence(self) -> list[Evidence]:
        """Features come first, so that the other alerts of a month can name those that moved."""
        return [*self.features, *self.predictions, *self._claims(), *self._ranking(), *self._early()]

    @cached_property
    def watched(self) -> Observed:
        """Without the cases that the validation scored. With no horizon, any case may yet reach an edge."""
        lasting = self.observed.timeline.horizon is None
        return self.observed if lasting else replace(self.observed, matured_from=self.span[0])

    @cached_property
    def features(self) -> list[Evidence]:
        counted = self.observed.features
        profiles = [profile for profile in self.reference.features if profile.column in counted.frame]
        return [self._column("feature", profile, counted, len(profiles)) for profile in profiles]

    @cached_property
    def tallies(self) -> list[tuple[Claim, Tally]]:
        claims = self.observed.kind.claims(self.watched.scored)
        return [(claim, tally(claim, due_months(claim, self.watched), *self.span)) for claim in claims]

    @cached_property
    def arrivals(self) -> Arrivals | None:
        observed, timing = self.observed, self.reference.timing
        started = (
            self.span[0] <= self.span[1]
            and len(observed.held)
            and observed.last_month >= month_number(self.reference.cut)
        )
        return Arrivals.of_holdout(observed, timing) if timing and started and observed.event_days is not None else None

    def _column(self, signal: str, profile: Profile, counted: Counted, columns: int) -> Evidence:
        shares = measure(profile, counted, *self.span)
        return column_evidence(signal, shares, counted, self.observed, first=self.span[0], columns=columns)

    @cached_property
    def predictions(self) -> list[Evidence]:
        observed, profiles = self.observed, self.reference.predictions
        opened = observed.timeline.opened[observed.cohort.holdout]
        counted = Counted(observed.holdout, (), opened, np.ones(len(opened), bool))
        found = []
        for profile in profiles:
            is_route = profile.column == ROUTE
            evidence = self._column("triage" if is_route else "prediction", profile, counted, len(profiles))
            found.append(only_growth_of(evidence, profile.bins.code_of(ROUTES[-1])) if is_route else evidence)
        return found

    def _claims(self) -> list[Evidence]:
        validated = {each.key: each for each in self.reference.claims}
        return [
            claim_evidence(
                claim,
                self.observed,
                validated.get(claim.key, Tally(claim.key)),
                now,
                first=self.span[0],
                claims=len(self.tallies),
                features=self.reference.features,
            )
            for claim, now in self.tallies
        ]

    def _ranking(self) -> list[Evidence]:
        validated = self.reference.ranking
        return [ranking_evidence(validated, rankings(self.watched, validated, *self.span))] if validated else []

    def _early(self) -> list[Evidence]:
        if self.arrivals is None:
            return []
        tolerance = self.tallies[0][0].tolerance
        return [early_evidence(self.arrivals, tolerance, first=self.span[0], features=self.reference.features)]
