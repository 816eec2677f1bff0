"""Seconds from moving a slider to the new figure, in Chromium.

PYTHONPATH=tests python benchmarks/lessons.py [LESSON]...
"""

import sys
import time

import psutil
from browser import served

FIGURES = "[...document.querySelectorAll('img')].map(image => image.src).join()"


def settle(page):
    """Wait until the server is idle."""
    (server,) = (child for child in psutil.Process().children() if "marimo" in child.cmdline())
    while server.cpu_percent(interval=0.3) > 20:
        pass
    page.wait_for_timeout(100)


print("| Lesson | First run | Moves | Median | Slowest |\n|---|--:|--:|--:|--:|")
for lesson in sys.argv[1:] or "12345":
    with served(lesson) as page:
        started = time.perf_counter()
        page.locator("img[src^='data:image/png']").first.wait_for()
        settle(page)
        first, moves = time.perf_counter() - started, []
        for slider in page.get_by_role("slider").all():
            now, most = (slider.get_attribute(f"aria-value{name}") for name in ("now", "max"))
            page.evaluate(f"window.before = {FIGURES}; 0")
            started = time.perf_counter()
            slider.press("Home" if now == most else "End")
            page.wait_for_function(f"window.before !== {FIGURES}", polling=20)
            moves.append(time.perf_counter() - started)
            settle(page)
        moves.sort()
        median = moves[len(moves) // 2]
        print(f"| {lesson} | {first:.0f} s | {len(moves)} | {median:.2f} s | {moves[-1]:.2f} s |")
