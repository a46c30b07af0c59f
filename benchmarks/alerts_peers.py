"""timecut, NannyML and Evidently on the same simulated years, each peer at its defaults and in its own environment.

python -m benchmarks.alerts_peers [--years 10]
"""

import argparse
import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.alerts import SIZES, year
from benchmarks.printing import heading, row
from benchmarks.processes import peer_python
from benchmarks.worlds import World, months_until

SCRIPT = Path(__file__).with_name("peer_monitors.py")
PEERS = ("NannyML", "Evidently")
METRICS = "roc_auc,f1,precision,recall,accuracy"


def ours(cases) -> dict[str, list[int]]:
    found = {"feature": [], "performance": []}
    for alert in World().alerts(cases, int(cases["month"].max()) + 1):
        found["feature" if alert.signal in ("feature", "prediction") else "performance"].append(months_until(alert) - 1)
    return found


def theirs(peer: str, years) -> list[dict[str, list[int]]]:
    with TemporaryDirectory() as folder:
        files = [str(Path(folder, f"{at}.parquet")) for at in range(len(years))]
        for file, cases in zip(files, years, strict=True):
            cases.to_parquet(file)
        command = [peer_python(peer), SCRIPT, peer, METRICS, *files]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=10)
    count = parser.parse_args().years
    heading(f"Years, of {count}", "timecut", *PEERS)

    def rows(years, **tests) -> None:
        tools = [[ours(cases) for cases in years], *(theirs(peer.lower(), years) for peer in PEERS)]
        for name, test in tests.items():
            row(name, *(sum(map(test, found)) for found in tools))

    for size in SIZES:
        rows(
            [year(seed, size) for seed in range(count)],
            **{
                f"Steady, {size:,} a month: a feature alert": lambda found: bool(found["feature"]),
                f"Steady, {size:,} a month: a performance alert": lambda found: bool(found["performance"]),
            },
        )
    rows(
        [year(seed, 500, shift=0.4).query("month < 2") for seed in range(count)],
        **{
            "+0.4 log-odds, 500 a month: caught in month 1": lambda found: 0 in found["performance"],
            "+0.4 log-odds, 500 a month: caught by month 2": lambda found: bool(found["performance"]),
        },
    )


if __name__ == "__main__":
    main()
