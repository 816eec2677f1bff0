"""`closed-form teach` in a real browser, installed in a folder whose path has spaces."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from browser import PATIENCE, served

import checks

pytest.importorskip("marimo")
expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("live")]

RIGHT = """def metropolis_step(x, logp, rng):
    new = x + jump(rng)  # <b>mine</b>
    return new if logp(new) - logp(x) > -rng.exponential() else x

def jump(rng):
    return rng.normal(0, 2)
"""
ENDLESS = "def short_step(x, logp, rng):\n    print('off I go')\n    while True: x = abs(x)\n"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    home = tmp_path_factory.mktemp("live") / "my stats course"
    shutil.copytree(Path(checks.__file__).parent, home / "checks")
    with served("--work", "my work", cwd=home) as (index, server):
        expect.set_options(timeout=PATIENCE)
        yield SimpleNamespace(index=index, server=server, work=home / "my work")
        expect.set_options(timeout=None)


@pytest.fixture
def page(course):
    shutil.rmtree(course.work, ignore_errors=True)
    with course.index.context.new_page() as page:
        yield page


def open_lesson_6(course, page):
    page.goto(f"{course.index.url}6_samplers/")
    page.get_by_text("Next: 7. Hierarchical models").wait_for()


def box(page, name):
    return page.locator(f"[data-exercise={name}]").filter(visible=True)


def write(page, name, code):
    box(page, name).locator(".cm-content").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(code)


def press(page, name, button):
    box(page, name).get_by_role("button", name=button, exact=True).click()


def test_the_index_leads_to_a_lesson_whose_controls_work_and_on_to_the_next(course, page):
    page.goto(course.index.url)
    expect(page.get_by_role("heading")).to_have_text("closed-form")
    expect(page.get_by_text("pile up draws under the exact density")).to_be_visible()
    page.get_by_role("link", name="2. Watch a chain converge").click()
    onward = page.get_by_role("link", name="Next: 3. How wrong is my estimate?")
    onward.wait_for()
    expect(page.get_by_text("pm.sample(1000")).to_be_visible()
    figure = page.locator("img[src^='data:image/png']").first
    before = figure.screenshot()
    expect(page.get_by_text("These 100 draws")).to_be_visible()
    page.get_by_role("slider").first.press("ArrowRight")
    page.get_by_text("These 300 draws").wait_for()
    assert figure.screenshot() != before
    assert onward.evaluate("link => link.href") == f"{course.index.url}3_error/"
    page.get_by_role("link", name="All lessons").click()
    page.wait_for_url(course.index.url)


def test_an_endless_loop_is_stopped_and_the_page_lives(course, page):
    open_lesson_6(course, page)
    right = RIGHT.replace("metropolis_step", "short_step")
    write(page, "short_step", right)
    press(page, "short_step", "Check")
    expect(page.get_by_text("✓ Correct")).to_have_count(1)
    write(page, "short_step", ENDLESS)
    expect(page.get_by_text("✓ Correct")).to_have_count(0)
    press(page, "short_step", "Check")
    expect(page.get_by_text("ran out of time")).to_contain_text("(line 3)")
    expect(page.locator("pre", has_text="off I go")).to_be_visible()
    assert not [child for child in course.server.children() if "grading" in str(child.cmdline())]
    write(page, "short_step", right)
    press(page, "short_step", "Check")
    expect(page.get_by_text("✓ Correct")).to_have_count(1)


def test_answers_survive_a_reload_and_are_in_the_download(course, page):
    open_lesson_6(course, page)
    write(page, "metropolis_step", RIGHT)
    press(page, "metropolis_step", "Hint")
    page.get_by_text("Hint 1 of").wait_for()
    assert (course.work / "metropolis_step.py").read_text() == RIGHT
    page.reload()
    expect(box(page, "metropolis_step")).to_contain_text("def jump(rng):")
    press(page, "metropolis_step", "Check")
    page.get_by_text("✓ Correct").wait_for()
    page.reload()
    page.get_by_text("Next: 7. Hierarchical models").wait_for()
    expect(page.get_by_text("✓ Correct")).to_be_visible()
    expect(page.get_by_text("Hint 1 of")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_text("Download this page with my answers").click()
    saved = download.value.path().read_text("utf-8")
    assert "# &lt;b&gt;mine&lt;/b&gt;" in saved and saved.count("✓ Correct") == 1
    assert "A Gibbs conditional" in saved
    expect(page.get_by_test_id("notebook-actions-dropdown")).to_be_hidden()


def test_hints_come_in_steps_and_the_answer_last(course, page):
    open_lesson_6(course, page)
    press(page, "mu_given_tau", "Check")
    page.get_by_text("narrow").wait_for()
    press(page, "mu_given_tau", "Show the answer")
    page.get_by_text("The answer comes after the last hint").wait_for()
    for number in (1, 2):
        expect(page.get_by_text(f"Hint {number} of 2")).to_have_count(0)
        press(page, "mu_given_tau", "Hint")
        page.get_by_text(f"Hint {number} of 2").wait_for()
    assert "variance." not in page.content().replace("of the variance", "")
    press(page, "mu_given_tau", "Show the answer")
    page.get_by_text("takes an sd, and was given a variance").wait_for()


def test_only_the_browser_that_opened_the_address_is_admitted(course):
    lesson = f"{course.index.url}6_samplers/"
    assert course.index.request.get(lesson).ok
    assert course.index.request.get(lesson, headers={"Origin": "http://127.0.0.1"}).status == 403
    with course.index.context.browser.new_context() as stranger:
        assert stranger.request.get(lesson).status == 403
        assert stranger.request.get(f"{lesson}?access_token=é").status == 403
