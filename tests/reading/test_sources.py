import bz2
import gzip
import json
import lzma
import socket
import sqlite3
import threading
import zipfile
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import fsspec
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from timecut.errors import InputError
from timecut.reading import Format, Unreachable, comparable_keys, open_source, read_table

CSV = "id,opened,amount,court,won\n007,2020-01-31,1200.5,NA,yes\n008,2020-02-01,,Bronx,no\n010,2020-03-15,7,Bronx,\n"
FRAME = pd.DataFrame(
    {
        "id": ["007", "008", "010"],
        "opened": [date(2020, 1, 31), date(2020, 2, 1), date(2020, 3, 15)],
        "amount": [1200.5, None, 7],
        "court": ["NA", "Bronx", "Bronx"],
        "won": [True, False, None],
    }
)


def assert_clean(source, **keys):
    opened = open_source(source, Format(**keys))
    assert sorted(opened.names) == sorted(FRAME)
    table = opened.read(list(FRAME), text=["id"])
    table = table.take(np.argsort(table.keys(["id"]).to_numpy()))
    assert table.keys(["id"]).tolist() == ["007", "008", "010"]
    assert table.dates("opened").days.tolist() == FRAME.opened.tolist()
    assert table.dates("opened").instants is None
    np.testing.assert_array_equal(table.numbers("amount"), [1200.5, np.nan, 7])
    assert table.labels("court").tolist() == ["NA", "Bronx", "Bronx"]
    np.testing.assert_array_equal(table.flags("won"), [1, 0, np.nan])
    assert len(table.fingerprint) == 64
    return table


def database(folder):
    with closing(sqlite3.connect(folder / "cases.db")) as connection:
        FRAME.astype({"opened": str}).to_sql("cases", connection, index=False)
    return f"sqlite:///{folder}/cases.db"


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


ROWS = [list(FRAME), *FRAME.astype(object).where(FRAME.notna(), None).to_numpy().tolist()]


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("a.csv", bytes),
        ("a.CSV.GZ", gzip.compress),
        ("a.csv.bz2", bz2.compress),
        ("a.csv.xz", lzma.compress),
        ("a.csv.zst", lambda data: pa.compress(data, "zstd", asbytes=True)),
        ("a.csv.lz4", lambda data: pa.compress(data, "lz4", asbytes=True)),
        ("a.tsv.gz", lambda data: gzip.compress(data.replace(b",", b"\t"))),
    ],
)
def test_text_files_read_alike_compressed_or_not(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(CSV.encode()))
    assert assert_clean(tmp_path / name).lines.tolist() == [2, 3, 4]


def test_a_zip_archive_must_hold_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("export/a.csv", CSV)
    assert_clean(tmp_path / "a.zip")
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", CSV)
    with pytest.raises(InputError, match="holds 2 files"):
        open_source(tmp_path / "a.zip")


def test_a_frame_is_read_with_its_named_index_and_left_unchanged():
    frame = FRAME.set_index("id")
    assert_clean(frame)
    assert_clean(FRAME.convert_dtypes(dtype_backend="pyarrow"))
    assert_clean(FRAME.astype("category").set_axis([5, 5, 1]))
    assert_clean(FRAME.astype({"amount": "Sparse[float]"}))
    pd.testing.assert_frame_equal(frame, FRAME.set_index("id"))


def test_parquet_files_and_partitioned_folders(tmp_path):
    FRAME.astype({"court": "category"}).to_parquet(tmp_path / "a.parquet")
    assert assert_clean(tmp_path / "a.parquet").place(1) == "a.parquet, row 2"
    for key in ("id", "court"):
        FRAME.to_parquet(tmp_path / key, partition_cols=[key])
        (tmp_path / key / "_SUCCESS").touch()
        assert_clean(tmp_path / key)


def test_a_folder_has_the_columns_of_all_its_files(tmp_path):
    pq.write_table(pa.table({"a": [1], "b": [None]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"a": [2.5], "b": ["x"], "c": [3]}), tmp_path / "2.parquet")
    table = read_table(tmp_path)
    assert table.numbers("a").tolist() == [1, 2.5]
    assert table.labels("b").isna().tolist() == [True, False]
    np.testing.assert_array_equal(table.numbers("c"), [np.nan, 3])


