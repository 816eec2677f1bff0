"""report.html in a real browser, with no network."""

import math
import re

import pytest
from browser import chromium
from made_records import HOSTILE, case, mixed, record, sampling

from checks.report import write_reports
from checks.report.diff import diff

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("report-page")]


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def show(browser, tmp_path):
    context, faults = browser.new_context(offline=True), []

    def open_report(run, width=1280, difference=None):
        url = write_reports(run, tmp_path, difference)[0].as_uri()
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda request: request.url == url or faults.append(request.url))
        page.goto(url)
        return page

    yield open_report
    context.close()
    assert not faults


def visible(page):
    return page.locator(".case:visible .name").all_inner_texts()


def open_all(page):
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    page.wait_for_selector("figure:empty", state="detached")


def test_failures_come_first_and_the_filters_narrow_the_matrix(show):
    page = show(mixed())
    assert visible(page)[:3] == ["normal/wide", "normal/crash", "normal/slow"]
    page.fill("#search", "FISH")
    assert visible(page) == ["hypergeometric/fish"]
    page.fill("#search", "too high")
    assert visible(page) == ["normal/wide"]
    page.fill("#search", "")
    page.select_option("#verdict", "agree")
    page.select_option("#sampler", label="nutpie")
    assert visible(page) == ["normal/wide", "normal/good"]


def test_a_cell_opens_its_evidence_and_the_ecdf_leaves_the_band_only_if_wrong(show):
    page = show(mixed())
    row = page.locator(".case").first
    heights = {}
    for verdict, sampler in {"sampler_mismatch": "slice", "agree": "nutpie"}.items():
        row.locator(f".cell[data-verdict={verdict}]").click()
        result = row.locator(".result[open]")
        line, band = (result.locator(f"path.{kind}").first for kind in ("line", "band"))
        heights[verdict] = line.bounding_box()["height"] / band.bounding_box()["height"]
        assert result.locator("svg").count() == 4
        assert f"verify normal/wide --sampler {sampler} --seed 7" in result.inner_text()
        assert result.locator("tr", has_text="exact").first.inner_text().split()[1:3] == ["5", "2"]
    assert heights["agree"] < 1 < heights["sampler_mismatch"]
    assert "μ ~ Normal(m, s²)" in row.inner_text()


@pytest.mark.parametrize("width", [360, 1000, 1280])
def test_the_page_never_scrolls_sideways(show, width):
    samplers = [f"a_long_package.samplers:number_{i}" for i in range(9)]
    page = show(record(*(case(sampler=s, verdict="sampler_mismatch") for s in samplers)), width)
    open_all(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_names_and_messages_stay_text(show):
    panels = [sampling().panels[0].model_copy(update={"name": HOSTILE})]
    rows = [sampling().summary[0].model_copy(update={"name": HOSTILE})]
    evidence = sampling().model_copy(update={"panels": panels, "summary": rows})
    texts = dict.fromkeys(["reason", "model", "source", "formula"], HOSTILE)
    run = record(
        case(HOSTILE, HOSTILE, "disagree", sampling=evidence, **texts), versions={HOSTILE: HOSTILE}
    )
    page = show(run, difference=diff(record(case(HOSTILE)), run))
    open_all(page)
    assert page.locator("img").count() == 0 and page.locator("script").count() == 1
    for place in (".name", ".reason", "svg .title", "tbody th", ".baseline li"):
        assert "<img src=x" in page.locator(place).first.text_content()


def test_charts_survive_poles_and_extreme_scales(show):
    good = sampling().panels[0]
    odd = [
        {"exact": [math.inf, math.nan, *good.exact[2:]], "band": [math.nan] * 19},
        {"edges": [1 - 2e-16, 1.0], "grid": [1.0, 1.0], "heights": [1e300]},
        {"edges": [1e9, 1e9 + 1e-3], "grid": [1e9, 1e9 + 1e-3]},
        {"edges": [0, 1e-280], "grid": [0, 1e-280], "heights": [0.0], "exact": []},
    ]
    panels = [good.model_copy(update=change) for change in odd]
    page = show(record(case(sampling=sampling().model_copy(update={"panels": panels}))))
    assert page.locator("svg").count() == 8
    assert "NaN" not in page.locator(".charts").inner_html()


def test_on_paper_every_column_fits_and_failures_are_darkest(show):
    far = sampling(1.3).summary[0]
    moments = far.sampled.model_copy(
        update={"mean": 1234567.891234, "q05": 1234567.8, "q95": 1234567.9}
    )
    rows = [far.model_copy(update={"sampled": moments, "name": "a_rather_long_name[10, 10]"})]
    wide = case(
        "normal/far", verdict="disagree", sampling=sampling().model_copy(update={"summary": rows})
    )
    page = show(record(*mixed().cases, wide), width=700)  # A4, less its margins.
    page.emulate_media(media="print", color_scheme="dark")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    edges = page.locator("table:visible").evaluate_all(
        "t => t.map(e => e.getBoundingClientRect().right)"
    )
    assert len(edges) == 3 and max(edges) <= 700

    def lightness(chip):
        colour = page.locator(f".cell .chip.{chip}").first.evaluate(
            "e => getComputedStyle(e).color"
        )
        return sum(map(int, re.findall(r"\d+", colour)))

    assert lightness("s2") < min(lightness("s0"), lightness("s1"), lightness("sx"))
