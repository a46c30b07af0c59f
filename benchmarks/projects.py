"""A folder with data, a spec and a store, put back as it was before each timed run."""

import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.processes import TIMECUT, WORK, Cost, measure, median
from benchmarks.worlds import FEATURES, docket, first_day, with_outcomes
from tests.support import write_spec

FITTED = {"kind": "event", "outcome": "y", "horizon": "0 days"}
STATED = FITTED | {"stated": "p"}


def cases_of(count: int, first: int = -12, last: int = 11, seed: int = 2027) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    return with_outcomes(random, docket(random, count // (last - first + 1), first, last)).drop(columns="log_odds")


def keys_of(targets: dict, cut: int = 0, **data: object) -> dict:
    columns = {"path": "cases.parquet", "id": "id", "opened": "opened", "features": FEATURES}
    return {"name": "speed", "cut": str(first_day(cut)), "data": columns | data, "targets": targets}


@dataclass(frozen=True)
class Project:
    folder: Path
    runs: int

    @classmethod
    def new(cls, runs: int, name: str = "project") -> Project:
        shutil.rmtree(WORK / name, ignore_errors=True)
        (WORK / name).mkdir(parents=True)
        return cls(WORK / name, runs)

    def spec(self, keys: dict) -> Project:
        """With a store that exists, as on every run but a folder's first, and holds nothing of this spec."""
        write_spec(self.folder / "spec.toml", keys)
        self._copy(_used_store(), "before")
        return self

    def do(self, *arguments: object) -> Project:
        """A command whose effect the timed ones start from."""
        self.once(*arguments)
        self._copy(self.folder / ".timecut", "before")
        return self

    def once(self, *arguments: object) -> Cost:
        self._copy(self.folder / "before", ".timecut")
        return measure([*TIMECUT, *arguments], self.folder)

    def time(self, *arguments: object) -> Cost:
        return median(lambda: self.once(*arguments), self.runs)

    def _copy(self, store: Path, name: str) -> None:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        shutil.copytree(store, self.folder / name)


@cache
def _used_store() -> Path:
    folder = Project.new(1, "used").folder
    cases_of(2400).to_parquet(folder / "cases.parquet")
    write_spec(folder / "spec.toml", keys_of({"t": STATED}) | {"name": "other"})
    measure([*TIMECUT, "validate", "spec.toml"], folder)
    return folder / ".timecut"
