"""Running expectations on a frame in memory."""

from collections.abc import Sequence
from functools import cache

import pandas as pd
from great_expectations import ExpectationSuite
from great_expectations.core import ExpectationValidationResult
from great_expectations.core.batch import Batch
from great_expectations.data_context.data_context.ephemeral_data_context import EphemeralDataContext
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.execution_engine.pandas_execution_engine import PandasExecutionEngine
from great_expectations.expectations.expectation import Expectation
from great_expectations.validator.validator import Validator

from timecut.errors import TimecutError


@cache
def _context() -> EphemeralDataContext:
    """Not `get_context`, which would replace the project of a caller who uses Great Expectations too."""
    stores, quiet = InMemoryStoreBackendDefaults(init_temp_docs_sites=False), ProgressBarsConfig(globally=False)
    return EphemeralDataContext(
        DataContextConfig(store_backend_defaults=stores, progress_bars=quiet, analytics_enabled=False)
    )


def run_suite(
    frame: pd.DataFrame, suite: ExpectationSuite, result_format: object = "BASIC"
) -> list[ExpectationValidationResult]:
    # A data source would hash the whole frame first, which takes longer than the checks do.
    validator = Validator(PandasExecutionEngine(), data_context=_context(), batches=[Batch(data=frame)])  # type: ignore[arg-type]
    configurations = validator.process_expectations_for_validation(
        suite.expectation_configurations, suite.suite_parameters
    )
    return validator.graph_validate(configurations, {"result_format": result_format})


def error_in(result: ExpectationValidationResult) -> str | None:
    """An expectation that crashed is reported as one that failed, with the cause here."""
    info = result.exception_info or {}
    causes = [info] if "raised_exception" in info else info.values()
    return next((str(cause["exception_message"]) for cause in causes if cause["raised_exception"]), None)


def run_ours(frame: pd.DataFrame, expectations: Sequence[Expectation]) -> list[ExpectationValidationResult]:
    """A check that could not run has not passed."""
    results = run_suite(frame, ExpectationSuite("timecut", expectations))
    for result in results:
        if error := error_in(result):
            assert result.expectation_config
            raise TimecutError(f"The check {result.expectation_config.type} could not run: {error}")
    return results