def test_a_delta_table_is_not_taken_for_a_plain_folder(tmp_path):
    FRAME.to_parquet(tmp_path / "part.parquet")
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="deleted rows"):
        read_table(tmp_path)


def test_parquet_types_give_what_their_text_would(tmp_path):
    columns = {
        "money": pa.array([Decimal("0.70"), None]),
        "single": pa.array([0.7, 0.3], pa.float32()),
        "long": pa.array([2**60 + 1, None]),
        "facts": pa.array([["a", "b"], None]),
        "route": pa.array([{"p": {"billing": 0.2}}, None]),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    table = read_table(tmp_path / "a.parquet")
    assert table.numbers("money")[0] == table.probabilities("single")[0] == 0.7
    assert table.take([0]).keys(["long"]).tolist() == [2**60 + 1]
    assert table.passages("facts").tolist() == [["a", "b"], []]
    np.testing.assert_array_equal(table.numbers("route.p.billing"), [0.2, np.nan])


def test_a_workbook_with_a_title_and_empty_rows(tmp_path):
    rows = [["Cases in 2020"], [], *ROWS[:2], [], *ROWS[2:], ["Total", None, 1207.5]]
    assert assert_clean(workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Cases=rows)).lines.tolist() == [4, 6, 7]


def test_several_sheets_need_the_key_sheet(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Notes=[["a", "b"], [1, 2]], Cases=ROWS)
    with pytest.raises(InputError, match=r"Set the key sheet to one of .*'Notes', 'Cases'"):
        read_table(path)
    with pytest.raises(InputError, match="Did you mean 'Cases'"):
        read_table(path, format=Format(sheet="Case"))
    assert_clean(path, sheet="cases")
    assert_clean(f"{path}#Cases", sheet="Notes")


def test_a_workbook_column_may_mix_typed_cells_and_text(tmp_path):
    rows = [["when", "amount"], [datetime(2020, 1, 2, 9, 30), 1.5], ["2020-01-03", "$1,200"], [date(2020, 1, 4), 3]]
    table = read_table(workbook(tmp_path / "a.xlsx", Cases=rows))
    assert table.dates("when").days.astype(str).tolist() == ["2020-01-02", "2020-01-03", "2020-01-04"]
    assert table.numbers("amount").tolist() == [1.5, 1200, 3]
    path = workbook(tmp_path / "a.xlsx", Cases=[["n", "amount"], [1, 1.125], [2, "2,5"]])
    assert read_table(path, format=Format(decimal=",")).numbers("amount").tolist() == [1.125, 2.5]
    with pytest.raises(InputError, match="set the key decimal"):
        read_table(path).numbers("amount")
    path = workbook(tmp_path / "a.xlsx", Cases=[["fee", "amount"], ["0,5", 1.125], ["2,5", "n/a"]])
    assert read_table(path).numbers("amount")[0] == 1.125


