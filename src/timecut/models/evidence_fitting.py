"""Fitting the evidence model: its reader, and the curve for what that reader said of cases new to it."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator
lazy from sklearn.linear_model import LogisticRegression

from timecut.arrays import Floats, Ints
from timecut.errors import CannotFit, InputError
from timecut.metrics.forecast import expit, logit
from timecut.metrics.logistic import logistic_fit
from timecut.models.base import Fitted, Training
from timecut.models.evidence import SUREST, EvidenceModel, Passages, Reader, combine, texts_of
from timecut.models.recalibration import LEAST_OF_A_CLASS
from timecut.models.splits import thinned, time_splits
from timecut.models.terms import Counts, Vocabulary
from timecut.periods import Period
from timecut.settings import PeriodText, Settings

TERMS, LEAST_TEXTS = 20_000, 3
MAX_FIT_BYTES = 200_000_000
"""Of text. Fitting takes about twenty times as much memory."""


class Params(Settings):
    reader: Literal["passages", "document"] = "passages"
    combine: Literal["mean", "maximum", "odds", "damped", "mean_odds"] = "mean"
    half_life: PeriodText | None = None
    reader_base_rate: float | None = Field(None, gt=0, lt=1)

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.half_life and not self.half_life.mean_days:
            raise ValueError('half_life must be longer than nothing, such as "6 years"')
        if self.reader == "document" and "combine" in self.model_fields_set:
            raise ValueError('reader = "document" gives a case one score, so there is nothing to combine')
        return self


def fit_evidence(training: Training, column: str, params: Params) -> Fitted:
    """Fit the reader if the passages are texts, then Platt's curve on scores of cases that the reader had not seen."""
    passages, notes = Passages.of(training.inputs[column]), []
    if not passages.are_scores and (size := passages.values.nbytes) > MAX_FIT_BYTES:
        training = training.take(thinned(np.arange(len(training)), len(training) * MAX_FIT_BYTES // size))
        passages = Passages.of(training.inputs[column])
        notes.append(f"The reader is fitted on {len(training):,} cases, spread evenly over time, to bound its memory.")
    y, whole, filled = training.y, params.reader == "document", passages.sizes > 0
    if min(events := int(y[filled].sum()), others := int(filled.sum()) - events) < 2 * LEAST_OF_A_CLASS:
        raise CannotFit(
            f"the evidence model needs {2 * LEAST_OF_A_CLASS} events and {2 * LEAST_OF_A_CLASS} non-events with "
            f"passages before the cut, and there are {events:,} and {others:,}"
        )
    rate, reader = float(y.mean()), None
    if passages.are_scores:
        if whole or params.half_life:
            raise InputError(f"{column} holds scores, so no reader is fitted; remove reader and half_life from params.")
        scores = passages.values.to_numpy()
        reader_rate = params.reader_base_rate or implied_base_rate(scores, y[passages.case])
        readings = [Reading(np.arange(len(y)), scores, passages.sizes, rate, reader_rate)]
    else:
        if params.reader_base_rate:
            raise InputError(f"{column} holds texts, whose reader knows its own base rate; remove reader_base_rate.")
        corpus = Corpus(training, *texts_of(passages, whole=whole), params.half_life)
        readings, reader = corpus.trials(), corpus.reader(np.arange(len(y)))
        reader_rate = reader.base_rate
    trial = np.concatenate([each.rows for each in readings])
    log_odds = np.concatenate([each.combined(params.combine) for each in readings])
    outcome = y[trial][filled[trial]]
    intercept, slope = platt(outcome, log_odds[filled[trial]])
    notes.append(f"The combined score is recalibrated (Platt, slope {slope:.2f}) on {len(outcome):,} training cases.")
    model = EvidenceModel(column, reader, whole, params.combine, rate, reader_rate, intercept, slope)
    return Fitted(model, (*notes, *_base_rate_notes(reader_rate, outcome)))


@dataclass(frozen=True)
class Reading:
    """The scores that a reader gave to the cases at `rows`, none of which it had seen."""

    rows: Ints
    scores: Floats
    sizes: Ints
    base_rate: float
    reader_base_rate: float

    def combined(self, rule: str) -> Floats:
        return combine(rule, self.scores, self.sizes, self.base_rate, self.reader_base_rate)


@dataclass(frozen=True)
class Corpus:
    """The texts of the training cases, and perhaps of later cases after them, counted once for every reader."""

    training: Training
    counts: Counts
    sizes: Ints
    half_life: Period | None = None

    def reader(self, cases: Ints) -> Reader:
        """It is penalised as one fitted on all training cases would be, so that their scores share a scale."""
        training, (counts, case) = self.training, self._texts(cases)
        days = (training.opened[-1] - training.opened[case]) / np.timedelta64(1, "D")
        ages = days / (self.half_life.mean_days if self.half_life else np.inf)
        return fit_reader(counts, training.y[case], ages, int(self.sizes[: len(training)].sum()))

    def read(self, fit: Ints, trial: Ints) -> Reading:
        """Fit a reader on the cases at `fit`, and have it score those at `trial`. Both are rising positions."""
        reader, rate = self.reader(fit), float(self.training.y[fit].mean())
        return Reading(trial, reader.scores(self._texts(trial)[0]), self.sizes[trial], rate, reader.base_rate)

    def trials(self) -> list[Reading]:
        """Readings at earlier cuts; or, if the training period is too short for one, each half's by the other."""
        early, late = np.array_split(np.arange(len(self.training), dtype=np.int64), 2)
        pairs = [(each.fit, each.trial) for each in time_splits(self.training, (0.5, 0.75))]
        return [self.read(fit, trial) for fit, trial in pairs or [(early, late), (late, early)]]

    def _texts(self, cases: Ints) -> tuple[Counts, Ints]:
        case = np.repeat(np.arange(len(self.sizes)), self.sizes)
        kept = np.isin(case, cases)
        return self.counts if kept.all() else replace(self.counts, matrix=self.counts.matrix[kept]), case[kept]


def fit_reader(counts: Counts, labels: Floats, ages: Floats, worth: int) -> Reader:
    """A text's weight halves with each unit of its age, and the weights add up to `worth`."""

    if not 0 < labels.sum() < len(labels):
        raise CannotFit("the reader needs passages of both events and non-events")
    vocabulary = Vocabulary.fit(counts, most=TERMS, least_texts=LEAST_TEXTS)
    if not len(vocabulary.keys):
        raise CannotFit(f"no word occurs in {LEAST_TEXTS} texts before the cut")
    weights = 0.5 ** (ages - ages.min())
    weights /= weights.sum()
    fit = LogisticRegression(max_iter=1000).fit(vocabulary.weigh(counts), labels, sample_weight=worth * weights)
    return Reader(vocabulary, fit.coef_[0], float(fit.intercept_[0]), float(weights @ labels))


def platt(outcome: Floats, log_odds: Floats) -> tuple[float, float]:
    """Intercept and slope. Scores that tell nothing, or point the wrong way, get a slope of 0: the base rate."""
    # Platt's eased labels keep the fit finite where the scores part the cases perfectly.
    events = outcome.sum()
    eased = np.where(outcome == 1, (events + 1) / (events + 2), 1 / (len(outcome) - events + 2))
    if not 0 < events < len(outcome):
        raise CannotFit("the later training cases, on which the scores are recalibrated, all had the same outcome")
    fit = logistic_fit(eased, log_odds)
    if fit is None or fit[0][1] <= 0:
        return math.log(events / (len(outcome) - events)), 0.0
    return float(fit[0][0]), float(fit[0][1])


def implied_base_rate(scores: Floats, labels: Floats) -> float:
    """The base rate at which these scores would be calibrated: the labels' own, less the shift that fits them."""
    fit = logistic_fit(labels, logit(scores.clip(SUREST, 1 - SUREST)), slope=False)
    if fit is None:
        raise CannotFit("the scores' base rate cannot be found; give it as params.reader_base_rate")
    return float(expit(logit(labels.mean(keepdims=True)) - fit[0])[0])


def _base_rate_notes(reader_rate: float, outcome: Floats) -> list[str]:
    rate = float(outcome.mean())
    gap, variance = abs(rate - reader_rate), reader_rate * (1 - reader_rate)
    if gap < max(3 * math.sqrt(variance / len(outcome)), variance / 10):
        return []
    return [
        f"The reader's base rate is {reader_rate:.1%}, and that of the cases is {rate:.1%}. Its scores cannot be taken "
        "at face value; the recalibration corrects the combined score for this."
    ]
