"""Real Chromium for the tests of pages. They skip where it is not installed."""

import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import psutil
import pytest

PATIENCE = 240_000
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@contextmanager
def teaching(*arguments, cwd=None):
    """The address that `closed-form teach` prints, and its process. Ctrl+C must end it."""
    command = [sys.executable, "-c", "from checks.cli import app; app()", "teach", "--headless"]
    server = psutil.Popen([*command, *arguments], stdout=subprocess.PIPE, text=True, cwd=cwd)
    try:
        url = next(found[0] for line in server.stdout if (found := re.search(r"http\S+", line)))
        yield url, server
        assert {c.laddr.ip for c in server.net_connections()} == {"127.0.0.1"}
        server.send_signal(signal.SIGINT)
        server.wait(PATIENCE / 1000)
    finally:
        if server.poll() is None:
            server.kill()
        server.communicate()


@contextmanager
def served(*arguments, cwd=None):
    """A page on `closed-form teach`, and the server. Both keep to loopback."""
    with chromium() as browser, teaching(*arguments, cwd=cwd) as (url, server):
        context, hosts = browser.new_context(), set()
        context.set_default_timeout(PATIENCE)
        context.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        page = context.new_page()
        page.goto(url)
        yield page, server
        assert hosts <= {"127.0.0.1", "localhost", None}
