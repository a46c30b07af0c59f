"""The input and leakage checks by themselves. Nothing is fitted, recorded or spent."""

from prefect import flow

from timecut.cases import cohorts_of
from timecut.external.process import stop_workers
from timecut.flows.ending import Troubles, conclude
from timecut.judging import outline
from timecut.records import Result
from timecut.store.external_models import Unusable
from timecut.store.tracking import Tracking, store_exists
from timecut.tasks.check import check_inputs
from timecut.tasks.read import fetch_models, read_cases, read_spec
from timecut.tasks.record import publish, refuse_bad_input, result_of


@flow(name="timecut-check", persist_result=False)
def check(spec: str, cut: str | None = None, as_of: str | None = None, models: dict[str, str] | None = None) -> Result:
    """Check the data, and count the cases that each target would get."""
    job = read_spec(spec, cut=cut, as_of=as_of, models=models)
    by_uri = any(target.uri for target in job.targets.values())
    tracking = Tracking(job.home) if by_uri or store_exists(job.home) else None
    cases = read_cases(job, tracking)
    cohorts = cohorts_of(cases, job.data.features)
    checked, troubles = check_inputs(cases, cohorts, job), Troubles()
    if tracking and by_uri:
        given, seen_holdout = fetch_models(job, cases, tracking)
        stop_workers()
        checked += seen_holdout
        troubles.errors |= {name: model.error for name, model in given.items() if isinstance(model, Unusable)}
    targets = {name: outline(job, cohort, cohort.predicted(None)) for name, cohort in cohorts.items()}
    return conclude(refuse_bad_input(publish(job, result_of("check", job, cases, checked), targets)), troubles)
