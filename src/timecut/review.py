"""What a person does with stored versions: see what is in use, sign one, verify one, or return to an earlier one."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

import pandas as pd

from timecut.api import SpecLike
from timecut.drift.months import month_name
from timecut.errors import InputError
from timecut.external.process import stop_workers
from timecut.records import Result, Signature, TargetResult
from timecut.runtime.outages import Outage, explained
from timecut.spec import Spec, home_for, load_spec
from timecut.store.registry import PREDICTIONS, Registry, Version
from timecut.store.session import open_store
from timecut.store.tracking import Tracking, store_exists
from timecut.store.verification import Verification, verify_run
from timecut.store.watch import WatchStore

MAX_NOTE = 2000


def status(spec: SpecLike) -> Result:
    """For each target, the version in use (the champion, else the newest), its open alerts and every attempt.

    Each model is loaded and verified. If one cannot run, its target's `model_error` has the cause.
    """
    job = load_spec(spec)
    tracking = Tracking(job.home) if store_exists(job.home) else None
    targets = {}
    for name in job.targets:
        registry = Registry(tracking, job.name, name) if tracking else None
        if registry and (version := registry.in_use()):
            targets[name] = replace(_standing(registry, version), model_error=_get_model_error(job, version))
        else:
            targets[name] = TargetResult(sentence="Not validated yet.")
    stop_workers()
    return Result(job.name, "status", None, None, targets=targets, day=date.today())


def sign(
    spec: SpecLike, name: str, note: str = "", *, target: str | None = None, version: str | int | None = None
) -> Result:
    """Record a name, today's date and a note on a version (by default the one in use), and on its report and card."""
    job, signature = (
        load_spec(spec),
        Signature(_text(name, "--name", 200), date.today(), note and _text(note, "--note")),
    )
    with open_store(job) as tracking:
        registry = Registry(tracking, job.name, _one_target(job, target))
        signed = registry.sign(registry.require(None if version is None else str(version)), signature)
        return _reviewed(signed, "sign", registry)


def rollback(spec: SpecLike, reason: str, *, target: str | None = None) -> Result:
    """Make the previous champion the champion again."""
    job, reason = load_spec(spec), _text(reason, "--reason")
    with open_store(job) as tracking:
        registry = Registry(tracking, job.name, _one_target(job, target))
        back = registry.roll_back(job, reason)
        if WatchStore(back).watch.status("validated") == "drifting":
            back = back.set_status("drifting")
        return _reviewed(back, "rollback", registry)


def verify(run: str, data: pd.DataFrame | str | Path | None = None, *, spec: SpecLike | None = None) -> Verification:
    """Recompute a run's figures from what it stored, and tell whether `data` is what it used.

    The store is the one beside `spec`, else the one in the current folder.
    """
    folder = load_spec(spec).folder if spec else Path.cwd()
    if not store_exists(home_for(folder)):
        raise InputError(f"There is no store in {home_for(folder)}. Give --spec, or set TIMECUT_HOME.")
    return verify_run(Tracking(home_for(folder)), run, str(data) if isinstance(data, Path) else data, folder)


def _get_model_error(spec: Spec, version: Version) -> str | None:
    try:
        version.load_model(spec)
    except Exception as error:  # Such as a deleted artifact. It must not hide the status of the other targets.
        if isinstance(translated_error := explained(error), Outage):
            raise translated_error from None
        return str(translated_error)
    return None


def _standing(registry: Registry, version: Version) -> TargetResult:
    champion = registry.champion()
    watch = WatchStore(version).watch
    waiting = [f"{len(watch.outbox)} notices could not be delivered yet; the next monitor run retries."]
    return replace(
        version.target,
        alerts=watch.open_alerts,
        notes=(f"The last whole month seen is {month_name(watch.month)}.", *(waiting if watch.outbox else ())),
        promoted=bool(champion and champion.number == version.number),
        attempts=registry.attempts(),
        predictions=str(version.file(PREDICTIONS)),
    )


def _reviewed(version: Version, command: str, registry: Registry) -> Result:
    targets = {registry.target: _standing(registry, version)}
    return replace(version.result, command=command, targets=targets, report=str(version.file("report.html")))


def _one_target(spec: Spec, target: str | None) -> str:
    names: Sequence[str] = spec.target_names([target] if target else None)
    if len(names) > 1:
        raise InputError(f"Say which target with --target: {', '.join(names)}.")
    return names[0]


def _text(text: str, option: str, most: int = MAX_NOTE) -> str:
    if not text.strip() or len(text) > most:
        raise InputError(f"{option} needs a text of 1 to {most:,} characters.")
    return text.strip()
