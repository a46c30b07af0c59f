"""A reviewer's walk through the real MLflow UI, as `timecut ui` serves it."""

import re
import socket
import subprocess
import sys
from datetime import date

import pytest

import timecut
from tests.support import docket, docket_spec, write_spec
from timecut.review import sign

NOTE = "Up to $5 or $6, <b>only</b> for *pricing* [x](y)"
OURS = re.compile(r"^blob:|/get-artifact\?path=")
"""MLflow's own pages log errors for features that a local server lacks."""


@pytest.fixture
def reviewed(project):
    """A champion that was signed and then drifted, and the address that `timecut ui` gives for it."""
    cases = docket(drift_from=date(2022, 3, 1))
    spec = write_spec(project / "docket.toml", docket_spec(model="logistic", data={"segments": ["court"]}))
    validation = timecut.validate(spec, cases, as_of="2021-12-31")
    sign(spec, "A. Reviewer", NOTE)
    watch = timecut.monitor(spec, cases)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "timecut", "ui", spec, "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1], validation.targets["settles"], watch.targets["settles"]
        finally:
            server.terminate()


def test_from_the_experiment_to_a_run_its_report_the_champions_card_and_the_monthly_chart(browser, reviewed):
    from playwright.sync_api import expect

    address, validation, watch = reviewed
    assert address.startswith("http://127.0.0.1:")
    expect.set_options(timeout=45_000)
    context, errors = browser.new_context(viewport={"width": 2000, "height": 1100}), []
    context.set_default_timeout(45_000)
    context.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
    context.on("console", lambda message: message.type == "error" and errors.append(message))
    page = context.new_page()

    def open_file(name):
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text(name, exact=True).first.click()

    page.goto(address)
    expect(page.locator(".ag-cell[col-id*='verdict']").first).to_have_text("pass")
    expect(page.locator(".ag-cell[col-id*='alert']").first).to_have_text("open")
    expect(page.locator(".ag-cell[col-id*='auc']").first).to_contain_text(str(validation.metrics["auc"].value)[:5])

    page.get_by_role("link", name="settles: pass, cut 2020-01-01").click()
    expect(page.get_by_text(validation.sentence)).to_be_visible()
    open_file("reliability.svg")
    page.wait_for_function(
        'document.querySelector(\'img[src^="blob:"], img[src^="data:image/svg"]\')?.naturalWidth > 0'
    )
    open_file("tables")
    open_file("segments.csv")
    expect(page.get_by_role("cell", name=validation.segments[0].value)).to_be_visible()
    open_file("report.html")
    expect(page.frame_locator("iframe").locator(".sentence")).to_have_text(validation.sentence)
    expect(page.frame_locator("iframe").locator(".sign")).to_contain_text(NOTE)

    page.get_by_role("tab", name="Overview").click()
    page.get_by_role("link", name="docket.settles").click()
    expect(page.get_by_text("Model card: docket.settles")).to_be_visible()
    expect(page.get_by_text("@ champion")).to_be_visible()
    expect(page.get_by_role("listitem").filter(has_text="Signed:")).to_contain_text(NOTE)
    expect(page.get_by_role("listitem").filter(has_text="Status:")).to_contain_text("Drifting")
    page.go_back()

    page.get_by_role("link", name="settles: watch of version 1").click()
    open_file("report.html")
    expect(page.frame_locator("iframe").locator(".verdict")).to_contain_text(watch.alerts[-1].message)
    page.get_by_role("tab", name="Model metrics").click()
    page.get_by_role("searchbox").fill("^ece$")
    line = page.locator(".js-plotly-plot").first
    expect(line.locator(".js-line").first).to_be_attached()
    drawn = line.evaluate("plot => plot.data[0].y")
    assert drawn == pytest.approx([month.metrics["ece"].value for month in watch.months])
    assert len(drawn) == 24

    assert [each.text for each in errors if OURS.search(each.location["url"]) or "Content Security" in each.text] == []
