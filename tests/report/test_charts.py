import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from timecut import report
from timecut.exhibits import Chart, Series
from timecut.report.axes import plot_of
from timecut.report.drawing import RIGHT, TOP, svg

NUMBERS = st.floats(-1e15, 1e15) | st.floats(0, 1)
STYLES = ("line", "step", "points", "bars", "guide")


def chart(*series, x_scale="number", y_scale="number", title="Title"):
    return Chart("key", title, "Caption", "x", "y", series, x_scale, y_scale)


@given(st.lists(st.tuples(NUMBERS, NUMBERS), max_size=6), st.sampled_from(STYLES), st.sampled_from(["number", "share"]))
def test_the_axes_hold_every_point_and_have_a_few_distinct_ticks(pairs, style, scale):
    drawn = chart(Series("a", style, tuple(x for x, _ in pairs), tuple(y for _, y in pairs)), y_scale=scale)
    plot = plot_of(drawn)
    for axis, values in ((plot.x, [x for x, _ in pairs]), (plot.y, [y for _, y in pairs])):
        assert all(-1e-3 <= axis.share(value) <= 1 + 1e-3 for value in values)
        assert 2 <= len({label for _, label in axis.ticks}) == len(axis.ticks) <= 8
    assert not re.search(r"nan|inf", ElementTree.tostring(ElementTree.fromstring(svg(drawn).strip()), "unicode"))


@pytest.mark.parametrize(
    ("top", "scale", "labels"),
    [
        (1.0, "share", "0% 20% 40% 60% 80% 100%"),
        (0.011, "share", "0.0% 0.2% 0.4% 0.6% 0.8% 1.0% 1.2%"),
        (140_000.0, "number", "0 50k 100k 150k"),
        (0.3, "number", "0 0.05 0.10 0.15 0.20 0.25 0.30"),
    ],
)
def test_ticks_are_round(top, scale, labels):
    plot = plot_of(chart(Series("a", "line", (0, 1), (0.0, top)), y_scale=scale))
    assert " ".join(label for _, label in plot.y.ticks) == labels


def test_a_line_breaks_at_a_gap_and_spans_the_plotting_area():
    drawn = svg(chart(Series("a", "line", (0, 1, 2, 3, 4), (0.0, 0.5, None, float("inf"), 1.0))))
    (line,) = re.findall(r'd="(M[\d. ]+L[^"]*)"', drawn)
    assert line.count("M") == 2
    assert line.endswith(f"M{RIGHT} {TOP}")


def test_a_line_of_one_point_still_shows_its_interval():
    assert f'V{TOP}"' in svg(chart(Series("a", "line", (0.5,), (0.5,), (0.0,), (1.0,))))


def test_a_thin_point_is_hollow_and_explained():
    solid, thin = (svg(chart(Series("a", "points", (0.5,), (0.5,), thin=(flag,)))) for flag in (False, True))
    for mark in ("Too few cases", 'fill="#fff"'):
        assert mark in thin
        assert mark not in solid


def test_series_differ_without_colour():
    traces = plot_of(chart(*(Series(str(at), "line", (0, 1), (0, at)) for at in range(4)))).traces
    assert len({trace.dashes for trace in traces}) == 4


def test_labels_keep_the_order_of_the_longest_series_and_are_thinned():
    months = tuple(f"{year}-{month:02}" for year in range(2000, 2010) for month in range(1, 13))
    guide = Series("all", "guide", (months[0], months[-1]), (1, 1))
    axis = plot_of(chart(guide, Series("a", "points", months, (1,) * 120), x_scale="label")).x
    assert [axis.at(month) for month in months] == list(range(120))
    assert 3 <= len(axis.ticks) <= 6


@pytest.mark.parametrize("style", STYLES)
def test_a_figure_has_the_same_axes_and_shows_dollar_signs_as_typed(style):
    typed = r"$5 to $\nonsense{"
    series = Series(typed, style, (typed, "b", "c"), (1.0, None, 3.0), (0.5, None, 2.0), (2.0, None, 4.0), (True,) * 3)
    drawn = chart(series, x_scale="label", title=typed)
    figure = report.figure(drawn)
    assert figure._repr_png_().startswith(b"\x89PNG")  # Read as a formula, the text would raise here.
    (axes,) = figure.axes
    assert axes.get_title() == figure.legends[0].get_texts()[0].get_text() == typed
    assert axes.get_ylim() == (plot_of(drawn).y.low, plot_of(drawn).y.high)


def test_an_image_is_valid_xml_whatever_its_texts():
    image = svg(chart(Series("<b>\x01", "line", (0, 1), (0, 1)), title='R&D "<x>"'), alone="On 5 cases")
    texts = list(ElementTree.fromstring(image.strip()).itertext())
    assert {'R&D "<x>"', "On 5 cases"} <= set(texts)
