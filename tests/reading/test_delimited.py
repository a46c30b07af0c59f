import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from timecut.errors import InputError
from timecut.reading import Format, blocks, delimited, open_source, read_table

CLEAN = "id,filed_date,payout,court\n01,2020-01-31,1200.5,NA\n02,2020-02-01,,Bronx\n03,2020-03-15,7,Bronx\n"
HEAD, *ROWS = CLEAN.splitlines(keepends=True)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "a.csv"

    def read(content, columns=None, **keys):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, columns, text=["id"], format=Format(**keys))

    return read


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (CLEAN, [2, 3, 4]),
        (CLEAN.strip(), [2, 3, 4]),
        ("\ufeff" + CLEAN, [2, 3, 4]),
        (CLEAN.replace("\n", "\r\n"), [2, 3, 4]),
        (CLEAN.replace("\n", "\r"), [2, 3, 4]),
        (CLEAN.replace(",", "\t"), [2, 3, 4]),
        (CLEAN.replace(",", "|"), [2, 3, 4]),
        (CLEAN.replace(",", ";").replace("1200.5", "1.200,5"), [2, 3, 4]),
        (CLEAN.replace("1200.5", '"$1,200.50"'), [2, 3, 4]),
        (CLEAN.replace(",", ", ").replace("Bronx", '"Bronx"'), [2, 3, 4]),
        (CLEAN.replace("\n", ",\n"), [2, 3, 4]),
        (HEAD + "".join(ROWS).replace("\n", ",\n"), [2, 3, 4]),
        (CLEAN.replace("id,filed_date,payout", " ID ,Filed Date,PAYOUT"), [2, 3, 4]),
        (CLEAN.replace("filed_date", '"filed\ndate"'), [3, 4, 5]),
        (CLEAN.replace(",Bronx\n03", ',"Bronx\n"\n03'), [2, 3, 5]),
        ("sep=;\n" + CLEAN.replace(",", ";"), [3, 4, 5]),
        ("Cases, by court\n\n" + CLEAN, [4, 5, 6]),
        ("Cases,,,\nExported,2020-04-01,,\n,,,\n" + CLEAN, [5, 6, 7]),
        ("Case,Case,Result,Result\n" + CLEAN, [3, 4, 5]),
        ("# made by a script, at night\n" + CLEAN + "# end\n", [3, 4, 5]),
        (HEAD + "\n" + ROWS[0] + ",,,\n" + ROWS[1] + ROWS[2] + "\n\n", [3, 5, 6]),
        (HEAD + ROWS[0] + "   \n" + ROWS[1] + ROWS[2], [2, 4, 5]),
        (CLEAN + "Total,,1207.5,\n,,,\n", [2, 3, 4]),
    ],
)
def test_files_as_people_save_them_give_the_clean_result(read, content, lines):
    table = read(content, ["id", "filed_date", "payout", "court"])
    assert table.keys(["id"]).tolist() == ["01", "02", "03"]
    assert table.dates("filed_date").days.astype(str).tolist() == ["2020-01-31", "2020-02-01", "2020-03-15"]
    np.testing.assert_array_equal(table.numbers("payout"), [1200.5, np.nan, 7])
    assert table.labels("court").tolist() == ["NA", "Bronx", "Bronx"]
    assert table.lines.tolist() == lines


def test_a_row_that_is_empty_only_in_the_columns_read_is_still_a_case(read):
    assert read(CLEAN, ["payout"]).lines.tolist() == [2, 3, 4]


def test_total_is_a_value_where_several_rows_have_it(read):
    assert len(read("kind,n\nTotal,1\nPart,2\nTotal,3\n")) == 3


def test_an_unnamed_index_and_numbers_as_names(read):
    assert list(read(",0.1,0.9\n0,5,6\n1,7,8\n").frame) == ["column 1", "0.1", "0.9"]


