from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from timecut.errors import InputError
from timecut.reading import Format, read_table


def column(*values, **keys):
    return read_table(pd.DataFrame({"x": pd.Series(values)}), format=Format(**keys))


def days(*values, **keys):
    return column(*values, **keys).dates("x").days.astype(str).tolist()


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("$1,200", 1200),
        ("-$1,200.50", -1200.5),
        ("($300)", -300),
        ("$(300)", -300),
        ("300-", -300),
        ("\u22123", -3),
        ("1.234,5 €", 1234.5),
        ("1\xa0234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("12,34,567", 1234567),
        ("0,125", 0.125),
        ("7%", 0.07),
        ("12,5 %", 0.125),
        ("1.5E+03", 1500),
        ("\uff11\uff12", 12),
        (" +.5 ", 0.5),
        ("n/a", np.nan),
    ],
)
def test_numbers_as_people_write_them(text, number):
    np.testing.assert_array_equal(column(text, "").numbers("x"), [number, np.nan])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "about 5", "12k"], r"row 2 \(and 1 more row\): x 'about 5' is not a number"),
        (["1", "1,2,3"], "is not a number"),
        (["1", "(5"], "is not a number"),
        (["1.5", "2.5", "3,5"], "row 3: .* set the key decimal"),
        (["$5", "€6"], "one unit"),
        (["12%", "80"], "no % sign"),
        (["1", "inf"], "not a finite number"),
    ],
)
def test_what_is_no_number_is_refused_with_its_place(values, message):
    with pytest.raises(InputError, match=message):
        column(*values).numbers("x")