def test_a_cell_merged_over_rows_speaks_for_each(tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", Cases=ROWS))
    book["Cases"].merge_cells("D3:D4")
    book.save(tmp_path / "a.xlsx")
    assert_clean(tmp_path / "a.xlsx")


def test_an_opendocument_workbook(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = ("".join(map(cell.format, line.split(","))) for line in CSV.splitlines())
    sheet = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "")
        book.writestr("content.xml", f'<table:table table:name="Cases">{sheet}</table:table>')
    assert_clean(tmp_path / "a.ods")


def test_json_lines_and_a_json_list(tmp_path):
    records = FRAME.astype({"opened": str})
    records.to_json(tmp_path / "a.jsonl.gz", orient="records", lines=True)
    records.to_json(tmp_path / "a.json", orient="records", indent=2)
    assert assert_clean(tmp_path / "a.jsonl.gz").place(2) == "a.jsonl.gz, line 3"
    assert assert_clean(tmp_path / "a.json").place(2) == "a.json, record 3"


@pytest.mark.parametrize("count", [3, 1500])
@pytest.mark.parametrize("last", [0.5, "50%"])
def test_nested_objects_become_dotted_columns(tmp_path, count, last):
    record = {"at": "2020-01-01T23:00:00-05:00", "route": {"probabilities": {"billing": 1}}, "facts": ["a", "b"]}
    late = {"route": {"probabilities": {"billing": last, "sales": 0.5}}}
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(each) + "\n" for each in [*[record] * count, late]))
    table = read_table(tmp_path / "a.jsonl")
    assert list(table.frame) == ["at", "route.probabilities.billing", "facts", "route.probabilities.sales"]
    assert table.probabilities("route.probabilities.billing")[-2:].tolist() == [1, 0.5]
    assert table.matches("route.probabilities.sales.notna()").nonzero()[0].tolist() == [count]
    assert str(table.dates("at").days[0]) == "2020-01-01"
    assert table.passages("facts").iloc[[0, -1]].tolist() == [["a", "b"], []]
    assert table.lines[-1] == count + 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n\n{"a": 2\n', "line 3: not valid JSON"),
        ('{"a": 1}\n5\n', "line 2: not a JSON object"),
        ('{"a": 1}\n{"A": 1}\n', "spelled both"),
        ("\n", "empty"),
    ],
)
def test_bad_json_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "a.jsonl").write_text(text)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "a.jsonl", ["a"])


def test_a_query_or_a_named_table(tmp_path, monkeypatch):
    monkeypatch.setenv("CASES_URL", database(tmp_path))
    query = "select * from cases where court not like '% :x' -- all of them\n;"
    assert assert_clean("${CASES_URL}", query=query).name == "${CASES_URL}"
    assert_clean("${CASES_URL}#cases", query="select 1")


def test_only_the_columns_asked_for_are_computed(tmp_path):
    format = Format(query="select id, abs(-9223372036854775808) as overflows from cases")
    url = database(tmp_path)
    assert len(read_table(url, ["id"], format=format)) == 3
    with pytest.raises(InputError, match="overflow"):
        read_table(url, format=format)


@pytest.mark.parametrize(
    ("query", "message"),
    [(None, "needs the key query"), ("select * from absent", "no such table"), ("delete from cases", "one SELECT")],
)
def test_a_bad_query_is_refused_and_changes_nothing(tmp_path, query, message):
    url = database(tmp_path)
    with pytest.raises(InputError, match=message):
        read_table(url, format=Format(query=query))
    assert_clean(f"{url}#cases")


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        open_source(f"sqlite:///{tmp_path}/none.db#cases")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("address", "error"),
    [
        ("postgresql+psycopg://ann:hunter2@127.0.0.1:{port}/db", Unreachable),
        ("postgresql+psycopg://ann:${{PASSWORD}}@127.0.0.1:{port}/db", Unreachable),
        ("postgresql+psycopg://127.0.0.1:{port}/db?password=hunter2", Unreachable),
        ("postgresql+psycopg://ann:x@hunter2@127.0.0.1:{port}/db", InputError),
        ("postgresql+psycopg://ann:hunter2@127.0.0.1:port/db", InputError),
        ("nodialect://ann:hunter2@127.0.0.1:{port}/db", InputError),
        ("fsspec+nostore://ann:hunter2@127.0.0.1:{port}/a.csv", InputError),
    ],
)
def test_no_message_holds_the_password(monkeypatch, address, error):
    monkeypatch.setenv("PASSWORD", "a@hunter2/#")
    with socket.socket() as bound:  # Bound but not listening, so that it refuses.
        bound.bind(("127.0.0.1", 0))
        with pytest.raises(error) as caught:
            read_table(address.format(port=bound.getsockname()[1]), format=Format(query="select 1"))
    assert "hunter2" not in str(caught.value)
    assert caught.value.__suppress_context__


