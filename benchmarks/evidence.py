"""Every way to combine passages, on the human rights cases: python -m benchmarks.evidence [--before-cut].

With --before-cut only the trials inside the training period are shown, on which the example's reader was chosen.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.printing import heading, row
from timecut.cases import Cohort, build_cases, cohorts_of
from timecut.decisions.settings import Costs, Triage
from timecut.gate import verdict_of
from timecut.kinds import kind_of
from timecut.metrics import auc, ece
from timecut.metrics.forecast import expit, logit
from timecut.models.evidence import Passages, texts_of
from timecut.models.evidence_fitting import Corpus, Params, Reading, platt
from timecut.models.terms import as_documents
from timecut.spec import load_spec

SPEC = Path(__file__).parents[1] / "examples" / "human_rights.toml"
RULES = ("mean", "maximum", "odds", "damped", "mean_odds", "dempster_shafer")
UNCERTAIN = 0.25
TRIAGE = ("auc", "ece", "auto_share", "auto_accuracy", "errors_escaped", "errors_caught", "clearable_95")
ASKS = {
    "Certified thresholds": {},
    "Conformal sets": {"triage": Triage(accuracy_floor=0.95, method="sets")},
    "Probability over 0.95": {"triage": None, "costs": Costs(error=19, value=1)},
}


def dempster_shafer(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The pignistic probability of yes, when each passage puts UNCERTAIN on "either" and splits the rest by its score.

    Dempster's rule multiplies commonalities, so its sums are taken in logs.
    """
    case = np.repeat(np.arange(len(sizes)), sizes)
    yes, no = (
        np.bincount(case, np.log((1 - UNCERTAIN) * side + UNCERTAIN), len(sizes)) for side in (scores, 1 - scores)
    )
    yes, no, either = np.exp(np.array([yes, no, sizes * np.log(UNCERTAIN)]) - np.maximum(yes, no))
    return (yes - either / 2) / (yes + no - either)


def log_odds(reading: Reading, rule: str) -> np.ndarray:
    return (
        logit(dempster_shafer(reading.scores, reading.sizes)) if rule == "dempster_shafer" else reading.combined(rule)
    )


def compare(cohort: Cohort, *, holdout: bool) -> None:
    training, held = cohort.training(), np.flatnonzero(cohort.holdout & holdout)
    facts = pd.concat([training.inputs, cohort.inputs(held)])[cohort.kind.target.passages]
    later = cohort.outcomes(held)[0]["outcome"].to_numpy()
    passages = texts_of(Passages.of(facts), whole=False)
    heading("Reader", "Rule", "AUC before the cut", *["AUC", "ECE", "ECE, recalibrated", "Gate"] * holdout)
    documents, half_life = as_documents(*passages), Params.model_validate(cohort.kind.target.params).half_life
    for reader, corpus, rules in (
        ("passages", Corpus(training, *passages), RULES),
        ("document", Corpus(training, *documents), ["mean"]),
        (f"document, half-life {half_life}", Corpus(training, *documents, half_life), ["mean"]),
    ):
        trials = corpus.trials()
        tried = np.concatenate([training.y[each.rows] for each in trials])
        if holdout:
            final = corpus.read(*np.split(np.arange(len(facts)), [len(training)]))
        for rule in rules:
            said = [log_odds(each, rule) for each in trials]
            ranking = np.mean([auc(training.y[each.rows], x).value for each, x in zip(trials, said, strict=True)])
            cells = [reader, rule if reader == "passages" else "", f"{ranking:.3f}"]
            if holdout:
                raw, (intercept, slope) = log_odds(final, rule), platt(tried, np.concatenate(said))
                scored = pd.DataFrame({"outcome": later, "probability": expit(intercept + slope * raw)})
                metrics = cohort.kind.metrics(scored)
                cells += [f"{each.value:.3f}" for each in (auc(later, raw), ece(later, expit(raw)), metrics["ece"])]
                cells.append(verdict_of(cohort.kind.checks(scored, metrics)))
            row(*cells)


def triage(cohort: Cohort) -> None:
    """One frozen reader, under each way of asking for 95%."""
    early, late = cohort.kind.parted(cohort.training())
    model = cohort.kind.within.fit(early).model
    heading("Rule", *TRIAGE, "Gate")
    notes = []
    for name, keys in ASKS.items():
        kind = kind_of(cohort.kind.target.model_copy(update=keys))
        fitted = kind.complete(model, late)
        scored = cohort.predicted(fitted.model)
        metrics = kind.metrics(scored)
        cells = ("none" if metrics[each].value is None else f"{metrics[each].value:.3f}" for each in TRIAGE)
        row(name, *cells, verdict_of(kind.checks(scored, metrics)))
        notes += fitted.notes
    print("", *notes, sep="\n")


def main(*flags: str) -> None:
    start, spec = time.perf_counter(), load_spec(SPEC)
    cohorts = cohorts_of(build_cases(spec), ())
    compare(cohorts["violation"], holdout="--before-cut" not in flags)
    if "--before-cut" not in flags:
        triage(cohorts["violation_triage"])
    print(f"\n{time.perf_counter() - start:.0f} s, {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main(*sys.argv[1:])
