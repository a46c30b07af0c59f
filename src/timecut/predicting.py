"""A version's estimates for new cases, each beside the evidence for it."""

from typing import Any

import pandas as pd

from timecut.cases import Cohort
from timecut.kinds.base import scored_rows
from timecut.records import TargetResult


def with_evidence(
    cohort: Cohort, predictions: pd.DataFrame, validated: TargetResult, holdout: pd.DataFrame
) -> pd.DataFrame:
    """A row for each case. Whoever is handed one row alone can still tell how far to trust it."""
    cases = cohort.cases
    about = pd.DataFrame({"id": cases.ids, "line": cases.lines, "opened": cases.opened.days, "target": cohort.name})
    standing: dict[str, Any] = {
        "meaning": validated.question + "".join(f"; only where {each}" for each in validated.where),
        "model_version": validated.model_version,
        "status": validated.status,
        "validated": validated.status == "validated",
        "holdout_start": pd.Timestamp(validated.holdout.start) if validated.holdout.start else pd.NaT,
        "holdout_end": pd.Timestamp(validated.holdout.end) if validated.holdout.end else pd.NaT,
    }
    evidence = cohort.kind.evidence(predictions, scored_rows(holdout))
    return pd.concat([about, predictions, evidence], axis=1).assign(**standing)
