"""`closed-form verify my_checks.py`."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import checks
from checks.core.record import Record
from checks.report.commands import command

pytestmark = pytest.mark.slow

CLOSED_FORM = str(Path(sys.executable).with_name("closed-form"))
DRAWS = """
import checks, numpy as np
from scipy import stats
X = {"x": np.random.default_rng(0).normal(size=(4, 1000))}
def ask(mean=0):
    return checks.compare(X, {"x": stats.norm(mean)})
"""
MODEL = """
import checks, pymc as pm
from scipy import stats
with pm.Model() as model:
    pm.Binomial("y", 10, pm.Beta("p", 1, 1), observed=3)
"""
EVERY_FORM = """
import functools, multiprocessing, threading, unittest, pytest
from concurrent.futures import ThreadPoolExecutor
from lib import check_imported, check_array

ask(1).assert_agrees()
ask()
def check_returned(): return ask()
def test_asserted(): assert ask(1).verdict == "agree"
def test_twice(): ask(1).assert_agrees(); ask()
def test_crash(): np.linalg.inv(np.zeros((2, 2)))
def test_plain(): assert True
def test_plain_failure(): assert 1 + 1 == 3
def check_helper(mean): return ask(mean)
def check_through_helper(): check_helper(1)
def check_unused(mean): ask(mean)
@pytest.fixture
def shift(): return 1
def test_fixture(shift, from_conftest): ask(shift * from_conftest)
@pytest.mark.parametrize("mean", [0, 1])
def check_each(mean): ask(mean)
class TestGrouped:
    def test_wrong(self): ask(1)
class TestBuilt:
    def __init__(self): pass
    def test_wrong(self): ask(1)
class Old(unittest.TestCase):
    def test_wrong(self): ask(1)
    def test_sub(self):
        with self.subTest(): self.fail("no")
    async def test_async(self): ask(1)
    def check_idle(self): ask(1)
class Checks:
    def check_wrong(self): ask(1)
async def test_async(): ask(1)
def test_generator(): yield ask(1)
@functools.cache
def check_cached(): ask(1)
def check_threads(): list(ThreadPoolExecutor(2).map(ask, [1, 0]))
def check_thread_crash():
    thread = threading.Thread(target=lambda: 1 / 0)
    thread.start(); thread.join()
def check_process():
    process = multiprocessing.Process(target=ask, args=[1])  # It imports this file again.
    process.start(); process.join()
@pytest.mark.skip(reason="later")
def test_skipped(): ask(1)
def check_shadowed(): ask(1)
def check_shadowed(): pass
def check_late(): threading.Timer(0.5, ask, [1]).start()
if __name__ == "__main__":
    check_returned()
"""


def run(folder, body, **options):
    (folder / "mine.py").write_text(DRAWS + body)
    record = checks.run(str(folder / "mine.py"), **options)
    return record, {case.id.removeprefix("mine/"): case for case in record.cases}


def verdicts(cases):
    return {name: case.verdict for name, case in cases.items()}


def test_every_check_is_run_or_refused(tmp_path):
    (tmp_path / "lib.py").write_text(DRAWS + "def check_imported(): ask(1)\ndef check_array(a): 1")
    (tmp_path / "conftest.py").write_text(
        "import pytest\n@pytest.fixture\ndef from_conftest(cache): return cache.get('a/b', 1)\n"
        "def pytest_configure(config): config.getoption('verbose')\n"
        "def pytest_collection_modifyitems(items): del items[::2]"
    )
    (tmp_path / "pytest.ini").write_text(
        "[pytest]\naddopts = -x -k plain\nstrict_config = true\ncache_dir = .c"
    )
    record, cases = run(tmp_path, EVERY_FORM, seed=7, samplers=["slice"])
    late = cases.pop("check_late", None) or cases.pop("check-3")
    expected = {
        "agree": "check-2 check_returned test_twice-2 check_each[0] check_threads",
        "disagree": "check-1 test_asserted test_twice check_through_helper test_fixture "
        "check_each[1] TestGrouped.test_wrong Old.test_wrong test_async check_cached "
        "check_threads-2 check_process check_imported",
        "error": "test_crash test_plain_failure check_unused TestBuilt Old.test_sub Old.test_async "
        "test_generator check_thread_crash check_shadowed Old.check_idle Checks",
        "not_applicable": "test_skipped",
    }
    assert verdicts(cases) == {n: v for v, names in expected.items() for n in names.split()}
    assert late.verdict == "disagree" and record.exit_code == 1
    assert "(mine.py, line 17; raised in" in cases["test_crash"].reason
    assert "np.linalg.inv(np.zeros" in cases["test_crash"].traceback
    assert cases["test_twice"].line == 16
    judged = [case for case in record.cases if case.sampling]
    assert {(case.seed, case.sampler) for case in judged} == {(7, "given draws")}
    assert sum(case.sampling.fits[-1].level for case in judged) < 1e-4


@pytest.mark.parametrize(
    ("body", "expected", "code"),
    [
        ("ask(1)\n1 / 0", {"check-1": "disagree", "script": "error"}, "crashed"),
        ("", {"script": "error"}, "no-check"),
        (
            "import pytest\ndef test_a(): ask(); pytest.exit('', 0)\ndef test_b(): ask(1)",
            {"test_a": "agree", "test_a-2": "error", "test_b": "error"},
            "not-run",
        ),
        (
            "ask()\nraise SystemExit\ndef check_after(): ask(1)",
            {"check-1": "agree", "check_after": "error"},
            "not-run",
        ),
        (
            "def check_a(): ask(1)\ndef check_b(): import os; os._exit(0)",
            {"check_a": "disagree", "check_b": "error"},
            "process-died",
        ),
    ],
)
def test_a_file_that_stops_early_keeps_its_results_and_fails(tmp_path, body, expected, code):
    record, cases = run(tmp_path, body)
    assert verdicts(cases) == expected
    assert code in {found.code for case in record.cases for found in case.findings}


@pytest.mark.parametrize(
    "hook",
    [
        "def pytest_collection_modifyitems(): import os; os._exit(0)",
        "def pytest_runtest_protocol(): return True\n"
        "def pytest_pycollect_makeitem(name): return [] if name == 'test_b' else None",
    ],
)
def test_no_conftest_can_make_a_test_vanish(tmp_path, hook):
    (tmp_path / "conftest.py").write_text(hook)
    record, cases = run(tmp_path, "ask()\ndef test_a(): ask(1)\ndef test_b(): ask(1)")
    errors = {name for name, case in cases.items() if case.verdict == "error"}
    assert record.exit_code == 3 and errors in ({"script"}, {"test_a", "test_b"})


def test_a_timeout_keeps_the_checks_that_finished(tmp_path, monkeypatch):
    """The clock is a fake one, which runs out when the second check has begun."""
    ticks = iter(range(1, 10**9, 1000))
    clock = SimpleNamespace(monotonic=lambda: next(ticks) if (tmp_path / "hung").exists() else 1)
    monkeypatch.setattr("checks.runs.jobs.time", clock)
    body = f"""
