"""The HTML report in a real browser."""

import os
import re
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

import maihda
from maihda.disclosure.protected import protect
from maihda.present.document import Passage
from maihda.present.formats import html
from maihda.present.reports import analysis_report

LABELS = ["</script><b>x", "$5k-$10k", "Māori '\"", "日本"]
ORIGIN = "<i>origin</i>"
DIMENSIONS = ["sex", ORIGIN, "age"]
SMALL, SECRET = ("Male", "日本", "old"), 7654.321


@pytest.fixture(scope="module")
def data():
    """The means run from below zero to over a thousand, so that text order is not numerical order."""
    random = np.random.default_rng(1)
    strata = [(sex, label, age) for sex in ("Female", "Male") for label in LABELS for age in ("old", "young")]
    means = random.permutation(np.linspace(-300, 1500, len(strata)))
    rows = [
        (*stratum, value)
        for stratum, mean in zip(strata, means, strict=True)
        for value in ([SECRET] if stratum == SMALL else random.normal(mean, 90, random.integers(8, 120)))
    ]
    return pl.DataFrame(rows, schema=[*DIMENSIONS, "y"], orient="row")


@pytest.fixture(scope="module")
def result(data):
    return maihda.fit(data, outcome="y", strata=DIMENSIONS, draws=200)


@pytest.fixture(scope="module")
def published(data):
    return maihda.fit(data.filter(pl.col("y") != SECRET), outcome="y", strata=DIMENSIONS, draws=200)


@pytest.fixture(scope="module")
def shown(published):
    return published.strata()


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    result.save(path)
    return path


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*flags.split(), "disable-sync", "window-size=1300,1200", *["no-sandbox"] * is_root]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture
def page(browser, saved):
    browser.get(saved.as_uri())
    yield browser
    assert browser.get_log("browser") == []  # errors, and anything that the security policy refused


def find(page, selector):
    return page.find_elements("css selector", selector)


def identities(page, table="#table-strata"):
    script = """return [...document.querySelectorAll(arguments[0])].filter(row => row.checkVisibility())
        .map(row => [...row.cells].slice(0, 3).map(cell => cell.textContent))"""
    return [tuple(row) for row in page.execute_script(script, f"{table} tbody tr")]


def card(page, figure):
    return dict(line.split(": ") for line in find(page, f"#figure-{figure} .card")[0].text.splitlines())


def who(values):
    return tuple(values[name] for name in DIMENSIONS)


def numbers(text):
    return [float(each) for each in re.findall(r"[-+]?[\d.]+", text.replace(",", ""))]


@pytest.mark.parametrize(("heading", "column"), [("Adjusted model", "estimate"), ("Observed", "observed")])
def test_strata_sort_by_number_with_gaps_last(page, shown, heading, column):
    original, ascending = identities(page), shown.sort(column).select(DIMENSIONS).rows()
    (button,) = [each for each in find(page, "#table-strata th button") if each.text == heading]
    button.click()
    assert identities(page) == [*ascending, SMALL]
    assert [each.text for each in find(page, "[aria-sort=ascending]")] == [heading]
    button.send_keys(Keys.ENTER)
    assert identities(page) == [*reversed(ascending), SMALL]
    assert [each.text for each in find(page, "[aria-sort=descending]")] == [heading]
    button.send_keys(Keys.SPACE)
    assert identities(page) == original
    assert not find(page, "[aria-sort]")


def test_strata_filter_by_text_and_by_dimension(page):
    everyone, (search,) = identities(page), find(page, "#table-strata input")
    for typed, wanted in [("male", {"Male"}), ("maori OLD", {LABELS[2], "old"}), ("$5k-$", {LABELS[1]})]:
        search.clear()
        search.send_keys(typed)
        assert identities(page) == [row for row in everyone if wanted <= set(row)]
    search.clear()
    search.send_keys("young", Keys.TAB, Keys.DOWN)
    Select(find(page, "#table-strata select")[1]).select_by_visible_text(LABELS[0])
    assert identities(page) == [("Female", LABELS[0], "young")]
    assert "Showing 1 of 16 rows: sex = Female" in find(page, "#table-strata [role=status]")[0].text


