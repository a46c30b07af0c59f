"""Expectations that rest on statistics. An outcome column is 0 or 1, numbers or labels, and empty where not known."""

import json
from abc import ABC
from collections.abc import Iterable
from datetime import date
from typing import Any, ClassVar

from great_expectations.execution_engine.pandas_execution_engine import PandasExecutionEngine
from great_expectations.expectations.expectation import BatchExpectation
from great_expectations.expectations.metrics.metric_provider import metric_value
from great_expectations.expectations.metrics.table_metric_provider import TableMetricProvider
from great_expectations.validator.metric_configuration import MetricConfiguration
from great_expectations.validator.validator import ValidationDependencies

from timecut.expectations.base import Rows, RowsExpectation, result_of, rows_of
from timecut.leakage.association import restated_with_outcome
from timecut.leakage.leak import Leak
from timecut.leakage.sample import MIN_CASES
from timecut.leakage.screens import Screened, screen
from timecut.leakage.twins import same_case_twice

_METRIC = "table.timecut_screens"
_KEYS = ("features", "opened", "closed", "outcomes", "stated", "cut", "last_day")


class TableScreens(TableMetricProvider):
    """All the screens in one metric, so that a suite bins each feature once."""

    metric_name = _METRIC
    value_keys = _KEYS

    @metric_value(engine=PandasExecutionEngine)
    def _pandas(
        cls, execution_engine: Any, metric_domain_kwargs: dict[str, Any], metric_value_kwargs: dict[str, Any], **_: Any
    ) -> Screened:
        rows, keys = rows_of(execution_engine, metric_domain_kwargs), metric_value_kwargs
        cut, last_day = (date.fromisoformat(keys[key]) if keys[key] else None for key in ("cut", "last_day"))
        return screen(
            rows.columns(keys["features"]),
            rows.days(keys["opened"]),
            rows.days(keys["closed"]) if keys["closed"] else None,
            {name: rows.column(name) for name in keys["outcomes"] or ()},
            cut=cut,
            stated=rows.columns(keys["stated"] or ()),
            last_day=last_day,
        )


class ScreenExpectation(BatchExpectation, ABC):
    """On the cases opened before `cut`. `closed` is empty for a case that was open on `last_day`."""

    features: list[str]
    opened: str
    closed: str | None = None
    outcomes: list[str] | None = None
    stated: list[str] | None = None
    cut: date | None = None
    last_day: date | None = None

    checks: ClassVar[tuple[str, ...]]

    def get_validation_dependencies(
        self, execution_engine: Any = None, runtime_configuration: Any = None
    ) -> ValidationDependencies:
        # With `metric_dependencies` and `success_keys`, the list of features would be copied hundreds of times.
        dependencies = super().get_validation_dependencies(execution_engine, runtime_configuration)
        keys = json.loads(self.json(include=set(_KEYS)))
        dependencies.set_metric_configuration(_METRIC, MetricConfiguration(_METRIC, self._get_domain_kwargs(), keys))
        return dependencies

    def _could_look(self, screened: Screened) -> bool:
        return True

    def _validate(
        self, metrics: dict[str, Any], runtime_configuration: Any = None, execution_engine: Any = None
    ) -> dict[str, Any]:
        screened: Screened = metrics[_METRIC]
        cases = screened.cases if screened.cases >= MIN_CASES and self._could_look(screened) else 0
        leaks = (leak for leak in screened.every_leak if leak.check in self.checks)
        return result_of(leaks, cases, outcomes=list(screened.outcomes), doubtful=list(screened.doubtful))


class ExpectFeaturesToNotGiveTheAnswer(ScreenExpectation):
    """No feature all but gives an outcome or the duration, by itself or with one or two others."""

    checks = ("gives_answer", "gives_answer_together")

    def _could_look(self, screened: Screened) -> bool:
        return bool(screened.outcomes or self.closed)


class ExpectFeaturesToNotMakeTheOutcomeCertain(ScreenExpectation):
    """No feature has a value or range in which an outcome jumps to being all but certain."""

    checks = ("certain_outcome",)

    def _could_look(self, screened: Screened) -> bool:
        return bool(screened.outcomes)


class ExpectFeaturesToNotBeWrittenAtClosing(ScreenExpectation):
    """No feature is filled in or rewritten when a case closes, or follows the closing date."""

    closed: str
    checks = ("filled_once_closed", "follows_closing")


class ExpectFeaturesToNotGrowWithTime(ScreenExpectation):
    """No feature is a running total of the time that a case has run."""

    closed: str
    checks = ("grows_with_time",)


class ExpectPredictionsToNotBeTheOutcome(ScreenExpectation):
    """No `stated` column is a copy of an outcome."""

    stated: list[str]
    checks = ("stated_is_outcome",)

    def _could_look(self, screened: Screened) -> bool:
        return bool(screened.outcomes)


class ExpectCasesToNotRecurAcrossCut(RowsExpectation):
    """No more cases than chance explains are alike, in every feature and outcome, on both sides of the cut."""

    features: list[str]
    outcomes: list[str]
    opened: str
    cut: date
    among: str | None = None

    def _leaks(self, rows: Rows) -> Iterable[Leak | None]:
        features, endings = rows.columns(self.features), rows.frame[self.outcomes]
        return [same_case_twice(features, rows.days(self.opened), endings, self.cut, rows.mask(self.among))]


class ExpectRestatementsToNotGoWithOutcome(RowsExpectation):
    """Neither whether `latest` differs from `column`, the value first seen, nor how, goes with an outcome."""

    column: str
    latest: str
    opened: str
    outcomes: list[str]

    def _leaks(self, rows: Rows) -> Iterable[Leak | None]:
        outcomes = {name: rows.column(name) for name in self.outcomes}
        first, latest = rows.column(self.column), rows.column(self.latest)
        return [restated_with_outcome(self.column, first, latest, rows.days(self.opened), outcomes)]
