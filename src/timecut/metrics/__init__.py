"""Statistics as plain functions on arrays. Each returns an `Estimate`."""

from timecut.metrics.bands import coverage, duration_coverage
from timecut.metrics.calibration import ece, ece_equal_mass, ece_if_perfect
from timecut.metrics.concordance import concordance, uno_concordance
from timecut.metrics.estimate import Estimate
from timecut.metrics.logistic import calibration_intercept, calibration_slope
from timecut.metrics.ranking import auc
from timecut.metrics.scores import brier, brier_parts, log_loss

__all__ = [
    "Estimate",
    "auc",
    "brier",
    "brier_parts",
    "calibration_intercept",
    "calibration_slope",
    "concordance",
    "coverage",
    "duration_coverage",
    "ece",
    "ece_equal_mass",
    "ece_if_perfect",
    "log_loss",
    "uno_concordance",
]
