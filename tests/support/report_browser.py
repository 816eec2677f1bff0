"""One tab of Chromium or of Firefox, as Debian builds them, behind the same few methods.

Playwright needs commands that a stock Firefox lacks, so that one is driven by WebDriver BiDi.
"""

import json
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pytest
from browser import chromium

_TRIES = 600


class Tab:
    def until(self, expression):
        for _ in range(_TRIES):
            with suppress(self.errors):  # The page may be loading.
                if self.evaluate(expression):
                    return
            time.sleep(0.1)
        pytest.fail(f"never true: {expression}")

    def texts(self, selector):
        """Of the matching elements that can be seen."""
        found = f"[...document.querySelectorAll({selector!r})]"
        return self.evaluate(f"{found}.filter(e => e.checkVisibility()).map(e => e.innerText)")

    def type(self, selector, text):
        self.click(selector)
        self.press(text)


class Chromium(Tab):
    def __init__(self, page):
        self.errors = pytest.importorskip("playwright.sync_api").Error
        self.goto, self.evaluate, self.click = page.goto, page.evaluate, page.click
        self.press, self.back = page.keyboard.type, page.go_back


class Firefox(Tab):
    errors = RuntimeError

    def __init__(self, socket):
        self.socket, self.ids = socket, count()
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]
        self.act("browsingContext.setViewport", viewport={"width": 1280, "height": 800})

    def send(self, method, **params):
        number = next(self.ids)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv(timeout=240))).get("id") != number:
            pass
        if reply["type"] == "error" or reply["result"].get("type") == "exception":
            raise RuntimeError(reply)
        return reply["result"]

    def act(self, method, **params):
        return self.send(method, context=self.context, **params)

    def goto(self, url):
        """Firefox may answer on the strength of an earlier navigation, so wait for this page."""
        self.act("browsingContext.navigate", url=url, wait="complete")
        there = f"location.href.split('#')[0] == {url.partition('#')[0]!r}"
        self.until(f"document.readyState == 'complete' && {there}")

    def back(self):
        self.act("browsingContext.traverseHistory", delta=-1)

    def evaluate(self, expression):
        script = {"expression": f"JSON.stringify(({expression}) ?? null)", "awaitPromise": False}
        reply = self.send("script.evaluate", target={"context": self.context}, **script)
        return json.loads(reply["result"]["value"])

    def click(self, selector):
        element = f"document.querySelector({selector!r})"
        self.evaluate(f"{element}.scrollIntoView({{block: 'center'}})")
        box = self.evaluate(f"{element}.getBoundingClientRect()")
        middle = {"x": int(box["x"] + box["width"] / 2), "y": int(box["y"] + box["height"] / 2)}
        clicks = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.perform("pointer", [{"type": "pointerMove", **middle}, *clicks])

    def press(self, text):
        self.perform("key", [{"type": k, "value": c} for c in text for k in ("keyDown", "keyUp")])

    def perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.act("input.performActions", actions=[source])


@contextmanager
def chromium_tab(offline=True):
    with chromium() as browser:
        yield Chromium(browser.new_context(offline=offline).new_page())


@contextmanager
def firefox_tab(offline=True):
    """It looks up no names, so it reaches nothing but this computer either way."""
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("Firefox is not on the PATH")
    connect = pytest.importorskip("websockets.sync.client").connect
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        Path(profile, "user.js").write_text('user_pref("network.dns.disabled", true);')
        command = [path, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        try:
            url = next(m[0] for line in process.stderr if (m := re.search(r"ws://\S+", line)))
            with connect(f"{url}/session", max_size=None, proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
            process.wait()
            process.stderr.close()


TABS = {"chromium": chromium_tab, "firefox": firefox_tab}