def test_object_stores_by_address(tmp_path):
    memory = fsspec.filesystem("memory")
    memory.pipe({"/bucket/a.csv.gz": gzip.compress(CSV.encode()), "/bucket/parts/a.parquet": FRAME.to_parquet()})
    assert_clean("fsspec+memory://bucket/a.csv.gz")
    assert_clean("fsspec+memory://bucket/parts")
    with pytest.raises(InputError, match="no such file"):
        open_source("fsspec+memory://bucket/b.csv")
    (tmp_path / "a.csv").write_text(CSV)
    assert_clean((tmp_path / "a.csv").as_uri())


class Bucket(BaseHTTPRequestHandler):
    """As much of S3 as reading one object needs."""

    def do_HEAD(self):
        allowed = self.path == "/bucket/a.csv"
        self.send_response(200 if allowed else 403)
        self.send_header("Content-Length", str(len(CSV) if allowed else 0))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CSV.encode())


def test_s3_with_keys_from_the_environment(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("SECRET", "hunter2/+")
    with HTTPServer(("127.0.0.1", 0), Bucket) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        options = f"?region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{server.server_port}"
        try:
            assert_clean("s3://dummy:${SECRET}@bucket/a.csv" + options)
            with pytest.raises(InputError, match="credentials") as caught:
                open_source("s3://dummy:hunter2@bucket/locked.csv" + options)
        finally:
            server.shutdown()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet", "a.xlsx", "a.zip", "a.csv.xz", "a.jsonl"])
def test_a_file_that_is_not_what_its_suffix_says_is_refused(tmp_path, name):
    (tmp_path / name).write_text(CSV)
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name)


def test_a_download_that_stopped_halfway_is_refused(tmp_path):
    packed = gzip.compress(("a,b\n" + "".join(f"{n},{n}\n" for n in range(50_000))).encode())
    (tmp_path / "a.csv.gz").write_bytes(packed[: len(packed) // 2])
    with pytest.raises(InputError, match="whole"):
        read_table(tmp_path / "a.csv.gz")


def test_columns_are_matched_whatever_their_case_and_spacing_and_named_as_asked():
    frame = pd.DataFrame({"Filed Date ": [1], "payout": [2], "other": [3]})
    table = open_source(frame).read(["filed_date", "PAYOUT", "judge"], optional=["judge"])
    assert list(table.frame) == ["filed_date", "PAYOUT"]
    with pytest.raises(InputError, match=r"no column 'payot'\. Did you mean 'payout'"):
        read_table(frame, ["payot"])


def test_the_fingerprint_of_each_format_is_the_one_that_stored_runs_hold(tmp_path):
    (tmp_path / "a.csv").write_text(CSV)
    FRAME.to_parquet(tmp_path / "a.parquet")
    FRAME.astype({"opened": str}).to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    sources = [tmp_path / name for name in ("a.csv", "a.parquet", "a.jsonl")]
    sources += [workbook(tmp_path / "a.xlsx", Cases=ROWS), database(tmp_path) + "#cases"]
    found = [read_table(each, text=["id"]).fingerprint[:8] for each in sources]
    assert found == ["7e87c9cc", "4f9d390a", "e5b51caf", "37b98df4", "82450ae5"]


def test_ids_compare_equal_between_formats(tmp_path):
    (tmp_path / "a.csv").write_text("id,day\n9007199254740993,2020-01-02\n5,2020-01-03\n")
    frame = pd.DataFrame({"id": [9007199254740993, 5], "day": pd.to_datetime(["2020-01-02", "2020-01-03"])})
    frame.to_parquet(tmp_path / "a.parquet")
    csv, parquet = (read_table(tmp_path / name, text=["id", "day"]) for name in ("a.csv", "a.parquet"))
    for key in (["id"], ["id", "day"]):
        pd.testing.assert_series_equal(csv.keys(key), parquet.keys(key))
    whole, mixed = comparable_keys(csv.keys(["id"]), read_table(pd.DataFrame({"id": ["5", "A1"]})).keys(["id"]))
    assert whole.isin(mixed).tolist() == [False, True]
