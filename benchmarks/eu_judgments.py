"""What a training window and recalibration do on the EU judgments: python -m benchmarks.eu_judgments

Each row has a store of its own, and every choice is made on cases that matured before the period that is scored.
"""

import os
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import timecut
from benchmarks.printing import heading, row
from timecut.wording import dates, with_interval

EXAMPLE = Path(__file__).parents[1] / "examples" / "eu_judgments.toml"
PLAIN = {"model": "sklearn.linear_model.LogisticRegression", "params": {"max_iter": 1000}}
WINDOWS = ("all", "20 years", "10 years", "6 years", "4 years", "3 years")


def spec(name: str, **keys: object) -> timecut.Spec:
    example = tomllib.loads(EXAMPLE.read_text())
    return timecut.load_spec(example | {"name": name, "targets": {"t": example["targets"]["decided"] | keys}}).beside(
        EXAMPLE.parent
    )


def show(label: str, result) -> None:
    target = result.targets["t"]
    figures = (with_interval(target.metrics[name]) for name in ("ece", "auc"))
    row(label, target.model, dates(target.holdout), *figures, target.verdict)


def backtest_ece(window: str) -> float:
    """Over each earlier model's first two years, as the real one will be scored while it is young."""
    retrials = (
        timecut.backtest(
            spec("trials", model="logistic", train_window=window), cuts=["2004-01-01", "2006-01-01", "2008-01-01"]
        )
        .targets["t"]
        .backtest
    )
    return pd.Series([each.ages[0].metrics["ece"].value for each in retrials]).mean()


def main() -> None:
    heading("Choice", "Model", "Cases scored", "ECE", "AUC", "Verdict")
    show("A plain model", timecut.validate(spec("plain", **PLAIN)))
    show("The defaults", default := timecut.validate(spec("default")))
    best = min(WINDOWS, key=backtest_ece)
    show(
        f"The window that `backtest` favours: {best}",
        timecut.validate(spec("window", model="logistic", train_window=best)),
    )
    mended = spec("mended")
    before, after = timecut.validate(mended, as_of="2014-12-31"), timecut.recalibrate(mended)
    show(f"`recalibrate` of the default one, which failed as of {before.as_of}", after)
    scored = pd.read_parquet(default.targets["t"].predictions).dropna(subset="outcome")
    same = scored[scored.opened >= pd.Timestamp(after.cut)]
    error = with_interval(timecut.metrics.ece(same.outcome, same.probability))
    print(f"\nOn those last cases, the default model as it was has ECE {error}.")
    print(*default.targets["t"].notes)


if __name__ == "__main__":
    with TemporaryDirectory() as home:
        os.environ["TIMECUT_HOME"] = home
        main()
