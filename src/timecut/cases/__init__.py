"""From a spec and its files to checked cases, and from those to each target's training cases and holdout."""

from timecut.cases.building import build_cases
from timecut.cases.cases import Cases
from timecut.cases.cohort import Cohort, cohorts_of

__all__ = ["Cases", "Cohort", "build_cases", "cohorts_of"]
