"""Freezing a target's model at the cut."""

from dataclasses import dataclass
from datetime import date, timedelta
from importlib import import_module
from typing import Any, Protocol

from timecut.cases import Cohort
from timecut.errors import CannotFit, InputError
from timecut.exhibits import Exhibit
from timecut.kinds.base import Kind
from timecut.models.base import SEED, Fitted, Model, Training
from timecut.periods import Period, as_date
from timecut.records import Span

MAX_FIT_CASES = 1_000_000


class Given(Protocol):
    """A user's own trained model."""

    @property
    def model(self) -> Model: ...

    @property
    def recipe(self) -> str: ...

    @property
    def trained_through(self) -> date | None: ...

    def refitted(self, training: Training) -> Model: ...


@dataclass(frozen=True)
class Frozen:
    model: Model | None
    """None if there is nothing to fit even a baseline on."""
    baseline: Model | None
    training: Span
    stub: str | None = None
    """Why there is no model but the baseline."""
    notes: tuple[str, ...] = ()
    exhibits: tuple[Exhibit, ...] = ()


def freeze(cohort: Cohort, given: Given | None = None) -> Frozen:
    """The target's model and its baseline, from the training cases alone."""
    kind, target = cohort.kind, cohort.kind.target
    window = target.train_window if isinstance(target.train_window, Period) else None
    by_import = bool(target.model and not target.uri and "." in target.model)
    training = cohort.training(
        since=(-window).after_day(cohort.cut) if window else None,
        most=None if by_import or target.refit else MAX_FIT_CASES,
    )
    span = Span(as_date(training.opened[0]), as_date(training.opened[-1])) if len(training) else Span()
    notes = [f"It is fitted only on cases opened in the {window} before the cut."] if window else []
    if len(training) >= MAX_FIT_CASES and not (target.model or target.stated):
        notes.append(f"It is fitted on {len(training):,} of the training cases, evenly spread over time.")
    baseline = fit_baseline(kind, training)
    try:
        if given:
            fitted = _given(cohort, given, training)
        elif by_import:
            fitted = _imported(cohort, training)
        else:
            fitted = kind.fit(training)
    except CannotFit as error:
        return Frozen(baseline, baseline, span, str(error), tuple(notes))
    return Frozen(fitted.model, baseline, span, None, (*notes, *fitted.notes), fitted.exhibits)


def fit_baseline(kind: Kind, training: Training) -> Model | None:
    try:
        return kind.baseline(training)
    except CannotFit:
        return None


def _given(cohort: Cohort, given: Given, training: Training) -> Fitted:
    if cohort.kind.target.refit:
        early, late = cohort.kind.parted(training)
        fitted = cohort.kind.complete(given.refitted(early), late)
        note = (
            "The recipe was validated, not the model as given: that was trained on everything, so a clone of it was "
            "fitted before the cut and gated. The registered version holds the clone."
        )
    else:
        model = given.model
        assert given.trained_through
        cohort.kind.check_model(model, training)
        fitted = cohort.kind.complete(model, cohort.training(since=given.trained_through + timedelta(1)))
        note = f"The model was trained elsewhere, on outcomes through {given.trained_through} by its owner's account."
    return Fitted(fitted.model, (note, *fitted.notes), fitted.exhibits)


def _imported(cohort: Cohort, training: Training) -> Fitted:
    target, place = cohort.kind.target, f"targets.{cohort.name}"
    module, _, name = str(target.model).rpartition(".")
    try:
        maker: Any = getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{place}.model: cannot import {target.model} ({error}). Check it, or install it.") from None
    if not (isinstance(maker, type) and hasattr(maker, "fit") and hasattr(maker, "get_params")):
        raise InputError(f"{place}.model: {target.model} is not a scikit-learn estimator class.")
    try:
        estimator = maker(**target.params)
        if estimator.get_params().get("random_state", SEED) is None:
            estimator.set_params(random_state=SEED)
        return cohort.kind.fit_estimator(estimator, training)
    except (TypeError, ValueError) as error:
        raise InputError(f"{place}.model: {error}") from None
