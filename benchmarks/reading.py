"""Time and memory to read and type a table: `python -m benchmarks.reading [ROWS...]`."""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, parquet

from benchmarks.printing import heading, row
from timecut.reading import read_table

NUMBERS = [f"number_{at}" for at in range(15)]
LABELS = [f"label_{at}" for at in range(5)]
SIZES = (5_000_000, 20_000_000)
BATCH = 500_000
FORMATS = {".parquet": "Parquet", ".csv": "CSV"}


def cases(first, rows):
    random = np.random.default_rng(first)
    opened = np.datetime64("2010-01-01") + random.integers(0, 4000, rows).astype("timedelta64[D]")
    courts = pa.array([f"Court {at}" for at in range(30)])
    return pa.table(
        {
            "id": pc.binary_join_element_wise("M", pa.array(np.arange(first, first + rows)).cast(pa.string()), "-"),
            "opened": opened,
            "closed": pa.array(
                opened + random.integers(0, 900, rows).astype("timedelta64[D]"), mask=random.random(rows) < 0.3
            ),
            "won": random.integers(0, 2, rows),
            **{name: random.normal(size=rows).round(3) for name in NUMBERS},
            **{name: courts.take(random.integers(0, 30, rows)) for name in LABELS},
        }
    )


def write(path, rows):
    schema = cases(0, 1).schema
    with (csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter)(str(path), schema) as writer:
        for first in range(0, rows, BATCH):
            writer.write_table(cases(first, min(BATCH, rows - first)))


def measure(path):
    marks = [time.process_time()]
    table = read_table(path, None, text=["id"])
    marks.append(time.process_time())
    typed = [table.keys(["id"]), table.dates("opened"), table.dates("closed"), table.flags("won")]
    typed += [table.feature(name) for name in NUMBERS + LABELS]
    marks.append(time.process_time())
    assert table.fingerprint
    marks.append(time.process_time())
    steps = (f"{seconds:.1f}" for seconds in np.diff(marks))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    row(FORMATS[path.suffix], f"{len(table):,}", f"{path.stat().st_size / 2**20:,.0f}", *steps, f"{peak:,.0f}")


def in_own_process(function, *arguments):
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(f"{function.__name__} ended with code {process.exitcode}")


def main():
    heading("Format", "Rows", "File, MB", "Read", "Type", "Fingerprint", "Peak memory, MB")
    for rows in map(int, sys.argv[1:] or SIZES):
        for suffix in FORMATS:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "cases" + suffix)
                in_own_process(write, path, rows)
                in_own_process(measure, path)


if __name__ == "__main__":
    main()
