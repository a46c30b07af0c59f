"""Simulated support tickets, and a target's validation on them without the flow."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd
from scipy.special import softmax

from timecut.attempts import Terms
from timecut.cases import Cohort, build_cases, cohorts_of
from timecut.freezing import Frozen, freeze
from timecut.judging import judge
from timecut.records import TargetResult
from timecut.spec import load_spec

TEAMS = ("billing", "sales", "other")
STATED = {team: f"p_{team}" for team in TEAMS}
CHOICE = {"kind": "choice", "outcome": "team", "horizon": "0 days"}
EVENT = {"kind": "event", "outcome": "team", "event": ["billing"], "horizon": "0 days"}
CUT = "2021-01-01"


def tickets(cases=8000, *, boldness=1.0, strength=2.0, rates=(0.6, 0.3, 0.1), seed=0):
    """Over 2019 to 2022. The columns p_ are a model's, calibrated at `boldness` 1; q_ are a far better model's."""
    rng = np.random.default_rng(seed)
    team = rng.choice(3, cases, p=rates)
    weak, strong = (rng.normal(size=(cases, 3)) + size * np.eye(3)[team] for size in (strength, 4))
    log_odds = np.log(rates) + strength * weak
    stated, better = softmax(boldness * log_odds, axis=1), softmax(log_odds + 4 * strong, axis=1)
    return pd.DataFrame(
        {
            "id": np.arange(cases),
            "opened": pd.Timestamp("2019-01-01") + pd.to_timedelta(np.arange(cases) * 1461 // cases, "D"),
            "team": np.array(TEAMS)[team],
            **{f"x{at}": weak[:, at] for at in range(3)},
            **{f"p_{name}": stated[:, at] for at, name in enumerate(TEAMS)},
            **{f"q_{name}": better[:, at] for at, name in enumerate(TEAMS)},
        }
    )


def with_texts(cases=2000):
    frame, rng = tickets(cases), np.random.default_rng(0)
    words = np.array(["invoice", "refund", "charge", "hello", "thanks", "please", "demo", "quote", "price"])
    leaning = {True: np.repeat([4, 3, 2], 3) / 27, False: np.repeat([2, 3, 4], 3) / 27}
    facts = [
        [" ".join(row) for row in rng.choice(words, (rng.integers(1, 5), 4), p=leaning[team == "billing"])]
        for team in frame.team
    ]
    return frame.assign(facts=facts)


def spec_of(target, **data):
    keys = {"id": "id", "opened": "opened", "features": ["x0", "x1", "x2"], **data}
    return {"name": "tickets", "cut": CUT, "data": keys, "targets": {"team": target}}


@dataclass(frozen=True)
class Run:
    cohort: Cohort
    frozen: Frozen
    holdout: pd.DataFrame
    result: TargetResult

    def __getitem__(self, metric):
        return self.result.metrics[metric].value

    def recalibrated(self, method, cut):
        """The holdout from a later cut, by the model as recalibrated on the holdout's cases before that."""
        cohort = replace(self.cohort, cut=date.fromisoformat(cut))
        fitted = cohort.kind.recalibrate(self.frozen.model, cohort.training(since=self.cohort.cut), method)
        return cohort.predicted(fitted.model)

    def exhibit(self, key):
        return next(each for each in self.result.exhibits if each.key == key)


def run(frame, target, **data):
    spec = load_spec(spec_of(target, **data))
    cohort = cohorts_of(build_cases(spec, frame), spec.data.features)["team"]
    frozen = freeze(cohort)
    holdout = cohort.predicted(frozen.model)
    return Run(cohort, frozen, holdout, judge(spec, cohort, frozen, holdout, Terms()))


ASKED = []


def expert(cases):
    ASKED.append(len(cases))
    return cases[[f"q_{team}" for team in reversed(TEAMS)]].rename(columns=lambda name: name[2:])


def labels_only(cases):
    return ["billing"] * len(cases)


def down(cases):
    raise OSError("no answer from https://ann:s3cret@models.example/ask")
