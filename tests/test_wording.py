import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from timecut.metrics.estimate import Estimate, undefined
from timecut.report.terms import metric_text, term
from timecut.wording import markdown, number, with_interval


@pytest.mark.parametrize(
    ("value", "share", "text"),
    [
        (0.0512, False, "0.051"),
        (0.00004, False, "0.00004"),
        (-0.0, False, "0.000"),
        (13.64, False, "13.6"),
        (12345.6, False, "12,346"),
        (2400, False, "2,400"),
        (0.661, True, "66.1%"),
        (0.99996, True, "99.996%"),
        (0.00002, True, "0.002%"),
        (1.0, True, "100.0%"),
        (None, False, "n/a"),
        (float("nan"), True, "n/a"),
    ],
)
def test_a_number_keeps_the_digits_that_matter(value, share, text):
    assert number(value, share=share) == text


def test_an_interval_has_its_values_decimals_and_an_undefined_figure_its_reason():
    assert with_interval(Estimate(11.0, 9.512, 102.3, 5)) == "11.0 (9.5 to 102.3)"
    assert metric_text("coverage", Estimate(0.8, 0.75, 0.85, 5)) == "80.0% (75.0% to 85.0%)"
    assert with_interval(undefined("no case had the event")) == "n/a (no case had the event)"


def test_the_metric_of_an_option_names_it():
    assert term("accuracy.St. Louis") == ("Accuracy: St. Louis", "", True)


@given(st.lists(st.sampled_from([*"\\`*_[]()<>|#$~&!-+=.:1 a\n", "www.", "http://x.y", "&lt;", "12. "])).map("".join))
def test_markdown_shows_any_text_as_typed(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown(text))
    assert [token.type for token in tokens] in ([], ["paragraph_open", "inline", "paragraph_close"])
    parts = tokens[1].children if tokens else []
    assert {part.type for part in parts} <= {"text"}
    assert "".join(part.content for part in parts) == " ".join(text.split())
