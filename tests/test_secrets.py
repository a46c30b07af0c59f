import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from timecut.errors import InputError
from timecut.secrets import conceal, expand, redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("postgresql+psycopg://ann:pw@db:5432/cases", "postgresql+psycopg://ann:***@db:5432/cases"),
        ('path = "mysql://db/cases?password=pw"', 'path = "mysql://db/cases?***"'),
        ("s3://key:pw/x@bucket/a.csv", "s3://key:***@bucket/a.csv"),
        ("(https://token@hooks.example.com/T1/B2?sig=x).", "(https://***@hooks.example.com/***?***)."),
        ("mysql://ann:two words@db/x", "mysql://ann:***@db/x"),
        ("mssql:///?odbc_connect=DRIVER={SQL Server};PWD=pw;", "mssql:///?*** Server};PWD=***;"),
        ("slack://T1/B2/C3, tgram://123:abc/456", "slack://***, tgram://***"),
        ('["json://a/pw","s3://b/c"]', '["json://***","s3://b/c"]'),
        ('["s3://b/c","json://a/pw"]', '["s3://b/c","json://***"]'),
    ],
)
def test_secrets_are_taken_out_of_urls(text, shown):
    assert redact(text) == redact(shown) == shown


@pytest.mark.parametrize(
    "text", ["sqlite:////a/b.db", "s3://bucket/a.csv", "http://127.0.0.1:5000", "models:/a@champion", "ann@example.com"]
)
def test_what_holds_no_secret_is_left(text):
    assert redact(text) == text


@given(
    st.sampled_from(["postgresql://ann:{}@db/x", "https://a:{}@host", "mailto://a:{}@host", "mysql://db/x?pwd={}"]),
    st.text(string.punctuation + "ab", max_size=6),
)
def test_no_part_of_any_password_is_left(url, middle):
    assert "QQ" not in redact(f"cannot reach '{url.format(f'QQ{middle}QQ')}' today")


def test_variables_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("PASSWORD", "p@ss/1")
    monkeypatch.delenv("ABSENT", raising=False)
    assert expand("${PASSWORD} $PASSWORD") == "p@ss/1 $PASSWORD"
    assert expand("mysql://ann:${PASSWORD}@db") == "mysql://ann:p%40ss%2F1@db"
    assert conceal("refused p@ss/1", "mysql://ann:${PASSWORD}@db") == "refused ***"
    with pytest.raises(InputError, match="ABSENT is not set"):
        expand("${ABSENT}")