def test_an_open_ended_edge_may_be_infinite():
    assert column("1", "-inf", "Infinity").numbers("x", endless=True).tolist() == [1, -np.inf, np.inf]


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_numbers_are_read_back_exactly(cents, marks):
    texts = [f"{each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in cents]
    assert column(*texts).numbers("x").tolist() == [each / 100 for each in cents]


def test_percentages_are_read_and_a_scale_of_100_is_refused():
    assert column("12%", "80%").probabilities("x").tolist() == [0.12, 0.8]
    assert column(0.2, 1.7, 0.4).probabilities("x").tolist() == [0.2, 1.7, 0.4]
    with pytest.raises(InputError, match="scale seems to be 0 to 100"):
        column(12, 80).probabilities("x")


def test_flags():
    np.testing.assert_array_equal(column("Yes", " n", "TRUE", "0.0", "", "NA").flags("x"), [1, 0, 1, 0, np.nan, np.nan])
    with pytest.raises(InputError, match=r"row 2: x '0\.5' is not 0/1"):
        column(1, 0.5).flags("x")


@pytest.mark.parametrize(
    "text",
    [
        "2016-09-30",
        "2016/9/30",
        "20160930",
        20160930,
        "30/09/2016",
        "9/30/2016 11:59 PM",
        "9/30/16",
        "30.09.2016",
        "30-Sep-16",
        "30SEP2016",
        "Friday, September 30th, 2016",
        "2016年9月30日",
        "2016-09-30T23:30:00-05:00",
        date(2016, 9, 30),
        pd.Timestamp("2016-09-30 23:30", tz="America/New_York"),
    ],
)
def test_a_date_is_the_day_as_written(text):
    assert days(text, None) == ["2016-09-30", "NaT"]


def test_a_month_is_its_first_day():
    assert days("Sep-2016", "December 2017") == days("2016-09", "2017-12") == ["2016-09-01", "2017-12-01"]


def test_a_column_has_one_date_format():
    assert days("01/02/2020", "13/02/2020") == ["2020-02-01", "2020-02-13"]
    assert days("01/02/2020", "02/13/2020") == ["2020-01-02", "2020-02-13"]
    with pytest.raises(InputError, match="like the column's others"):
        days("13/02/2020", "02/13/2020")


def test_an_ambiguous_date_needs_the_key():
    table = column("01/01/2020", "01/02/2020")
    for typed in (table.dates, table.feature):
        with pytest.raises(InputError, match=r'row 2: .* date_format to "%d/%m/%Y" or "%m/%d/%Y"'):
            typed("x")
    assert days("01/02/2020 10:30", date_format="%d/%m/%Y") == ["2020-02-01"]
    assert days("01/02/2020 10.30", date_format={"X": "%m/%d/%Y %H.%M"}) == ["2020-01-02"]
    assert days("2020-02-01", date_format="%m/%d/%Y") == ["2020-02-01"]


@pytest.mark.parametrize(
    ("number", "date_format", "day"),
    [(42643, "excel", "2016-09-30"), ("1475236800", "unix", "2016-09-30"), (1475236800000, "unix_ms", "2016-09-30")],
)
def test_a_number_is_a_date_only_by_the_key(number, date_format, day):
    assert days(number, None, date_format=date_format) == [day, "NaT"]
    with pytest.raises(InputError, match=date_format):
        days(number)


@pytest.mark.parametrize("text", ["2020-02-30", "2020-13-01", "today", "2020-01-01 25:00", "2020-01-01 or so"])
def test_an_impossible_date_is_refused(text):
    for keys in ({}, {"date_format": "%Y-%m-%d"}):
        with pytest.raises(InputError, match="row 2"):
            days("2020-01-01", text, **keys)


def test_times_are_instants_in_utc_and_midnight_throughout_is_no_time():
    moments = column("2020-01-01T23:00:00.5-05:30", "2020-01-01 12:10 am", "2020-01-02").dates("x")
    assert moments.instants.tolist() == [datetime(2020, 1, 2, 4, 30, 0, 500_000), datetime(2020, 1, 1, 0, 10), None]
    assert column("2020-01-01 00:00:00").dates("x").instants is None
    assert column(pd.Timestamp("2020-01-01", tz="Asia/Tokyo")).dates("x").instants is None


@given(
    st.lists(st.dates(date(1970, 1, 1), date(2060, 1, 1)), min_size=1, max_size=8),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%y-%m-%d", "%d %B %Y", "%b %d, %Y"]),
)
def test_dates_are_read_right_or_the_key_is_asked_for(dates, date_format):
    texts, expected = [day.strftime(date_format) for day in dates], list(map(str, dates))
    assert days(*texts, date_format=date_format) == expected
    try:
        read = days(*texts)
    except InputError as error:
        read = expected if "two different dates" in str(error) else error
    assert read == expected


def test_spellings_of_one_label_are_one():
    spellings = ["Zero Value", "zero  value", " Zero Value", "Zero\xa0Value.", "Lie\u0300ge", "Liège", "NA", "", None]
    assert column(*spellings).labels("x").cat.categories.tolist() == ["Liège", "NA", "Zero Value"]
    assert column(*spellings).labels("x").cat.codes.tolist() == [2, 2, 2, 2, 0, 0, 1, -1, -1]
    assert column(7, 8.5).labels("x").tolist() == column("7.0", "8.5").labels("x").tolist() == ["7", "8.5"]


def test_a_feature_is_numbers_dates_or_labels():
    np.testing.assert_array_equal(column("$5", "NA", "inf").feature("x"), [5, np.nan, np.nan])
    assert column("Sep-2016", None).feature("x").dtype == "datetime64[s]"
    assert column("1", "2", "3+", "NA").feature("x").tolist() == ["1", "2", "3+", "NA"]
    assert column(*pd.to_timedelta([12, 48], "h")).feature("x").tolist() == [0.5, 2]
    assert column("007", "7", categories=["x"]).feature("x").tolist() == ["007", "7"]


def test_a_slip_does_not_turn_a_numeric_feature_into_labels():
    values = [*map(str, range(100)), "#DIV/0!"]
    with pytest.raises(InputError, match=r"row 101: .* list it in the key categories"):
        column(*values).feature("x")
    assert column(*values, categories="x").feature("x").nunique() == 101


def test_passages_from_lists_json_or_plain_text():
    cells = [["a", "b"], '["c", "d"]', "[1, 2.5]", "[sic] plain", "", None]
    assert column(*cells).passages("x").tolist() == [["a", "b"], ["c", "d"], [1, 2.5], ["[sic] plain"], [], []]


def test_texts_past_their_limits_are_refused_in_a_short_message():
    for typed, length in (("labels", 10_001), ("passages", 5_000_001)):
        with pytest.raises(InputError, match="over the limit") as caught:
            getattr(column("x" * length), typed)("x")
        assert len(str(caught.value)) < 250


def test_ids():
    assert column(" 12", "5").keys(["x"]).tolist() == column("12.0", "5.0").keys(["x"]).tolist() == [12, 5]
    assert column("12", "012", "0x1").keys(["x"]).tolist() == ["12", "012", "0x1"]
    assert read_table(pd.DataFrame({"a": ["x|y", "x"], "b": ["z", "y|z"]})).keys(["a", "b"]).is_unique
    with pytest.raises(InputError, match="row 2: x '' is empty"):
        column("a", None).keys(["x"])
    with pytest.raises(InputError, match="lost its last digits"):
        column(1e17).keys(["x"])


def test_rows_that_were_left_out_are_not_judged_and_the_rest_keep_their_lines():
    table = read_table(pd.DataFrame({"x": pd.Categorical(["junk", "2", "bad"])}))
    assert table.take([1]).numbers("x").tolist() == [2]
    with pytest.raises(InputError, match="row 3"):
        table.take(np.array([False, True, True])).numbers("x")


def test_the_fingerprint_follows_the_values():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": ["x", "yz"], "c": pd.Categorical(["p", "q"])})
    changes = [{}, {"a": [2.0, 1.0]}, {"b": ["xy", "z"]}, {"c": pd.Categorical(["p", "r"])}]
    assert len({read_table(frame.assign(**change)).fingerprint for change in changes}) == len(changes)
    assert read_table(frame[["c", "b", "a"]].copy()).fingerprint == read_table(frame).fingerprint


@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)), min_size=1), st.sampled_from(["", "Z", "-05:30"])
)
def test_iso_times_read_alike_from_plain_and_from_repeated_texts(times, zone):
    texts = pd.Series([*(each.isoformat() + zone for each in times), None])
    plain, repeated = (read_table(pd.DataFrame({"x": each})).dates("x") for each in (texts, texts.astype("category")))
    assert plain.days.tolist() == repeated.days.tolist() == [*(each.date() for each in times), None]
    np.testing.assert_array_equal(plain.instants, repeated.instants)


def test_a_time_in_an_id_is_spelled_alike_whether_typed_or_not():
    texts = ["2020-01-10 10:00:00", "2020-01-10"]
    assert column(*pd.to_datetime(texts, format="ISO8601")).keys(["x"]).tolist() == texts
