"""What each metric is called on a page, and what it means to someone who reads no code."""

from typing import NamedTuple

from timecut.metrics.estimate import Estimate
from timecut.wording import with_interval


class Term(NamedTuple):
    label: str
    meaning: str = ""
    share: bool = False
    """It is printed as a percentage."""


_NUMBERS = {
    "ece": ("Calibration error (ECE)", "Mean gap between stated and observed shares; 0 is perfect."),
    "auc": ("Ranking (AUC)", "Chance that an event was given more than a non-event; 0.5 is a coin toss."),
    "brier": ("Brier score", "Mean squared error of the probabilities; lower is better."),
    "ece_if_perfect": ("ECE if perfect", "What chance alone would give a perfect model on so many cases."),
    "ece_equal_mass": ("ECE, equal-mass bins", "The same gap in bins of equally many cases."),
    "brier_reliability": ("Brier: reliability", "The part that is miscalibration; lower is better."),
    "brier_resolution": ("Brier: resolution", "What telling cases apart takes off; higher is better."),
    "brier_uncertainty": ("Brier: uncertainty", "The score of knowing only the holdout's own rate."),
    "brier_skill": ("Brier skill", "Share of the baseline's error removed; 0 is no better."),
    "log_loss": ("Log loss", "Punishes confident misses most; lower is better."),
    "calibration_intercept": ("Calibration intercept", "Above 0, probabilities are too low; below, too high."),
    "calibration_slope": ("Calibration slope", "Below 1, probabilities are too extreme; above, too timid."),
    "top_label_auc": ("Top-label AUC", "Chance that a right answer was surer than a wrong one."),
    "rps": ("Ranked probability score", "Counts a near miss for less than a far one; lower is better."),
    "width": ("Mean width", "Of the bands that have both edges, in the outcome's unit."),
    "interval_score": ("Interval score", "Width, plus a penalty for outcomes outside; lower is better."),
    "interval_score_gain": ("Interval score gain", "How much lower it is than the baseline's; above 0 is better."),
    "concordance": ("Ranking (concordance)", "Chance that two cases are in the right order; 0.5 is a coin toss."),
    "uno_concordance": ("Uno's concordance", "The same, weighted to allow for cases that are still open."),
    "risk_coverage_area": ("Area under risk-coverage", "Mean error rate, going from the surest down; lower is better."),
    "cost": ("Cost per case", "At the spec's costs of an error and of a review."),
    "cascade_cost": ("Cost of the cascade", "Mean cost per case of the models that were asked."),
}
_SHARES = {
    "event_rate": ("Event rate", "Share of cases that had the event."),
    "mean_probability": ("Mean probability", "The mean of the stated probabilities."),
    "accuracy": ("Accuracy", "Share of cases whose top label was right."),
    "outside_options": ("Outside the options", "Share of outcomes that were none of the options."),
    "contested": ("Contested answers", "Unsure, and two options compete."),
    "diffuse": ("Diffuse answers", "Unsure, and no option fits."),
    "two_peaks": ("Answers with two peaks", "Low and high levels are both likely."),
    "coverage": ("Coverage", "Share of outcomes inside their band."),
    "below_band": ("Below the band", "Share of outcomes under the low edge."),
    "above_band": ("Above the band", "Share of outcomes over the high edge."),
    "coverage_closed_only": ("Coverage, closed cases only", "Biased, and not gated: it leaves out the slow cases."),
    "below_band_closed_only": ("Below the band, closed cases only", "Biased in the same way."),
    "above_band_closed_only": ("Above the band, closed cases only", "Biased in the same way."),
    "lower_checkable": ("Checkable low edges", "Share of low edges that the data reaches."),
    "upper_checkable": ("Checkable high edges", "Share of high edges that the data reaches."),
    "open_ended": ("Open-ended bands", "Share of bands with an edge beyond the data."),
    "still_open": ("Still open", "Share of cases that had not closed by the as-of date."),
    "closed_share": ("Closed in time", "Share of matured cases that closed within the horizon."),
    "auto_share": ("Decided automatically", "Share of cases that no person need review."),
    "auto_accuracy": ("Right when automatic", "Share of the automatic decisions that were right."),
    "errors_escaped": ("Errors that escaped", "Share of all cases that were decided automatically and wrongly."),
    "errors_caught": ("Errors caught", "Share of the wrong answers that went to a person."),
    "review_share": ("Sent to review", "Share of cases that go to a person, with a suggestion."),
    "review_accuracy": ("Right in review", "Share of those suggestions that were right."),
    "below_floor_share": ("Below the floor", "Share of cases too unsure for a suggestion."),
    "below_floor_accuracy": ("Right below the floor", "Share of those whose answer was right all the same."),
    "set_single_share": ("Sets of one option", "Share of cases whose set holds exactly one option."),
    "set_single_accuracy": ("Right in sets of one", "Share of those sets that held the outcome."),
    "set_coverage": ("Set coverage", "Share of sets that held the outcome."),
    "first_share": ("Decided by the first model", "Share of cases."),
    "first_accuracy": ("First model right", "Share of its decisions."),
    "second_share": ("Answered by the second model", "Share of cases."),
    "second_accuracy": ("Second model right", "Share of its answers."),
    "cascade_accuracy": ("Cascade right", "Share of all cases."),
}


def term(metric: str) -> Term:
    """A metric of one option is named METRIC.OPTION."""
    name, dot, option = metric.partition(".")
    if name.startswith("clearable_"):
        level = name.removeprefix("clearable_")
        return Term(f"Clearable at {level}% accuracy", "The most that a threshold picked with hindsight clears.", True)
    label, meaning = _NUMBERS.get(name) or _SHARES.get(name) or (name.replace("_", " ").capitalize(), "")
    return Term(f"{label}: {option}" if dot else label, "" if dot else meaning, name in _SHARES)


def metric_text(metric: str, estimate: Estimate) -> str:
    """The figure with its interval, as a percentage if the metric is a share."""
    return with_interval(estimate, share=term(metric).share)
