"""Estimates for new cases."""

import pandas as pd
from prefect import flow

from timecut.cases import cohorts_of
from timecut.flows.ending import Troubles
from timecut.runtime.handover import handed
from timecut.store.as_validated import as_validated
from timecut.store.session import open_store
from timecut.tasks.check import check_inputs
from timecut.tasks.predict import estimate, read_new_cases, refuse_leaks, versions_in_use
from timecut.tasks.read import read_spec


@flow(name="timecut-predict", persist_result=False)
def predict(spec: str, file: str = "", targets: list[str] | None = None, unvalidated: bool = False) -> pd.DataFrame:
    """Each champion's estimates for the cases in `file`, with their evidence. The first for a case is kept."""
    job, handover = read_spec(spec), handed.get()
    with open_store(job) as tracking:
        versions = versions_in_use(tracking, job, targets, unvalidated)
        job = as_validated(job, versions)
        cases = read_new_cases(job, file if handover is None or handover.data is None else handover.data)
        refuse_leaks(check_inputs(cases, {}, job))
        cohorts = cohorts_of(cases, job.data.features)
        troubles = Troubles()
        by_target = troubles.collect(versions, lambda name: estimate(job, cohorts[name], versions[name]))
    if not by_target:
        troubles.raise_first(None)
    estimates = pd.concat(by_target.values(), ignore_index=True)
    estimates.attrs["rejected_rows"] = cases.rejected_rows
    troubles.raise_first(estimates)
    return estimates
