"""A choice: one of several options. A score: one of several ordered levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, get_args

import numpy as np
import pandas as pd

from timecut.arrays import Floats, Ints
from timecut.errors import CannotFit, InputError
from timecut.exhibits import Exhibit
from timecut.gate import Check, Standing, count_check, threshold_check
from timecut.kinds.base import Claim, Columns, Metrics, horizon_phrase, require_horizon, require_known_model
from timecut.kinds.choice_exhibits import bucket_listing, doubt_listing, doubt_metrics, option_listing, option_metrics
from timecut.kinds.probabilistic import Probabilistic, read_stated, refuse_misspelt, scored_by
from timecut.kinds.reliability import ece_check, reliability_exhibits, reliability_sentence
from timecut.metrics.calibration import ece, ece_difference, ece_if_perfect
from timecut.metrics.choice import brier_losses, given_to_truth, no_distribution, ranked_losses, share_of
from timecut.metrics.estimate import Estimate, mean_estimate
from timecut.metrics.ranking import auc
from timecut.metrics.scores import log_loss, skill
from timecut.models.answers import PREFIX, Answers, choice_columns, in_option_order, option_codes, option_key
from timecut.models.base import Fitted, Model, Training
from timecut.models.choice import (
    BaseRates,
    ChoiceModel,
    RecalibratedChoice,
    StatedChoice,
    choose_choice_method,
    fit_choice,
    fit_choice_curve,
)
from timecut.models.classifiers import BUILT_IN, fit_given
from timecut.models.encoder import as_numbers
from timecut.spec import Data
from timecut.wording import first
lazy from timecut.reading import Table

MAX_OPTIONS = 255
FEW_OPTIONS = 12
"""Up to this many, boosting is tried (it grows trees for each option), and each option is watched by itself."""
RIGHT = "had the top label as their outcome"


@dataclass(frozen=True)
class Choice(Probabilistic):
    ordered: ClassVar[bool] = False

    @property
    def headline(self) -> tuple[str, ...]:
        return ("ece", "accuracy", "brier", *(["rps"] if self.ordered else []))

    @property
    def listed(self) -> tuple[str, ...]:
        return tuple(map(str, self.target.options or self._stated))

    def forecast(self, scored: pd.DataFrame) -> tuple[Floats, Floats]:
        return Answers(scored).top_label

    @property
    def _stated(self) -> dict[str, str]:
        stated = self.target.stated
        return stated if isinstance(stated, dict) else {column: column for column in self.target.stated_columns}

    def check_spec(self, data: Data) -> None:
        target, names = self.target, [option_key(option) for option in self.listed]
        require_horizon(target)
        if not target.outcome:
            raise InputError("outcome is required: the column that says which option it was.")
        if target.event or target.passages:
            raise InputError(f"{'event' if target.event else 'passages'} is a key for the kind event.")
        if isinstance(target.stated, str):
            raise InputError('stated needs a column for each option, such as { low = "p_low", high = "p_high" }.')
        if (names or target.stated is not None) and not 2 <= len(names) <= MAX_OPTIONS:
            raise InputError(f"a {target.kind} takes from 2 to {MAX_OPTIONS} options, and {len(names):,} are given.")
        if len(set(names)) < len(names) or len(set(target.stated_columns)) < len(target.stated_columns):
            raise InputError("an option or its column is listed twice; case and spacing do not tell options apart.")
        if self._stated:
            in_option_order(self._stated, self.listed, "stated")
        require_known_model(target, BUILT_IN)

    def question(self, data: Data) -> str:
        condition = f", if it closes {horizon_phrase(self.target)}".rstrip() if data.closed else ""
        each = "level" if self.ordered else "option"
        return f"the chance of each {each} for a case's {self.target.outcome}{condition}"

    def read(self, table: Table) -> Columns:
        column = self.target.outcome
        outcome = table.labels(column) if column else None
        if outcome is not None and self.listed and (found := [*outcome.cat.categories]):
            place = f"{table.name}: no case has {column}"
            if not _share_any(found, self.listed):
                raise InputError(
                    f"{place} among the options {', '.join(first(self.listed, 10))}; its values are such as "
                    f"{found[0]!r}. Name each option as the outcome spells it."
                )
            refuse_misspelt(self.listed, found, place, "options" if self.target.options else "stated")
        return replace(read_stated(table, self.target.stated_columns), outcome=outcome)

    def baseline(self, training: Training) -> Model:
        training, codes, options = self._coded(training)
        return BaseRates(options, np.bincount(codes, minlength=len(options)) / len(codes))

    def fit(self, training: Training) -> Fitted:
        if self._stated:
            columns = in_option_order(self._stated, self.listed, "stated")
            return Fitted(StatedChoice(dict(zip(self.listed, columns, strict=True))))
        kept, codes, options = self._coded(self._with_groups(training))
        built_in = BUILT_IN if self.target.model or len(options) <= FEW_OPTIONS else {"logistic": BUILT_IN["logistic"]}
        fitted = fit_choice(kept, codes, options, self._candidates(built_in), windows=self.target.train_window is None)
        if left_out := len(training) - len(kept):
            note = f"{left_out:,} training cases, whose outcome is none of the options, were not used."
            return replace(fitted, notes=(*fitted.notes, note))
        return fitted

    def fit_estimator(self, estimator: Any, training: Training) -> Fitted:
        training, codes, options = self._coded(training)
        features = training.inputs[[*training.features]]
        learned, classes = np.unique(codes, return_inverse=True)  # XGBoost refuses a gap in its classes.
        return Fitted(ChoiceModel(fit_given(estimator, features, classes, len(learned)), options, learned))

    def _coded(self, training: Training) -> tuple[Training, Ints, tuple[str, ...]]:
        """The training cases whose outcome is an option, those outcomes' positions, and the options."""
        if not len(training):
            raise CannotFit("no case had matured before the cut")
        outcome = training.outcomes["outcome"]
        options = self.listed or self._in_order([str(value) for value in outcome.unique()])
        if not 2 <= len(options) <= MAX_OPTIONS:
            raise CannotFit(
                f"{self.target.outcome} has {len(options):,} distinct values before the cut, "
                f"and a {self.target.kind} takes from 2 to {MAX_OPTIONS}"
            )
        codes = option_codes(outcome, options)
        listed = codes < len(options)
        if not listed.any():
            raise CannotFit("no training case has one of the options as its outcome")
        return training if listed.all() else training.take(listed), codes[listed], options

    def _in_order(self, options: Sequence[str]) -> tuple[str, ...]:
        numbers = as_numbers(pd.Series(options, dtype="str"))
        if not np.isnan(numbers).any():
            return tuple(options[at] for at in numbers.argsort())
        if self.ordered:
            raise InputError(
                f"The levels of {self.target.outcome} are not numbers, so their order is unknown. "
                "List them, lowest first, in the target's key options."
            )
        return tuple(sorted(options, key=option_key))

    def adopt(self, answer: pd.DataFrame) -> pd.DataFrame:
        ours = [name for name in answer.columns if str(name).startswith(PREFIX)]
        answer = answer[ours] if ours else answer
        if answer.shape[1] < 2 or any(dtype.kind != "f" for dtype in answer.dtypes):
            raise InputError("The model must give a probability for each option, not labels or a single number.")
        classes = [str(name).removeprefix(PREFIX) for name in answer.columns]
        options = self.listed or self._in_order(classes)
        at = option_codes(pd.Series(classes), options)
        if (at == len(options)).any():
            # XGBoost takes no classes but 0, 1, 2, ..., so these stand for the options as listed.
            if [*map(option_key, classes)] != [*map(str, range(len(options)))]:
                raise InputError(_other_classes(classes, "the target's options", options))
            at = np.arange(len(options))
        probabilities = answer.to_numpy(np.float64) @ np.eye(len(options))[at]
        if no_distribution(probabilities).any():
            raise InputError("The model's numbers do not add up to 1 for each case, so they are not probabilities.")
        return choice_columns(probabilities.clip(0, 1), options)

    def check_model(self, model: Model, training: Training) -> None:
        classes = Answers(model.predict(training.inputs[:0])).options
        found = [str(value) for value in training.outcomes["outcome"].unique()]
        if found and not _share_any(found, classes):
            raise InputError(_other_classes(classes, f"the values of {self.target.outcome}", sorted(found)))

    def metrics(self, scored: pd.DataFrame, baseline: pd.DataFrame | None = None) -> Metrics:
        answers = Answers(scored)
        probabilities, truth = answers.probabilities, answers.truth
        if baseline is None:
            base_losses = _own_rates_losses(scored)
        else:
            base = Answers(baseline)
            base_losses = brier_losses(base.probabilities, option_codes(scored["outcome"], base.options))
        return {
            **self._headline(answers),
            "ece_if_perfect": ece_if_perfect(answers.top),
            "brier_skill": skill(brier_losses(probabilities, truth), base_losses),
            "log_loss": log_loss(np.ones(len(truth)), given_to_truth(probabilities, truth)),
            "top_label_auc": auc(*answers.top_label),
            "mean_probability": mean_estimate(answers.top, within=(0, 1)),
            "outside_options": share_of(truth == len(answers.options)),
            **doubt_metrics(answers, ordered=self.ordered),
            **{
                f"{name}.{option}": figure
                for at, option in enumerate(answers.options)
                for name, figure in option_metrics(answers, at).items()
            },
        }

    def headline_metrics(self, scored: pd.DataFrame) -> Metrics:
        return self._headline(Answers(scored))

    def _headline(self, answers: Answers) -> Metrics:
        metrics = {
            "ece": ece(*answers.top_label),
            "accuracy": share_of(answers.right),
            "brier": mean_estimate(brier_losses(answers.probabilities, answers.truth), within=(0, 2)),
        }
        if self.ordered:
            metrics["rps"] = mean_estimate(_ranked(answers)[answers.truth < len(answers.options)], within=(0, 1))
        return metrics

    def checks(self, scored: pd.DataFrame, metrics: Metrics) -> list[Check]:
        gate, answers = self.target.gate, Answers(scored)
        others = len(scored) - int(scored["outcome"].value_counts().to_numpy().max(initial=0))
        losses = brier_losses(answers.probabilities, answers.truth)
        trained = _skill_check(metrics["brier_skill"], "the base rates'")
        own = _skill_check(skill(losses, _own_rates_losses(scored)), "that of the holdout's own base rates")
        worse = max(trained, own, key=lambda check: get_args(Standing).index(check.standing))
        return [
            ece_check(metrics["ece"], metrics["ece_if_perfect"], gate.max_ece, label="top-label ECE"),
            worse,
            count_check("cases", others, "cases with another outcome than the commonest", gate.min_cases),
        ]

    def claims(self, scored: pd.DataFrame) -> list[Claim]:
        answers, most = Answers(scored), self.target.gate.max_ece
        right, top = answers.top_label
        claims = [Claim("calibration", "top_label_accuracy", RIGHT, top, right, most)]
        # With two options, the second's claim would only mirror the first's.
        watched = answers.options[:1] if len(answers.options) == 2 else answers.options
        for at, option in enumerate(watched if len(watched) <= FEW_OPTIONS else ()):
            happened, stated = answers.of_option(at)
            claims.append(
                Claim("calibration", f"option_rate:{option}", f"had the outcome {option}", stated, happened, most)
            )
        return claims

    def sentence(self, scored: pd.DataFrame, metrics: Metrics) -> str:
        return reliability_sentence(*self.forecast(scored), RIGHT)

    def exhibits(self, scored: pd.DataFrame) -> list[Exhibit]:
        if not len(scored):
            return []
        answers = Answers(scored)
        diagram, _, free = reliability_exhibits(*answers.top_label, RIGHT)
        tables = bucket_listing(answers), option_listing(answers), doubt_listing(answers, ordered=self.ordered)
        return [diagram, *tables, free]

    def differences(self, challenger: pd.DataFrame, champion: pd.DataFrame) -> Metrics:
        new, old = Answers(challenger), Answers(champion)
        losses = [brier_losses(answers.probabilities, answers.truth) for answers in (new, old)]
        differences = {
            "brier": mean_estimate(losses[0] - losses[1]),
            "accuracy": mean_estimate(new.top_label[0] - old.top_label[0]),
            "ece": ece_difference(new.right, new.top, old.top, second_true=old.right),
        }
        if self.ordered and new.options == old.options:
            differences["rps"] = mean_estimate((_ranked(new) - _ranked(old))[new.truth < len(new.options)])
        return differences

    def recalibrate(self, model: Model, unseen: Training, method: str | None) -> Fitted:
        scored, unseen = scored_by(model, unseen)
        truth, stated = Answers(scored).truth, Answers(scored).probabilities
        method = method or choose_choice_method(truth, stated, unseen.opened, unseen.matures) or "temperature"
        return Fitted(RecalibratedChoice(model, fit_choice_curve(method, truth, stated)))


