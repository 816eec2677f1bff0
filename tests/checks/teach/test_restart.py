"""An open lesson keeps a student's edits when its server stops, in Chromium and in Firefox."""

import pytest
from browser import teaching
from report_browser import TABS

from checks import teach
from checks.teach.attempt import Attempt

pytest.importorskip("marimo")
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("live")]

EDITOR = """(function find(root) {
  return root.querySelector('.cm-content')
    ?? [...root.querySelectorAll('*')].map(e => e.shadowRoot && find(e.shadowRoot)).find(Boolean);
})(document)"""
MARK = "[...document.querySelectorAll('[data-mark]')].some(m => m.innerText.includes('Correct'))"


@pytest.mark.parametrize("browser", TABS)
def test_edits_made_while_the_server_is_away_are_saved_when_it_returns(browser, tmp_path):
    exercise = teach.EXERCISES["metropolis_step"]
    attempt = Attempt(exercise, tmp_path)
    attempt.edit(exercise.solution)
    attempt.check()
    arguments = ("6", "--work", str(tmp_path))
    with TABS[browser](offline=False) as tab:
        with teaching(*arguments) as (url, _):
            tab.evaluate(f"location.assign({url!r})")
            tab.until(f"{MARK} && Boolean({EDITOR})")
        tab.evaluate(f"{EDITOR}.focus()")
        tab.press("#mine")
        tab.until("document.querySelector('#offline')?.innerText.includes('has stopped')")
        assert tab.texts("[data-mark]") == []
        port = url.split(":")[2].partition("/")[0]
        with teaching(*arguments, "--port", port) as (url, _):
            tab.until("document.querySelector('#offline').innerText.includes('has restarted')")
            tab.evaluate(f"void fetch({url!r})")  # As opening it in another tab does.
            tab.until(
                f"!document.querySelector('#offline') && {EDITOR}.innerText.includes('#mine')"
            )
            tab.until("document.querySelector('[data-mark]').innerText.includes('Not checked')")
    assert "#mine" in (tmp_path / "metropolis_step.py").read_text()
