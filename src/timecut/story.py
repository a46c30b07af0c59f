"""The demo: the whole story, told with real runs on a simulated docket."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from timecut import api
from timecut.docket import FEATURES, simulate_docket
from timecut.errors import InputError, TimecutError
from timecut.records import Result
from timecut.runtime import embedded
from timecut.runtime.environment import variables

_MARK = ".timecut-demo"
_SPEC = """name = "docket"
cut = {cut}

[data]
path = "docket.csv"
id = "matter_id"
opened = "filed"
closed = "closed"
features = {features}
segments = ["court"]

[targets.settles]
kind = "event"
outcome = "disposition"
event = ["Settled"]
horizon = "6 months"
{more}"""
_SPECS = {
    "leaky.toml": ("2019-01-01", [*FEATURES, "docket_entries"], ""),
    "vendor.toml": ("2019-01-01", FEATURES, 'stated = "vendor_chance"\n'),
    "docket.toml": ("2020-01-01", FEATURES, '\n[targets.time_to_close]\nkind = "duration"\nunit = "months"\n'),
}
_STORY = (
    ("A leak is blocked: the count of docket entries grows as a case runs", "validate", "leaky.toml", "2020-06-30", 3),
    ("A vendor's overconfident model fails, which spends that holdout", "validate", "vendor.toml", "2020-06-30", 4),
    ("A good model passes on later cases, and is promoted", "validate", "docket.toml", "2021-12-31", 0),
    ("Twelve quiet months", "monitor", "docket.toml", "2022-12-31", 0),
    ("Cases begin to settle less often, and an alert opens", "monitor", "docket.toml", "2023-12-31", 5),
)


@dataclass(frozen=True)
class Chapter:
    title: str
    command: str
    result: Result


@dataclass(frozen=True)
class Story:
    folder: str
    chapters: tuple[Chapter, ...]


def demo(folder: str | Path = "timecut-demo", *, tell: Callable[[Chapter], None] | None = None) -> Story:
    """Write a docket and its specs to `folder`, and run them. `tell` hears of each chapter as it ends."""
    place = Path(folder).absolute()
    _write_files(place)
    chapters = []
    # Simulated runs never go to a user's real store or servers.
    with variables(dict.fromkeys(("TIMECUT_HOME", "MLFLOW_TRACKING_URI", "PREFECT_API_URL"))):
        for title, command, spec, as_of, expected in _STORY:
            result = getattr(api, command)(place / spec, as_of=as_of)
            chapters.append(Chapter(title, f"timecut {command} {Path(folder, spec)} --as-of {as_of}", result))
            if tell:
                tell(chapters[-1])
            if result.exit_code != expected:
                raise TimecutError(f"The demo expected exit code {expected} here, and got {result.exit_code}.")
    return Story(str(place), tuple(chapters))


def _write_files(place: Path) -> None:
    if place.exists() and any(place.iterdir()) and not (place / _MARK).exists():
        raise InputError(f"{place} holds other files. Give the demo a new folder.")
    place.mkdir(parents=True, exist_ok=True)
    (place / _MARK).touch()
    if (place / ".timecut").exists():
        embedded.stop()
        shutil.rmtree(place / ".timecut")
    simulate_docket(drift_from=date(2023, 1, 1)).to_csv(place / "docket.csv", index=False)
    for name, (cut, features, more) in _SPECS.items():
        (place / name).write_text(_SPEC.format(cut=cut, features=json.dumps(features), more=more), encoding="utf-8")
