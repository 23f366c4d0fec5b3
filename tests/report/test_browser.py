"""report.html in a real browser."""

import json
import os
import shutil

import pytest

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
CHARTS = (
    "offers targeting frontier rules fidelity responses amounts kinds kinds_spend drivers "
    "effect_map deciles qini calibration balance"
)
MARKS = """
return Object.fromEntries([...document.querySelectorAll("[data-chart]")].map((card) => [
  card.dataset.chart,
  [...card.querySelectorAll(".trace .point, .trace .js-line, .hm image")]
    .filter((mark) => mark.getBoundingClientRect().width > 0).length,
]));
"""
EVERY_VIEW = """
const texts = [];
for (const select of document.querySelectorAll("select")) {
  for (const option of [...select.options].reverse()) {
    option.selected = true;
    select.dispatchEvent(new Event("change"));
    texts.push([option.text, select.closest("figure").querySelector("p").textContent]);
  }
}
return texts;
"""


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    names = "chromium", "chromium-browser", "google-chrome"
    program, driver = (
        next(filter(None, map(shutil.which, names)), None),
        shutil.which("chromedriver"),
    )
    if not (program and driver):
        pytest.skip("Chromium and chromedriver are not both on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in FLAGS.split() + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def show(browser, result, folder, width):
    result.explanation.write(folder)
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.get("about:blank")
    browser.get_log("performance")
    browser.get((folder / "report.html").as_uri())


def assert_quiet(browser):
    """No message on the console, and no request but that for the page."""
    assert browser.get_log("browser") == []
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    asked = [
        e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"
    ]
    assert [url for url in asked if not url.startswith("data:")] == [browser.current_url]


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
    return browser.execute_script(script, selector)


def test_charts_are_drawn_offline_and_the_slider_moves_the_figures(browser, coupon_run, tmp_path):
    show(browser, coupon_run, tmp_path, 1280)
    marks = browser.execute_script(MARKS)
    assert sorted(marks) == sorted(CHARTS.split()) and all(marks.values())
    assert all(texts(browser, "figcaption p"))
    lowest = "return document.querySelector('#decision').getBoundingClientRect().bottom"
    assert browser.execute_script(lowest) <= 800

    frontier = coupon_run.explanation.frontier
    own = int(frontier["chosen"].argmax())
    assert texts(browser, ".slider b") == texts(browser, "#decision .tile b")
    browser.find_element("css selector", ".slider input").send_keys("\ue014")  # right arrow
    assert texts(browser, ".slider b") != texts(browser, "#decision .tile b")
    spend, conversions = (float(x.replace(",", "")) for x in texts(browser, ".slider b")[:2])
    assert spend == pytest.approx(frontier["spend"][own + 1], abs=0.5)
    assert conversions == pytest.approx(frontier["conversions"][own + 1], abs=0.5)
    ring = "return document.querySelector('[data-chart=frontier] .plot').data.at(-1).x[0]"
    assert browser.execute_script(ring) == frontier["budget"][own + 1]

    views = browser.execute_script(EVERY_VIEW)
    assert views and all(label.split()[0] in sentence for label, sentence in views)
    assert all(browser.execute_script(MARKS).values())
    assert_quiet(browser)


def test_labels_stay_text_and_fit_a_phone(browser, awkward_run, labels, tmp_path):
    show(browser, awkward_run, tmp_path, 390)
    browser.execute_script(EVERY_VIEW)
    assert all(browser.execute_script(MARKS).values())
    in_tables = " ".join(texts(browser, "td"))
    for label in (labels.control, *labels.offers, labels.group, labels.size, labels.scenario):
        assert label in in_tables
    assert any(group in in_tables for group in labels.groups)
    in_charts = set(texts(browser, ".plot svg text"))
    assert {*labels.offers, labels.size, *labels.groups} <= in_charts
    assert texts(browser, "main :is(img, a, i, u, br, script, svg b)") == []
    assert len(texts(browser, "h1")) == 1 and len(texts(browser, "script")) == 3
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 390
    assert_quiet(browser)
