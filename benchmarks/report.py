"""The report's time and size, on simulated cases: python -m benchmarks.report"""

import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.printing import heading, row
from tests.support import docket_spec
from timecut import report
from timecut.attempts import Terms
from timecut.cases import build_cases, cohorts_of
from timecut.docket import simulate_docket
from timecut.freezing import freeze
from timecut.judging import judge
from timecut.records import Result
from timecut.spec import load_spec


def validated(per_month, segment_values):
    frame = simulate_docket(per_month)
    frame["office"] = np.arange(len(frame)) % segment_values
    spec = load_spec(docket_spec(data={"features": [], "segments": ["office"]}, stated="vendor_chance"))
    cases = build_cases(spec, frame)
    cohort = cohorts_of(cases, ())["settles"]
    frozen = freeze(cohort)
    target = judge(spec, cohort, frozen, cohort.predicted(frozen.model), Terms())
    return Result("docket", "validate", cases.cut, cases.as_of, targets={"settles": target}), len(frame)


def write_all(result):
    """What a validation writes: each target's files and description, and the page for all. Gives the page's size."""
    for name, target in result.targets.items():
        alone = replace(result, targets={name: target})
        with TemporaryDirectory() as folder:
            report.write_review(alone, Path(folder))
        report.card(alone)
    return len(report.page(result).encode())


def main():
    heading("Cases", "Segment values", "Targets", "CPU seconds a target", "Page, kB")
    for per_month, values, count in (
        (100, 5, 1),
        (100, 5, 1),
        (10_000, 5, 1),
        (1000, 1000, 1),
        (100, 5, 50),
        (100, 5, 200),
    ):
        result, cases = validated(per_month, values)
        result = replace(result, targets={f"target {at}": result.targets["settles"] for at in range(count)})
        start = time.process_time()
        size = write_all(result)
        seconds = (time.process_time() - start) / count
        row(f"{cases:,}", f"{values:,}", count, f"{seconds:.3f}", f"{size / 1000:,.0f}")
    print("\nThe first row also pays for compiling the templates, once in each process.")


if __name__ == "__main__":
    main()
