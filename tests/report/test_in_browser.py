"""The page in Chromium: on a desktop, on a phone and on paper."""

from dataclasses import replace
from datetime import date

import pandas as pd
import pytest

from timecut import report
from timecut.findings import Finding
from timecut.records import Signature

TYPED = "<img src=x onerror=alert(1)> $5 & $6 {{7*7}} *b*"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def awkward(cases, judged):
    """Fifty segments with long names, no events at all, an open-ended band, and markup in every text."""
    frame = cases(courts=50)
    frame["court"] = TYPED + frame["court"] + "x" * 150
    closed = frame["opened"] + pd.to_timedelta((frame["chance"] * 1500).round(), "D")
    band = judged(frame.assign(closed=closed), {"kind": "duration", "unit": "months"}, closed="closed").targets["wins"]
    assert band.metrics["open_ended"].value == 1
    result = judged(frame.assign(won=0))
    signature = Signature(TYPED, date(2022, 1, 6), TYPED)
    event = replace(result.targets["wins"], question=TYPED, model_version="1", signatures=(signature,))
    findings = (Finding("late", TYPED, 3, False, TYPED, cleared=TYPED),)
    return replace(result, name="n" * 100, targets={"w" * 100: event, "lasts": band}, findings=findings)


@pytest.fixture
def opened(browser, awkward, tmp_path):
    (file := tmp_path / "report.html").write_text(report.page(awkward), "utf-8")
    with browser.new_page() as page:
        troubles = []
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("request", lambda request: request.url == file.as_uri() or troubles.append(request.url))
        page.goto(file.as_uri())
        yield page
        assert troubles == []


def test_it_loads_nothing_and_shows_markup_as_typed(opened):
    assert opened.locator("img, script, iframe, link:not([href^='data:']), a[href]:not([href^='#'])").count() == 0
    for place in (".question", ".finding", ".sign", ".card", ".listing td"):
        assert any(TYPED in text for text in opened.locator(place).all_inner_texts()), place


@pytest.mark.parametrize("width", [320, 390, 1280])
def test_it_never_scrolls_sideways(opened, width):
    opened.set_viewport_size({"width": width, "height": 800})
    assert opened.evaluate(OVERFLOW) == 0
    assert opened.locator("figure > svg").first.bounding_box()["width"] >= 280


def test_no_text_of_a_chart_is_cut_off(opened):
    outside = """svgs => svgs.flatMap(svg => [...svg.querySelectorAll("text")].filter(text => {
        const box = text.getBBox(), view = svg.viewBox.baseVal;
        return box.x < -1 || box.x + box.width > view.width + 1 || box.y + box.height > view.height + 1;
    }).map(text => text.textContent))"""
    assert opened.locator("figure > svg").count() >= 5
    assert opened.eval_on_selector_all("figure > svg", outside) == []


def test_on_paper_no_table_is_cut_off(opened):
    opened.emulate_media(media="print")
    opened.set_viewport_size({"width": 657, "height": 900})  # A4 within its margins.
    assert opened.evaluate(OVERFLOW) == 0
    assert opened.pdf(format="A4").startswith(b"%PDF")


def test_the_notebook_view_styles_nothing_around_it(browser, passed):
    style = "element => JSON.stringify([...getComputedStyle(element)].map(key => getComputedStyle(element)[key]))"
    around = "<div style='width:500px'><h2>Mine</h2><p class='basis'>Mine</p></div>"
    with browser.new_page() as page:
        page.set_content(around)
        before = [page.locator(tag).first.evaluate(style) for tag in ("h2", "p")]
        page.set_content(around + report.notebook(passed))
        assert [page.locator(tag).first.evaluate(style) for tag in ("h2", "p")] == before
        assert passed.targets["wins"].sentence in page.inner_text(".timecut")
        assert page.locator("figure > svg").count() == 2
