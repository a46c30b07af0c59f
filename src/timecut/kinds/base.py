"""What a kind of target must answer. Everything else works through this, and never asks which kind it has.

A *holdout frame* has a row for each case, on a RangeIndex: `id`, `opened`, `matures`, `status` (scored, pending,
missing, not_closed), the kind's outcome columns (empty unless scored), its prediction columns, and a column
`segment.NAME` for each segment. It is the predictions file. `scored` below is its scored rows; methods that
take it use only the outcome and prediction columns, so that they serve a plain log too.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from timecut.arrays import Days, Floats, Mask
from timecut.errors import InputError, suggestion
from timecut.exhibits import Exhibit
from timecut.gate import Check
from timecut.metrics.estimate import Estimate
from timecut.models.base import Fitted, Model, Training
from timecut.spec import Data, Target
from timecut.timerules import Timeline, closing_outcomes
lazy from timecut.reading import Table

Metrics = dict[str, Estimate]
SEGMENT = "segment."
HIGHER_IS_BETTER = frozenset({"auc", "accuracy"})


@dataclass(frozen=True)
class Columns:
    """A target's own columns, typed."""

    outcome: pd.Series[Any] | None
    """As saved, before any time rule: 1, 0 or NaN for an event; a number; a category. None if there is no column."""
    stated: Mapping[str, pd.Series[Any]] = field(default_factory=dict)
    """The target's own inputs that are not read as ordinary features, by the data's column name."""
    impossible: Mapping[str, Mask] = field(default_factory=dict)
    """Cause = the rows to set aside for it (rule 10)."""


@dataclass(frozen=True)
class Claim:
    """Something that the predictions promise, as a chance for each case: segments and the monitor test these.

    The arrays have a value for each scored case. A case with weight 0 says nothing yet.
    """

    signal: str
    """The alert it raises: calibration, coverage or triage."""
    key: str
    """Identifies it in stored state: `event_rate`, `lower_tail`, or with an option, `option_rate:Settled`."""
    description: str
    """Completes "the share of cases that ...": "had the event", "fell above the band". It is never stored."""
    stated: Floats
    happened: Floats
    tolerance: float
    """The smallest gap between the two means that is material."""
    weight: Floats | None = None
    only_excess: bool = False
    """The promise is a ceiling, so happening less often is no miss."""
    known_after: Floats | None = None
    """Days after opening at which each case's answer is due, where that is not the target's horizon."""


