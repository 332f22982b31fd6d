import os
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from dvidia_fidelity import score
from dvidia_fidelity.report.units import quantity

MARKUP = "</script><img src=x onerror=alert(1)>{{7*7}}.csv"


@pytest.fixture
def page():
    chromium = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    )
    if not chromium:
        pytest.skip("no Chromium on PATH or in CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_context(offline=True).new_page()
        browser.close()


def test_the_page_draws_offline_and_keeps_names_as_text(page, robot, ur5e, tmp_path):
    report = score(replace(robot, name=MARKUP), ur5e)
    path = report.write(tmp_path)
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda entry: entry.type == "error" and errors.append(entry.text))
    page.goto(path.as_uri(), timeout=120_000)
    page.wait_for_selector("body[data-drawn]", timeout=120_000)

    assert (requests, errors) == ([path.as_uri()], [])
    assert MARKUP in page.inner_text("body")
    assert page.locator("img").count() == 0
    assert "synthetic" in page.inner_text("h1")
    headings = page.locator("h2").all_inner_texts()
    assert headings[0] == "What was found"
    assert headings[2] == "In motion and at rest"
    assert headings[6:12] == [
        "Guards",
        "Moves",
        "Streams",
        "Overlays",
        "Residuals over time",
        "Residual spectra",
    ]
    rmse = quantity(report.data["pooled"]["position"]["rmse"], "rad")
    assert rmse in page.inner_text("#findings")
    assert all(word in page.inner_text("#baselines") for word in (rmse, "best delay", "Menagerie"))
    lines = [
        figure.locator(".subplot path.js-line").count() for figure in page.locator(".figure").all()
    ]
    assert lines == [12] * 5 + [6] * 3 + [2] + [6] * 3


@pytest.mark.parametrize(
    ("value", "text"), [(0.000322, "322 µA"), (0.0009999, "1 mA"), (0, "0 A"), (1234.5, "1234 A")]
)
def test_quantities(value, text):
    assert quantity(value, "A") == text