@pytest.mark.parametrize(("figure", "heading"), [("strata", "Estimate"), ("interactions", "Interaction")])
def test_the_keyboard_walks_through_a_ranked_figure(page, published, figure, heading):
    expected = getattr(published, figure)().sort("estimate").iter_rows(named=True)
    find(page, f"#figure-{figure} .picture")[0].send_keys(Keys.HOME)
    cards = []
    for _ in range(16):
        cards.append(card(page, figure))
        ActionChains(page, duration=0).send_keys(Keys.RIGHT).perform()
    (small,) = [each for each in cards if who(each) == SMALL]
    assert (small["People"], small[heading]) == ("<5", "hidden")
    cards.remove(small)
    for values, row in zip(cards, (row for row in expected if who(row) != SMALL), strict=True):
        assert who(values) == who(row)
        assert numbers(values[heading]) == pytest.approx([row["estimate"], row["conf_low"], row["conf_high"]], abs=0.5)
    ActionChains(page).send_keys(Keys.ESCAPE).perform()
    assert not card(page, figure)


@pytest.mark.parametrize(("figure", "order"), [("strata", "estimate"), ("shrinkage", "observed")])
def test_pointing_at_a_drawn_mark_names_its_stratum(page, shown, figure, order):
    marks = find(page, f"#figure-{figure} g[clip-path] > use[style*='fill: #17466e']")
    marks = marks or find(page, f"#figure-{figure} path[style*='fill: #8fb0cc']")
    marks.sort(key=lambda mark: mark.rect["x"] + mark.rect["width"] / 2)
    page.execute_script("arguments[0].scrollIntoView()", find(page, f"#figure-{figure}")[0])
    for mark, row in zip(marks, shown.sort(order).iter_rows(named=True), strict=True):
        ActionChains(page, duration=0).move_to_element(mark).perform()
        assert who(card(page, figure)) == who(row)


def test_labels_stay_text_and_nothing_is_loaded(page):
    find(page, "#figure-strata .picture")[0].send_keys(Keys.END)
    assert ORIGIN in card(page, "strata")
    assert {row[1] for row in identities(page)} == set(LABELS)
    assert not find(page, "b, i")
    assert len(find(page, "script")) == 1
    assert page.execute_script("return performance.getEntriesByType('resource')") == []
    assert find(page, "meta[http-equiv]")[0].get_attribute("content").startswith("default-src 'none'")


def test_a_small_stratum_is_nowhere_in_the_source(result, saved):
    row = result.strata().filter(n=1).row(0, named=True)
    hidden = [f"{row[name]:,.0f}" for name in ("observed", "estimate", "conf_low", "conf_high")]
    open_source = html.written(analysis_report.describe(protect(result, 0)))
    assert all(text in open_source for text in hidden)
    source = saved.read_text(encoding="utf-8")
    assert not [text for text in [*hidden, "7654.3"] if text in source]


def test_the_page_is_complete_without_scripts(page):
    everyone, figures = identities(page), len(find(page, "svg"))
    page.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    page.refresh()
    page.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
    assert not find(page, "button, input, select, .hint")
    assert (identities(page), len(find(page, "svg"))) == (everyone, figures)


def test_a_printed_page_has_no_controls_but_says_that_it_is_filtered(page):
    find(page, "#table-strata input")[0].send_keys("young")
    page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    controls = [each.is_displayed() for each in find(page, "nav, input, select, .hint")]
    status = find(page, "#table-strata [role=status]")[0].text
    page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    assert controls and not any(controls)
    assert status.startswith("Showing 8 of 16")


def test_a_combined_report_links_to_parts_that_work_alone(page, result, tmp_path):
    part = replace(analysis_report.describe(result), draft=lambda: (Passage("Methods", ("We used <b>this</b>.",)),))
    parts = (replace(part, title="First"), replace(part, title="Second"))
    path = tmp_path / "combined.html"
    path.write_text(html.written(replace(part, figures=(), parts=parts)), encoding="utf-8")
    page.get(path.as_uri())
    ids = page.execute_script("return [...document.querySelectorAll('[id]')].map(each => each.id)")
    assert len(ids) == len(set(ids))
    assert set(page.execute_script("return [...document.links].map(each => each.hash.slice(1))")) <= set(ids)
    page.find_element("link text", "Second").click()
    assert find(page, ":target h2")[0].text == "Second"
    assert "Methods\nWe used <b>this</b>." in find(page, ":target")[0].text
    find(page, "#part-2-table-strata input")[0].send_keys("old")
    assert [len(identities(page, f"#part-{number}-table-strata")) for number in (1, 2)] == [16, 8]
