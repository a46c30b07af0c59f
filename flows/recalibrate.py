"""Recalibration: the remedy for a calibration miss or alert."""

from dataclasses import replace
from datetime import date

from prefect import flow

from timecut.cases import cohorts_of
from timecut.errors import CannotFit
from timecut.flows.ending import Troubles, conclude
from timecut.judging import outline
from timecut.records import Result, TargetResult
from timecut.store.session import open_store
from timecut.tasks.assess import assess_model, read_history
from timecut.tasks.check import check_inputs
from timecut.tasks.read import read_cases, read_spec
from timecut.tasks.recalibrate import find_versions, origin_of, refit_probabilities
from timecut.tasks.record import publish, record_blocked, record_target, result_of


@flow(name="timecut-recalibrate", persist_result=False)
def recalibrate(
    spec: str,
    targets: list[str] | None = None,
    method: str | None = None,
    version: str | None = None,
    since: date | None = None,
    cut: date | None = None,
    as_of: str | None = None,
    promote: bool = True,
    reuse_holdout: str | None = None,
) -> Result:
    """Refit a version's probabilities on matured cases, and gate the result on a later period as a new version."""
    job = read_spec(spec, as_of=as_of)
    with open_store(job) as tracking:
        job, versions = find_versions(tracking, job, targets, version)
        cases = read_cases(job, tracking)
        cohorts = cohorts_of(cases, job.data.features)
        result = result_of("recalibrate", job, cases, check_inputs(cases, cohorts, job))
        if result.blocked:
            return conclude(record_blocked(tracking, job, result))

        def recalibrate_target(name: str) -> TargetResult:
            origin = origin_of(job, cohorts[name], versions[name], method, since, cut)
            history = read_history(tracking, job, name, origin.recipe, reuse_holdout)
            try:
                cohort, frozen = refit_probabilities(cohorts[name], origin, history, method, cut)
            except CannotFit as why:  # Nothing is registered, so nothing is spent.
                waiting = outline(job, cohorts[name], cohorts[name].predicted(None))
                return replace(
                    waiting, verdict="insufficient", reasons=(str(why),), sentence="It was not recalibrated."
                )
            assessed = assess_model(job, cohort, frozen, history, None, promote=promote)
            target = replace(assessed.result, recalibrated_from=origin.version, recalibration_method=method)
            return record_target(tracking, job, result, replace(assessed, result=target))

        troubles = Troubles()
        done = troubles.each(versions, recalibrate_target)
        first_cut = min((each.cut for each in done.values() if each.cut and each.model), default=result.cut)
        return conclude(publish(job, replace(result, cut=first_cut), done), troubles)
