"""What earlier runs saw: one snapshot for each spec, which the next run compares its data with."""

import pandas as pd

from timecut.attempts import digest
from timecut.store.tracking import Run, Tracking

SEEN = "seen"
_FILE = "snapshot.parquet"


def last_seen(tracking: Tracking, name: str) -> pd.DataFrame | None:
    run = _run(tracking, name)
    folder = tracking.kept(run, SEEN) if run else None
    return pd.read_parquet(folder / _FILE) if folder else None


def keep_seen(tracking: Tracking, name: str, snapshot: pd.DataFrame, fingerprint: str) -> None:
    """Neither a rerun nor the replay of an older file writes anything."""
    tags = {"as_of": snapshot.attrs["as_of"], "definition": snapshot.attrs["definition"]}
    tags["content"] = digest([fingerprint, list(snapshot), snapshot.attrs])
    run = _run(tracking, name)
    kept = run.tags if run and run.tags.get("definition") == tags["definition"] else None
    if kept and (kept["content"] == tags["content"] or kept["as_of"] > tags["as_of"]):
        return
    run_id = run.id if run else tracking.start_run(f"{name}.ledger", "what earlier runs saw", {"holds": SEEN})
    tracking.finish(run_id)
    with tracking.replacing(run_id, SEEN, tags) as folder:
        labels = [str(column) for column in snapshot.select_dtypes("category")]
        snapshot.to_parquet(folder / _FILE, index=False, use_dictionary=labels)


def _run(tracking: Tracking, name: str) -> Run | None:
    return next(iter(tracking.runs(f"{name}.ledger", tags={"holds": SEEN})), None)
