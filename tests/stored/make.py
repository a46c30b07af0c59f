"""Makes the store that later releases must open: python -m tests.stored.make

Run it once for each new stored format. The archive of a format that was released is never made again.
"""

import os
import tarfile
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import timecut
from tests.support import SETTLES, docket, docket_spec, write_spec
from timecut.store.tracking import FORMAT

AMOUNT = {"kind": "amount", "outcome": "payout", "horizon": "12 months"}
TARGETS = {
    "vendor": SETTLES | {"stated": "vendor_chance"},
    "triage": SETTLES | {"model": "logistic", "triage": {"accuracy_floor": 0.7}},
    "evidence": SETTLES | {"model": "evidence", "passages": "summary"},
    "choice": {"kind": "choice", "outcome": "disposition", "horizon": "12 months", "model": "logistic"},
    **{f"event {name}": SETTLES | {"model": name} for name in ("boosting", "pooled")},
    **{
        f"duration {name}": {"kind": "duration", "model": name}
        for name in ("kaplan_meier", "cox", "pooled", "boosting")
    },
    **{f"amount {name}": AMOUNT | {"model": name} for name in ("quantiles", "boosting")},
}


def make(folder: Path) -> None:
    cases = docket(70, drift_from=date(2022, 7, 1))
    cases["summary"] = cases.claim.astype(str) + " claim in the " + cases.court.astype(str) + " court"
    cases.to_parquet(folder / "cases.parquet")
    spec = write_spec(folder / "spec.toml", docket_spec(data={"path": "cases.parquet"}, targets=TARGETS))
    timecut.validate(spec, as_of="2021-06-30")
    timecut.recalibrate(spec, targets=["vendor"], as_of="2022-12-31", method="isotonic")
    timecut.monitor(spec, as_of="2023-09-30")
    timecut.sign(spec, "Risk office", "Seen", target="duration cox")


def lasting(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    passing = {"prefect", "reports", "scratch", "locks"} & set(Path(member.name).parts[:2])
    return None if passing else member.replace(uname="", gname="", deep=False)


if __name__ == "__main__":
    with (
        TemporaryDirectory() as name,
        tarfile.open(Path(__file__).with_name(f"format_{FORMAT}.tar.xz"), "x:xz") as archive,
    ):
        os.environ["TIMECUT_HOME"] = f"{name}/.timecut"
        make(Path(name))
        for file in sorted(Path(name).iterdir()):
            archive.add(file, file.name, filter=lasting)
