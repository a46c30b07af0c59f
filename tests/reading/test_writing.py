import csv

import pandas as pd
import pytest

from timecut.errors import InputError
from timecut.reading import write_table


@pytest.mark.parametrize("dtype", ["str", "category", object])
def test_no_cell_can_run_as_a_formula_and_numbers_stay_numbers(tmp_path, dtype):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"]
    safe = ["-2.5", "a\r=1", "a,=1", ""]
    write_table(pd.DataFrame({"=name": pd.Series(risky + safe, dtype=dtype), "n": -1.5}), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        names, *rows = csv.reader(file)
    assert names == ["'=name", "n"]
    assert rows == [[text, "-1.5"] for text in ["'" + text for text in risky] + safe]


def test_parquet_keeps_values_as_they_are(tmp_path):
    frame = pd.DataFrame({"a": ["=1"], "b": [0.1]})
    write_table(frame, tmp_path / "new" / "a.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "new" / "a.parquet"), frame)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.parquet"
    path.write_text("old")
    with pytest.raises(ValueError, match="convert"):
        write_table(pd.DataFrame({"a": [1, object()]}), path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_another_suffix_is_refused(tmp_path):
    with pytest.raises(InputError, match="CSV or Parquet"):
        write_table(pd.DataFrame(), tmp_path / "a.xlsx")