@dataclass(frozen=True)
class Kind(ABC):
    """In the order of a run. A new kind writes the abstract methods; the others have a safe default."""

    target: Target

    # Reading

    @abstractmethod
    def check_spec(self, data: Data) -> None:
        """Raise InputError, naming the key, if the target's keys do not fit this kind."""

    @abstractmethod
    def question(self, data: Data) -> str:
        """What is predicted, as a phrase: "the chance that a case closes as Settlement within 12 months"."""

    @abstractmethod
    def read(self, table: Table) -> Columns:
        """Type the outcome and stated columns."""

    def outcomes(self, saved: pd.Series[Any] | None, timeline: Timeline) -> pd.DataFrame:
        """The outcome columns for every case, by the time rules. `outcome` is always one of them.

        By default it is the saved one, if the case closed within its horizon.
        """
        assert saved is not None
        return pd.DataFrame({"outcome": closing_outcomes(saved, timeline)})

    def event_days(self, saved: pd.Series[Any] | None, timeline: Timeline) -> Days | None:
        """The day of each case's event, pending cases too (NaT if none so far), for kinds whose events have a day."""
        return None

    # Freezing

    @abstractmethod
    def baseline(self, training: Training) -> Model:
        """The model that knows no feature: the base rate, or the pooled band. May raise CannotFit."""

    @abstractmethod
    def fit(self, training: Training) -> Fitted:
        """The stated predictions, the built-in that the target names, or the best one. May raise CannotFit."""

    def fit_estimator(self, estimator: Any, training: Training) -> Fitted:
        """Fit a user's unfitted scikit-learn estimator."""
        raise InputError(f"A {self.target.kind} target cannot fit a scikit-learn estimator; use a built-in or a URI.")

    def adopt(self, answer: pd.DataFrame) -> pd.DataFrame:
        """The prediction columns, from what a user's model answered (a classifier's columns are its classes).

        Raises InputError if the answer is not of this kind: labels in place of probabilities, say.
        """
        raise InputError(f"A {self.target.kind} target cannot take a model by its URI; use a built-in.")

    def check_model(self, model: Model, training: Training) -> None:
        """Raise InputError if a user's frozen model speaks of other outcomes than the training cases have."""
        return

    def parted(self, training: Training) -> tuple[Training, Training]:
        """The cases to fit a user's model on, and the later ones that are kept from it for `complete`."""
        return training, training.take(np.zeros(len(training), bool))

    def complete(self, model: Model, unseen: Training) -> Fitted:
        """A user's frozen model, with whatever else this kind fits on `unseen`: training cases that it never saw."""
        return Fitted(model)

    def recalibrate(self, model: Model, unseen: Training, method: str | None) -> Fitted:
        """`model` with its ranking kept and its probabilities fitted to `unseen`."""
        raise InputError(f"A {self.target.kind} target has no probabilities to recalibrate; validate at a later cut.")

    @property
    def recalibrates(self) -> bool:
        return type(self).recalibrate is not Kind.recalibrate

    # Scoring and judging

    @abstractmethod
    def answered(self, predictions: pd.DataFrame) -> Mask:
        """The cases that have a whole prediction. A stated one may be empty."""

    @property
    @abstractmethod
    def headline(self) -> tuple[str, ...]:
        """The few metrics to show first."""

    @abstractmethod
    def metrics(self, scored: pd.DataFrame, baseline: pd.DataFrame | None = None) -> Metrics:
        """Every figure, for any number of cases, even none. `baseline` holds the baseline's predictions."""

    def headline_metrics(self, scored: pd.DataFrame) -> Metrics:
        """The headline figures alone, for each month, and by default for each segment."""
        metrics = self.metrics(scored)
        return {name: metrics[name] for name in self.headline}

    def segment_metrics(self, scored: pd.DataFrame) -> Metrics:
        return self.headline_metrics(scored)

    @abstractmethod
    def checks(self, scored: pd.DataFrame, metrics: Metrics) -> list[Check]:
        """The gate's thresholds and least numbers of cases."""

    @abstractmethod
    def claims(self, scored: pd.DataFrame) -> list[Claim]:
        """What the predictions promise. Segment flags and the monitor's outcome alerts follow from these."""

    def discrimination(self, scored: pd.DataFrame) -> Estimate | None:
        """How well the predictions rank cases (0.5 is chance), for kinds that have such a figure."""
        return None

    @abstractmethod
    def differences(self, challenger: pd.DataFrame, champion: pd.DataFrame) -> Metrics:
        """Challenger minus champion on the same scored cases, paired, with the overall score first.

        Lower is better, unless the name is in HIGHER_IS_BETTER.
        """

    # Showing

    @abstractmethod
    def sentence(self, scored: pd.DataFrame, metrics: Metrics) -> str:
        """The evidence in one plain sentence: "Of cases given about 75%, 66% had the event"."""

    def exhibits(self, scored: pd.DataFrame) -> list[Exhibit]:
        """Charts and tables, the main chart first. They hold no case-level data."""
        return []

    def evidence(self, predictions: pd.DataFrame, scored: pd.DataFrame) -> pd.DataFrame:
        """For each new prediction, what happened to like ones in the holdout: columns `evidence*`."""
        return pd.DataFrame(index=predictions.index)


def scored_rows(holdout: pd.DataFrame) -> pd.DataFrame:
    scored = (holdout["status"] == "scored").to_numpy()
    return holdout if scored.all() else holdout[scored].reset_index(drop=True)


def plain_rows(holdout: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that no figure needs, which would be copied for each segment or month."""
    unused = ("id", "line", "status", "matures")
    return holdout.drop(columns=[name for name in holdout.columns if name.startswith(SEGMENT) or name in unused])


def require_horizon(target: Target) -> None:
    if target.horizon is None:
        raise InputError('horizon is required, such as "12 months"; "0 days" means known at once.')


def require_known_model(target: Target, built_in: Collection[str]) -> None:
    """A model that is neither an import path nor a URI must be one of the `built_in`."""
    if target.model and not target.uri and "." not in target.model and target.model not in built_in:
        raise InputError(
            f"model {target.model!r} is not built in; use {', '.join(built_in)}, an import path or an MLflow URI."
            + suggestion(target.model, built_in)
        )


def horizon_phrase(target: Target) -> str:
    """Such as "within 12 months", "by its due_date", or nothing for an outcome known at once."""
    if isinstance(target.horizon, str):
        return f"by its {target.horizon}"
    return f"within {target.horizon}" if target.horizon and target.horizon.mean_days else ""