@dataclass(frozen=True)
class Score(Choice):
    ordered: ClassVar[bool] = True


def _share_any(values: Sequence[str], options: Sequence[str]) -> bool:
    return not {*map(option_key, values)}.isdisjoint(map(option_key, options))


def _other_classes(classes: Sequence[str], what: str, options: Sequence[str]) -> str:
    return (
        f"The model's classes are {', '.join(first(classes, 10))}, and {what} are {', '.join(first(options, 10))}. "
        "List each class in options; for the classes 0, 1, 2, ..., list the outcomes that they stand for, in order."
    )


def _ranked(answers: Answers) -> Floats:
    return ranked_losses(answers.probabilities, answers.truth)


def _own_rates_losses(scored: pd.DataFrame) -> Floats:
    """Of stating the scored cases' own rates. No constant beats those, while it may beat training's by luck."""
    kinds = pd.factorize(scored["outcome"])[0]
    rates = np.bincount(kinds) / max(len(kinds), 1)
    losses: Floats = rates @ rates + 1 - 2 * rates[kinds]
    return losses


def _skill_check(gain: Estimate, against: str) -> Check:
    if gain.value is None or gain.low is None or gain.high is None:
        return Check("brier", "too_few", f"The Brier score cannot be compared with the base rates': {gain.reason}.")
    met = gain.value > 1e-9
    return threshold_check(
        "brier",
        f"The Brier score is {'better' if met else 'no better'} than {against} "
        f"(skill {gain.value:.3f}, {gain.low:.3f} to {gain.high:.3f})",
        met=met,
        clear=gain.low > 0,
        beyond_chance=gain.high <= 1e-9,
    )
