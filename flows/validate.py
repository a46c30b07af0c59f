"""Validation: were the probabilities and bands right on the period after the cut?"""

from prefect import flow

from timecut.cases import cohorts_of
from timecut.flows.ending import Troubles, conclude
from timecut.records import Result, TargetResult
from timecut.store.session import open_store
from timecut.tasks.assess import assess_model, count_features, freeze_model, read_history, recipe_for
from timecut.tasks.check import check_inputs, note_seen
from timecut.tasks.pool import pool_of
from timecut.tasks.read import fetch_models, read_cases, read_spec
from timecut.tasks.record import publish, record_blocked, record_target, result_of
from timecut.tasks.watch import pass_on_restatement


@flow(name="timecut-validate", persist_result=False)
def validate(
    spec: str,
    cut: str | None = None,
    as_of: str | None = None,
    models: dict[str, str] | None = None,
    promote: bool = True,
    reuse_holdout: str | None = None,
    workers: int | str | None = None,
) -> Result:
    """Check the data, freeze each target's model at the cut, score the later period, gate it and record it."""
    job = read_spec(spec, cut=cut, as_of=as_of, models=models)
    with open_store(job) as tracking, pool_of(workers) as pool:
        cases = read_cases(job, tracking)
        cohorts = cohorts_of(cases, job.data.features)
        given, seen_holdout = fetch_models(job, cases, tracking)
        counted, shifts = count_features(cohorts)
        result = result_of("validate", job, cases, check_inputs(cases, cohorts, job) + seen_holdout + shifts)
        if result.blocked:
            return conclude(record_blocked(tracking, job, result))
        pass_on_restatement(tracking, job, cases)
        note_seen(tracking, job, cases)
        frozen = {name: pool.begin(freeze_model, cohort, given.get(name)) for name, cohort in cohorts.items()}

        def validate_target(name: str) -> TargetResult:
            history = read_history(tracking, job, name, recipe_for(job, name, given.get(name)), reuse_holdout)
            assessed = assess_model(job, cohorts[name], frozen[name](), history, counted[name], promote=promote)
            return record_target(tracking, job, result, assessed)

        troubles = Troubles()
        return conclude(publish(job, result, troubles.each(cohorts, validate_target)), troubles)
