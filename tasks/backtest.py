"""One retrial of a backtest, and recording them all."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from timecut.backtesting import retrial, summarise
from timecut.cases import Cohort
from timecut.errors import InputError
from timecut.freezing import Given
from timecut.records import Result, Retrial, TargetResult
from timecut.spec import Spec
from timecut.store.tracking import Tracking
from timecut.store.validations import record_run
from timecut.tasks.step import step


@step("Validating at an earlier cut")
def try_cut(spec: Spec, cohort: Cohort, cut: date | None, given: Given | None) -> Retrial:
    if given and not cohort.kind.target.refit:
        raise InputError(f"targets.{cohort.name}: a trained model cannot be frozen at earlier cuts. Set refit = true.")
    return retrial(spec, cohort, cut, given)


@step("Recording in MLflow")
def record_backtest(
    tracking: Tracking, spec: Spec, result: Result, cohort: Cohort, retrials: Sequence[Retrial]
) -> TargetResult:
    """The last retrial is the random split."""
    target = summarise(spec, cohort, retrials[:-1], retrials[-1])
    return replace(target, run_id=record_run(tracking, spec, replace(result, targets={cohort.name: target})))
