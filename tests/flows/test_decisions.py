import mlflow
import pandas as pd
import pytest

import timecut
from tests.decisions.tickets import CHOICE, EVENT, STATED, TEAMS, spec_of, tickets, with_texts

TRIAGE = {"triage": {"accuracy_floor": 0.95}}
VALIDATED = "2021-12-31"


def signals(result):
    return {(alert.signal, alert.column) for alert in result.targets["team"].alerts}


def champion(project, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{project / '.timecut' / 'mlflow.db'}")
    return mlflow.pyfunc.load_model("models:/tickets.team@champion")


def test_a_triaged_choice_gives_routes_and_alerts_when_its_floor_breaks(project, monkeypatch):
    frame, spec = tickets(24_000), spec_of({**CHOICE, "model": "logistic", **TRIAGE})
    target = timecut.validate(spec, frame, as_of=VALIDATED).targets["team"]
    assert target.promoted
    holdout = pd.read_parquet(target.predictions)
    new = frame[frame.id.isin(holdout.id)].drop(columns="team")
    assert timecut.predict(spec, new).route.tolist() == holdout.route.tolist()
    assert champion(project, monkeypatch).predict(new).route.tolist() == holdout.route.tolist()

    assert not signals(timecut.monitor(spec, frame, as_of="2022-06-30"))
    frame.loc[(frame.opened > "2022-06-30") & (frame.team == "sales") & (frame.id % 4 == 0), "team"] = "other"
    alerts = timecut.monitor(spec, frame).targets["team"].alerts
    assert [alert.message for alert in alerts if alert.signal == "triage" and "as sales" in alert.message]


def test_the_monitor_alerts_when_the_bottom_route_grows(project):
    frame, vague = tickets(12_000), tickets(12_000, strength=0.7)
    spec = spec_of({**CHOICE, "stated": STATED, **TRIAGE})
    frame = pd.concat([frame[frame.opened <= VALIDATED], vague[vague.opened > VALIDATED]])
    timecut.validate(spec, frame, as_of=VALIDATED)
    assert ("triage", "route") in signals(timecut.monitor(spec, frame, as_of="2022-03-31"))


def test_an_overconfident_score_fails_and_passes_once_recalibrated(project):
    frame = tickets(12_000, boldness=3, strength=1.5)
    spec = spec_of({**CHOICE, "kind": "score", "options": TEAMS, "stated": STATED, "triage": {"accuracy_floor": 0.85}})
    assert timecut.validate(spec, frame, as_of=VALIDATED).targets["team"].verdict == "fail"
    mended = timecut.recalibrate(spec, frame).targets["team"]
    assert mended.promoted
    assert mended.metrics["auto_accuracy"].low > 0.85


def test_the_stored_evidence_model_reads_new_texts(project, monkeypatch):
    frame = with_texts(3000)
    spec = spec_of({**EVENT, "model": "evidence", "passages": "facts", "params": {"combine": "odds"}}, features=[])
    holdout = pd.read_parquet(timecut.validate(spec, frame).targets["team"].predictions)
    assert champion(project, monkeypatch).predict(frame[-5:]).probability.tolist() == pytest.approx(
        holdout.probability[-5:].tolist()
    )
