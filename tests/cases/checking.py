"""Building and checking cases without a flow."""

import numpy as np

from tests.support import docket, docket_spec
from timecut.cases import build_cases, cohorts_of
from timecut.expectations.suite import check_cases
from timecut.spec import load_spec


def checked(frame=None, keys=None, *, seen=None, **data):
    """The cases of `docket()`, or of another frame, and what the checks say. Other options are keys of `data`."""
    spec = load_spec(keys or docket_spec(data=data))
    cases = build_cases(spec, docket(40) if frame is None and not spec.data.path else frame, seen=seen, listed=False)
    return cases, check_cases(cases, cohorts_of(cases, spec.data.features), spec)


def counts(result):
    return {(each.check, each.column) if each.column else each.check: each.rows for each in result.findings}


def blocking(result):
    return {each.column: each.check for each in result.findings if each.blocking}


def values(column):
    return [None if value is None or value != value else value for value in np.asarray(column, object)]