def test_header_line_settles_a_doubtful_header(read):
    content = "Made,by,the,office\n" + CLEAN
    with pytest.raises(InputError, match="read from line 1; if that is wrong, set the key header_line"):
        read(content, ["payout"])
    assert read(content, ["payout"], header_line=2).lines.tolist() == [3, 4, 5]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_a_key_and_not_a_guess(read, encoding):
    content = CLEAN.replace("NA", "Liège").encode(encoding)
    with pytest.raises(InputError, match=f"line {2 if encoding == 'cp1252' else 1}: .* set the key encoding"):
        read(content)
    assert read(content, encoding=encoding).labels("court")[0] == "Liège"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (CLEAN + "04,2020-03", "line 5: 2 cells where the header has 4"),
        (CLEAN.replace("1200.5", "1,200.5"), "line 2: 5 cells where the header has 4"),
        (CLEAN.replace("NA", '"NA'), "line 2: a quoted value does not end"),
        (CLEAN.replace(",Bronx", ',"Bronx'), "line 3: a quoted value does not end"),
        (CLEAN.replace("court", "payout"), "columns 3 and 4 are both called 'payout'"),
        (",".join(f"c{at}" for at in range(20_001)) + "\n", "limit of 20,000"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_broken_file_is_refused_with_its_line(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, ["payout"])


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_LINE_LENGTH", 100)
    with pytest.raises(InputError, match="over the limit"):
        read("a\n" + "x" * 200)


@pytest.mark.parametrize(
    ("content", "keys", "expected"),
    [
        ('a,b\n"1,200",x\n', {}, 1200),
        ("a,b\n1.200,x\n", {}, 1.2),
        ("a;b\n1.200;0,5\n", {}, 1200),
        ("a;b\n1,200;0,5\n", {}, 1.2),
        ("a;b\n1.200;0.5\n", {}, 1.2),
        ("a;b\n$1,200;x\n", {}, 1200),
        ("a;b\n1.200;x\n", {"decimal": ","}, 1200),
        ("a,b\n1.200,x\n", {"decimal": ","}, 1200),
    ],
)
def test_the_file_or_the_key_settles_the_decimal_mark(read, content, keys, expected):
    assert read(content, **keys).numbers("a")[0] == expected


@pytest.mark.parametrize("value", ["1.200", "1,200"])
def test_a_mark_that_nothing_settles_is_refused(read, value):
    table = read(f"a;b\n{value};x\n5;y\n")
    for typed in (table.numbers, table.feature):
        with pytest.raises(InputError, match=r"line 2: .* Set the key decimal"):
            typed("a")


def test_what_comes_long_after_the_first_rows_is_read_as_well(read, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1000)
    table = read("a,b,c,d,e\n" + "1,1,1,1,1\n" * 2000 + "\n$2,3%,(4),five,6\n")
    assert [table.numbers(name)[-1] for name in "abce"] == [2, 0.03, -4, 6]
    with pytest.raises(InputError, match="line 2003: d 'five' is not a number"):
        table.numbers("d")
    with pytest.raises(InputError, match="line 20002: this is not utf-8"):
        read(b"a,b\n" + b"x,1\n" * 20_000 + b"\xe9,1\n")


@given(
    rows=st.lists(st.lists(st.text('ab1 ,;"\né', max_size=5), min_size=2, max_size=2), min_size=1, max_size=20),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block_bytes=st.sampled_from([8, 1 << 21]),
)
def test_whatever_the_csv_module_writes_is_read_back(read, rows, separator, quoting, block_bytes):
    written = io.StringIO()
    writer = csv.writer(written, delimiter=separator, quoting=quoting)
    writer.writerow(["n", "id", "other"])
    lines = []
    for number, row in enumerate(rows):
        lines.append(written.getvalue().count("\n") + 1)
        writer.writerow([number, *row])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_BYTES", block_bytes)
        table = read(written.getvalue())
    assert table.numbers("n").tolist() == list(range(len(rows)))
    assert table.frame["id"].str.strip().tolist() == [row[0].strip() for row in rows]
    assert table.lines.tolist() == lines


def test_header_lists_the_names_as_written(tmp_path):
    (tmp_path / "a.csv").write_text("Title\n\n Filed  Date ,b,\n1,2,\n")
    assert open_source(tmp_path / "a.csv").names == ["Filed Date", "b"]


def test_a_date_that_looks_like_a_number_keeps_its_digits(read):
    assert str(read("month,n\n2020.10,1\n", date_format="%Y.%m").dates("month").days[0]) == "2020-10-01"
