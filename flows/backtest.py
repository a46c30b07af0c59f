"""Backtest: the place to try things, since it never sees the holdout."""

from datetime import date

from prefect import flow

from timecut.backtesting import before_cut, earlier_cuts
from timecut.cases import cohorts_of
from timecut.flows.ending import Troubles, conclude
from timecut.records import Result, TargetResult
from timecut.store.session import open_store
from timecut.tasks.backtest import record_backtest, try_cut
from timecut.tasks.check import check_inputs
from timecut.tasks.pool import pool_of
from timecut.tasks.read import fetch_models, read_cases, read_spec
from timecut.tasks.record import publish, record_blocked, result_of


@flow(name="timecut-backtest", persist_result=False)
def backtest(
    spec: str,
    cuts: int | list[date] = 4,
    cut: str | None = None,
    as_of: str | None = None,
    models: dict[str, str] | None = None,
    workers: int | str | None = None,
) -> Result:
    """Validate at several earlier cuts, and on a random split, with the data from before the spec's cut alone."""
    job = read_spec(spec, cut=cut, as_of=as_of, models=models)
    with open_store(job) as tracking, pool_of(workers) as pool:
        cases = read_cases(job, tracking)
        cohorts = cohorts_of(cases, job.data.features)
        given, _ = fetch_models(job, cases, tracking)
        result = result_of("backtest", job, cases, check_inputs(cases, cohorts, job))
        if result.blocked:
            return conclude(record_blocked(tracking, job, result))
        earlier = {name: before_cut(cohort) for name, cohort in cohorts.items()}
        retrials = {
            name: [pool.begin(try_cut, job, each, day, given.get(name)) for day in (*earlier_cuts(each, cuts), None)]
            for name, each in earlier.items()
        }

        def backtest_target(name: str) -> TargetResult:
            return record_backtest(tracking, job, result, earlier[name], [retrial() for retrial in retrials[name]])

        troubles = Troubles()
        return conclude(publish(job, result, troubles.each(cohorts, backtest_target)), troubles)
