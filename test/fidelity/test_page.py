"""Each kind of report, in a real browser."""

from dataclasses import replace

import pytest

from dvidia_fidelity import identify, score
from dvidia_fidelity.report.units import quantity
from dvidia_hw import write_recording
from dvidia_sim import load_profile, replay

MARKUP = "</script><img src=x onerror=alert(1)>{{7*7}}.csv"
FILE_MARKUP = '<a href="x">a<img src=x onerror=alert(1)>{{7*7}}'
WIDE, NARROW = {"width": 1366, "height": 768}, {"width": 390, "height": 844}


@pytest.fixture
def opened(browser):
    """Open a report, and check what every one must do."""
    context = browser.new_context(offline=True)

    def open_report(path, users_text, viewport=WIDE):
        page, requests, errors = context.new_page(), [], []
        page.set_viewport_size(viewport)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda entry: entry.type == "error" and errors.append(entry.text))
        page.goto(path.as_uri(), timeout=120_000)
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        assert (requests, errors) == ([path.as_uri()], [])
        assert users_text in page.inner_text("body")
        assert page.locator("img, svg a").count() == 0
        assert page.locator("details[open]").count() == 0
        assert page.locator("th:empty").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
        for part in page.locator("#verdict, #next" + ", #overview" * (viewport is WIDE)).all():
            box = part.bounding_box()
            assert box["y"] + box["height"] <= viewport["height"]
        assert page.locator("#overview .subplot").count() > 0
        return page

    yield open_report
    context.close()


def test_a_score_opens_on_its_verdict_with_the_tables_folded(opened, commands, ur5e, tmp_path):
    tilted = load_profile("ur5e", mount={"gravity_base_m_s2": [0, 6.94, -6.94]})
    report = score(replace(replay(commands, tilted), name=MARKUP), ur5e)
    page = opened(report.write(tmp_path), MARKUP)
    assert "synthetic" in page.inner_text("h1")
    assert "The mount is wrong by about 45°" in page.inner_text("#verdict")
    assert page.inner_text("#next code").startswith("dvidia identify ")
    assert "current" in page.locator("#overview .annotation").first.text_content()
    assert f"\t{1e3 * report.data['moving']['current']['rmse']:.0f}\t" in page.inner_text(
        "#headline"
    )
    headings = ["Overlays", "Residuals over time", "Residual spectra", "Details"]
    assert page.locator("h2").all_inner_texts() == headings
    lines = [
        figure.locator(".subplot path.js-line").count() for figure in page.locator(".figure").all()
    ]
    assert lines == [4] + [12] * 5 + [6] * 3 + [2] + [6] * 3

    assert not page.locator("#baselines").is_visible()
    page.click("text=The whole run, rest included")
    assert all(word in page.inner_text("#baselines") for word in ("best delay", "Menagerie"))
    page.click("text=What was found")
    assert quantity(report.data["pooled"]["position"]["rmse"], "rad") in page.inner_text(
        "#findings"
    )


def test_a_fits_page(opened, robot, ur5e, tmp_path):
    _, report = identify(robot, ur5e, name=MARKUP)
    page = opened(report.write(tmp_path), MARKUP)
    assert page.inner_text("#next code").startswith("dvidia compare ur5e '</script>")


def test_a_folders_page_and_a_comparisons(opened, dvidia, robot, tmp_path):
    (tmp_path / "logs").mkdir()
    write_recording(robot, tmp_path / "logs" / f"{FILE_MARKUP}.csv")
    assert dvidia("score", "logs", "--profile", "ur5e", "--out", "all")[0] == 0
    page = opened(tmp_path / "all/report.html", FILE_MARKUP)
    assert f"{FILE_MARKUP}.csv" in page.locator(".xtick").all_text_contents()

    each = f"all/recordings/{FILE_MARKUP}.csv"
    assert dvidia("compare", each, each, "--out", "both")[0] == 0
    page = opened(tmp_path / "both/report.html", FILE_MARKUP, NARROW)
    assert "No error has changed" in page.inner_text("#verdict")


def test_a_sweeps_page(opened, dvidia, tmp_path):
    assert dvidia("sweep", "careless", "--trials", 2, "--out", FILE_MARKUP)[0] == 0
    page = opened(tmp_path / FILE_MARKUP / "report.html", FILE_MARKUP)
    assert "0 of 2 trials" in page.inner_text("#verdict")
    assert page.inner_text("#next code") == f"dvidia view '{FILE_MARKUP}/trials/00000.json'"


@pytest.mark.parametrize(
    ("value", "text"), [(0.000322, "322 µA"), (0.0009999, "1 mA"), (0, "0 A"), (1234.5, "1234 A")]
)
def test_quantities(value, text):
    assert quantity(value, "A") == text
