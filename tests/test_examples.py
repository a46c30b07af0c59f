from pathlib import Path

import pytest

import timecut

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(real_data, project, monkeypatch):
    monkeypatch.setenv("TIMECUT_HOME", str(project))
    return lambda name: timecut.validate(EXAMPLES / f"{name}.toml")


def test_lawsuits(example):
    result = example("lawsuits")
    settles = result.targets["settles"]
    assert (str(result.as_of), result.rejected_rows, result.exit_code) == ("2023-01-30", 1, 4)
    assert (settles.counts.trained, settles.counts.scored, settles.counts.pending) == (1623, 2898, 1078)
    assert 0.615 <= settles.metrics["auc"].value < 0.645
    assert (settles.verdict, settles.promoted) == ("fail", False)
    assert "M06681" in Path("rejected.csv").read_text()


def test_eu_judgments(example):
    decided = example("eu_judgments").targets["decided"]
    assert (decided.counts.trained, decided.counts.scored, decided.verdict) == (12_579, 3489, "fail")


def test_football(example):
    metrics = example("football").targets["team1_wins"].metrics
    assert metrics["auc"].n == 5608
    figures = [metrics[name].value for name in ("auc", "ece", "brier")]
    assert figures == pytest.approx([0.6859425, 0.0169195, 0.2198768], abs=1e-7)
