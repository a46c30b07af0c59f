"""Any file, column, expression or spec gives a result or an InputError."""

from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from timecut.errors import InputError
from timecut.reading import Format, names_in, read_table
from timecut.spec import Data, Gate, Spec, Target, load_spec

PIECES = [*'012.,;"\n\r\t-/:%$() \0é[]{}', "NA", "e9", "2020", "Sep", "T10:00", "Z", "+01", "Total", "\ufeff", "\u0663"]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
scalars = texts | st.none() | st.booleans() | st.integers() | st.floats() | st.dates() | st.datetimes()
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=2), max_leaves=4
)
formats = st.builds(
    Format,
    decimal=st.sampled_from([None, ","]),
    date_format=st.sampled_from([None, None, "excel", "%d/%m/%Y", "%Y %H"]),
    header_line=st.sampled_from([None, None, 2]),
)
thorough = settings(max_examples=120)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("any")


def use(source, format):
    with suppress(InputError):
        table = read_table(source, format=format)
        assert len(table.fingerprint) == 64
        for name in list(table.frame)[:3]:
            for typed in (table.numbers, table.probabilities, table.flags, table.labels, table.feature, table.passages):
                with suppress(InputError):
                    assert len(typed(name)) == len(table)
            with suppress(InputError):
                assert len(table.dates(name).days) == len(table)
            with suppress(InputError):
                assert len(table.keys([name])) == len(table.keys([name, name])) == len(table)


@thorough
@given(st.lists(texts, max_size=8).map(lambda cells: "\n".join(cells).encode()) | st.binary(), formats)
def test_any_text_file(folder, content, format):
    (folder / "a.csv").write_bytes(content)
    use(folder / "a.csv", format)


@thorough
@given(st.sampled_from([scalars, values, texts, st.floats(), st.datetimes()]).flatmap(st.lists), formats)
def test_any_column_of_a_frame(cells, format):
    use(pd.DataFrame({"a": pd.Series(cells, dtype=object)}), format)


@thorough
@given(st.sampled_from(["csv.gz", "jsonl", "parquet", "xlsx", "csv.zip"]), st.integers(0, 6000), st.binary(max_size=3))
def test_any_damage_to_a_file(folder, suffix, at, damage):
    whole, frame = folder / f"whole.{suffix}", pd.DataFrame({"a": [1.5, 2], "b": ["x", "2020-01-01"]})
    if not whole.exists():
        writers = {
            "jsonl": lambda path: frame.to_json(path, orient="records", lines=True),
            "parquet": frame.to_parquet,
            "xlsx": frame.to_excel,
        }
        writers.get(suffix, frame.to_csv)(whole)
    content = whole.read_bytes()
    at %= len(content)
    (folder / f"a.{suffix}").write_bytes(content[:at] + damage + (content[at + len(damage) :] if damage else b""))
    use(folder / f"a.{suffix}", Format())


operands = st.sampled_from(["n", "court", "day", "1", "'a'", "'2020-01-01'", "[1, 'a']", "[]", "True", "None", "1e999"])
expressions = st.recursive(
    operands,
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [f"({{}} {sign} {{}})" for sign in ("==", "!=", "<", "in", "&", "or", "-", "**", "@")]
            + ["~{}", "-{}", "{}.isna()", "{}.isin({})", "{}.between({}, 2)", "{}.dt.year", "{}.str.contains({})"]
        ),
        inner,
        inner,
    ),
    max_leaves=4,
)


@thorough
@given(expressions)
def test_any_expression(expression):
    frame = pd.DataFrame({"n": [1, None], "court": ["a", None], "day": ["2020-01-01", None]})
    with suppress(InputError):
        kept = read_table(frame, names_in(expression, list(frame))).matches(expression)
        assert (kept.shape, kept.dtype) == ((2,), bool)


KEYS = [
    (*above, key)
    for above, table in {(): Spec, ("data",): Data, ("targets", "t"): Target, ("targets", "t", "gate"): Gate}.items()
    for key in table.model_fields
]
words = st.sampled_from(["12 months", "999999 days ago", "2020-02-30", "event", "%d", "%Y%Y", "hex", "a://b", "all"])


@settings(max_examples=400)
@given(st.dictionaries(st.sampled_from(KEYS), words | values, min_size=1, max_size=2))
def test_any_values_in_a_spec(changes):
    keys = {"name": "a", "data": {"path": "a.csv", "opened": "day"}, "targets": {"t": {"kind": "event", "gate": {}}}}
    for (*above, key), value in sorted(changes.items(), key=lambda change: -len(change[0])):
        table = keys
        for name in above:
            table = table[name]
        table[key] = value
    with suppress(InputError):
        spec = load_spec(keys)
        assert load_spec(spec).model_dump_json(exclude={"targets"}) == spec.model_dump_json(exclude={"targets"})


@thorough
@given(st.integers(0, 100), st.integers(0, 5), texts.map(str.encode) | st.binary(max_size=3))
def test_any_slip_in_a_spec_file(folder, at, lost, typed):
    text = b'name = "a"\ncut = 2020-01-01\n[data]\nopened = "day"\n[targets.t]\nkind = "event"\nhorizon = "12 months"\n'
    (folder / "a.toml").write_bytes(text[:at] + typed + text[at + lost :])
    with suppress(InputError):
        assert load_spec(folder / "a.toml").targets