def check_fast(): ask(1)
def check_slow(): open({str(tmp_path / "hung")!r}, "w"); import time; time.sleep(1000)
"""
    _, cases = run(tmp_path, body, timeout=5)
    assert verdicts(cases) == {"check_fast": "disagree", "check_slow": "error"}
    assert "timed out after 5 s" in cases["check_slow"].reason


@pytest.mark.parametrize(
    ("text", "words"), [("x = 1", "holds no check"), ("def (", "line 1"), (None, "cannot read")]
)
def test_bad_files(tmp_path, text, words):
    if text:
        (tmp_path / "mine.py").write_text(text)
    with pytest.raises(ValueError, match=words):
        checks.run(str(tmp_path / "mine.py"))


def test_the_options_reach_each_call_and_the_command_that_reproduces_it(tmp_path):
    """In a folder with its own checks.py, and on a terminal that has no arrows."""
    (tmp_path / "priors.py").write_text("ALPHA = 4")
    (tmp_path / "smp.py").write_text(
        "import numpy as np\ndef wide(target, *, draws, tune, chains, seed):\n"
        "    return {'p': np.random.default_rng(seed).beta(2, 4, (chains, draws))}"
    )
    body = """
import priors, numpy as np
def exact(target, *, draws, tune, chains, seed):
    return {'p': np.random.default_rng(seed).beta(4, 8, (chains, draws))}
def check_sampled(): checks.verify(model, stats.beta(priors.ALPHA, 8))
def check_own(): checks.verify(model, stats.beta(4, 8), sampler=exact)
def check_unsampled(): checks.verify(model, stats.beta(4, 8), sample=False)
"""
    (tmp_path / "checks.py").write_text(MODEL + body)

    def verify(line):
        env = os.environ | {"PYTHONIOENCODING": "cp1252"}
        words = [CLOSED_FORM, *shlex.split(line)[1:]]
        done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, encoding="cp1252")
        assert done.returncode == 1 and "Report:" in done.stdout, done.stdout + done.stderr
        return Record.load(tmp_path / "reports/latest/record.json")

    first = verify("closed-form verify checks.py --sampler smp:wide --seed 7 --resolution 0.2")
    found = [(case.sampler, case.verdict, case.seed) for case in first.cases]
    assert found == [
        ("smp:wide", "sampler_mismatch", 7),
        ("__main__:exact", "agree", 7),
        ("none", "agree", 7),
    ]
    again = command(first, first.cases[0])
    options = "--sampler smp:wide --seed 7 --resolution 0.2"
    assert again == f"closed-form verify checks.py {options} --out reports/latest/again"

    first.save(tmp_path / "old.json")
    (tmp_path / "priors.py").write_text("ALPHA = 5.0")
    second = verify(f"closed-form verify checks.py {options} --baseline old.json")
    (regression,) = second.difference.regressions
    assert "sampler_mismatch → formula_mismatch" in regression.text
    assert second.cases[0].panels and "alpha=4" in second.cases[0].truth
