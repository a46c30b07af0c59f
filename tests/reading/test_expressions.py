import numpy as np
import pandas as pd
import pytest

from timecut.errors import InputError
from timecut.reading import names_in, read_table

TYPED = pd.DataFrame(
    {
        "court": ["Bronx", "Kings & Queens", None, "Bronx"],
        "claim size": [1200, None, 7, -3],
        "n": [1, 2, 3, 4],
        "filed": pd.to_datetime(["2020-01-31", "2020-02-01", "2021-03-15", None]),
        "closed": pd.to_datetime(["2020-01-30", "2020-06-01", None, None]),
        "urgent": [True, False, True, False],
    }
)
AS_SAVED = TYPED.assign(
    **{"claim size": ["$1,200", "", "7", "(3)"]},
    court=["Bronx", "Kings & Queens", "", " BRONX"],
    filed=["31/01/2020", "01/02/2020", "15/03/2021", ""],
    urgent=["Y", "N", "Y", "N"],
)


@pytest.mark.parametrize(
    "expression",
    [
        "court == 'Bronx'",
        "court != 'Bronx'",
        "court == 'Kings & Queens' | n > 3",
        "court in ['Bronx', 'Manhattan'] and not urgent",
        "court not in ('Bronx',)",
        "court == ['Bronx']",
        "court.isna()",
        "court.str.startswith('K', na=False)",
        "court.str.contains('nx$|&', na=False)",
        "`claim size` == 1200",
        "`claim size` != 7",
        "`claim size`.notna() & `claim size` / n > 2",
        "`claim size`.isin([7, -3])",
        "abs(`claim size`) < 10",
        "1 < n <= 3",
        "n.between(2, 3)",
        "n % 2 == 0",
        "n ** 2 in [1, 9]",
        "~(n > 2) | urgent",
        "urgent == False",
        "filed >= '2020-02-01'",
        "filed.isin(['2020-02-01']) | filed < '2020-02-01'",
        "filed.dt.year == 2020",
        "filed.dt.day_of_week == 4",
        "closed < filed",
    ],
)
def test_an_expression_keeps_the_rows_that_pandas_does(expression):
    # pandas' isin does not read a text as a date.
    expected = TYPED.eval(expression.replace("filed.isin(['2020-02-01'])", "filed <= '2020-02-01'"), engine="python")
    for frame in (TYPED, AS_SAVED):
        table = read_table(frame, names_in(expression, list(frame)))
        assert table.matches(expression).tolist() == expected.tolist()


def test_an_id_is_matched_by_its_spelling():
    table = read_table(pd.DataFrame({"id": ["007", "7", "9007199254740993", "9007199254740992"]}))
    assert table.matches("id == '007'").tolist() == [True, False, False, False]
    assert table.matches("id == 9007199254740993").tolist() == [False, False, True, False]


def test_names_are_those_of_the_header():
    header = ["Filed Date", "route.choice", "n"]
    assert names_in("filed_date.dt.year > 1 and route.choice.str.startswith('n')", header) == header[:2]
    with pytest.raises(InputError, match="no column 'Bronx'"):
        names_in("n == Bronx", header)


@pytest.mark.parametrize(
    "expression",
    [
        "n.to_csv('{file}')",
        "open('{file}', 'w')",
        "__import__('pathlib').Path('{file}').touch()",
        "n.__class__ == 1",
        "n.apply(print)",
        "n > @limit",
        "[n for n in court]",
        "(lambda: 1)()",
        "n = 1",
        "n",
        "n + 1",
        "court > 5",
        "filed > 'soon'",
        "filed != 2020-10-10",
        "court.str.contains('(')",
        "n is None",
        "",
        "(" * 500 + "n" + ")" * 500,
        "n" + " + 1" * 5000,
    ],
    ids=lambda expression: expression[:30],
)
def test_anything_else_is_refused_and_runs_nothing(tmp_path, expression):
    with pytest.raises(InputError):
        read_table(TYPED).matches(expression.format(file=tmp_path / "made"))
    assert not list(tmp_path.iterdir())


def test_huge_powers_do_not_hang():
    assert read_table(TYPED).matches("n < 9 ** 9 ** 9 ** 9").all()


@pytest.mark.parametrize(
    ("values", "expression"),
    [
        (np.float32([0.7, 0.1]), "x == 0.7"),
        ([2134.0, 10001.0], "x == '02134'"),
        ([99991231, 20160930], "x == '9999-12-31'"),
        (["2020-01-01T10:00:00", "2020-01-01T11:00:00"], "x == '2020-01-01 10:00'"),
    ],
)
def test_a_value_is_equal_however_the_source_typed_it(values, expression):
    assert read_table(pd.DataFrame({"x": values})).matches(expression).tolist() == [True, False]
