"""Point-in-time checks as Great Expectations expectations, for pandas batches. Importing this registers them."""

from timecut.expectations.rules import (
    ExpectCasesToCloseAfterOpening,
    ExpectDatesToNotFollowOpening,
    ExpectFilterToNotSelectOnOutcome,
    ExpectIdsToBeUnique,
    ExpectInputsToNotBeOutcomes,
    ExpectTrainingToEndBeforeCut,
    ExpectValuesToBeRecordedByOpening,
)
from timecut.expectations.screens import (
    ExpectCasesToNotRecurAcrossCut,
    ExpectFeaturesToNotBeWrittenAtClosing,
    ExpectFeaturesToNotGiveTheAnswer,
    ExpectFeaturesToNotGrowWithTime,
    ExpectFeaturesToNotMakeTheOutcomeCertain,
    ExpectPredictionsToNotBeTheOutcome,
    ExpectRestatementsToNotGoWithOutcome,
)

__all__ = [
    "ExpectCasesToCloseAfterOpening",
    "ExpectCasesToNotRecurAcrossCut",
    "ExpectDatesToNotFollowOpening",
    "ExpectFeaturesToNotBeWrittenAtClosing",
    "ExpectFeaturesToNotGiveTheAnswer",
    "ExpectFeaturesToNotGrowWithTime",
    "ExpectFeaturesToNotMakeTheOutcomeCertain",
    "ExpectFilterToNotSelectOnOutcome",
    "ExpectIdsToBeUnique",
    "ExpectInputsToNotBeOutcomes",
    "ExpectPredictionsToNotBeTheOutcome",
    "ExpectRestatementsToNotGoWithOutcome",
    "ExpectTrainingToEndBeforeCut",
    "ExpectValuesToBeRecordedByOpening",
]
