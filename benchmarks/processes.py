"""Timing whole processes, and the environments that the peers run in."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from timecut.runtime.environment import PRIVATE

WORK = Path(os.environ.get("TIMECUT_BENCHMARKS", Path(__file__).with_name(".work")))
TIMECUT = (sys.executable, "-m", "timecut")
PEER_PYTHON = "3.11"
"""NannyML does not install on Python 3.15."""
PEERS = {
    "nannyml": ["nannyml==0.13.1", "statsmodels"],
    "evidently": ["evidently==0.7.23", "pandas<3", "pyarrow"],
    "survival": ["lifelines", "scikit-survival"],
}
os.environ |= PRIVATE | {"NML_DISABLE_USAGE_LOGGING": "1"}
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def peer_python(name: str) -> Path:
    """The peer's own environment, which is made on first use."""
    folder, uv = WORK / "peers" / name, (sys.executable, "-m", "uv")
    if not folder.exists():
        subprocess.run([*uv, "venv", "--quiet", "--python", PEER_PYTHON, folder], check=True)
        options = ("--quiet", "--system-certs", "--compile-bytecode", "--python", folder / "bin" / "python")
        subprocess.run([*uv, "pip", "install", *options, *PEERS[name]], check=True)
    return folder / "bin" / "python"


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 2 else 1}f} s, {self.gigabytes:.2f} GB"


def measure(command: list, folder: Path, *, fine: tuple[int, ...] = (0, 4, 5), **environment: str) -> Cost:
    """Wall time, and the peak of the resident memory of the process and all its children together."""
    with (folder / "output.log").open("wb") as log:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([*map(str, command)], cwd=folder, stdout=log, stderr=log, env=os.environ | environment)
        family, looked = [process], 0.0
        while process.poll() is None:
            with suppress(psutil.Error):
                if time.perf_counter() - looked > 0.5:  # Finding the children costs far more than reading their size.
                    family, looked = [process, *process.children(recursive=True)], time.perf_counter()
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.02)
    if process.returncode not in fine:
        raise RuntimeError(
            f"{command} gave exit code {process.returncode}:\n{(folder / 'output.log').read_text()[-2000:]}"
        )
    return Cost(time.perf_counter() - start, peak / 1e9)


def median(run: Callable[[], Cost], runs: int) -> Cost:
    costs = [run() for _ in range(runs)]
    return Cost(statistics.median(cost.seconds for cost in costs), statistics.median(cost.gigabytes for cost in costs))
