"""`pytest --closed-form-out=DIR`, run as a user runs it."""

import os
import shlex
import subprocess
import sys

import pytest

from checks.core.record import Record

pytestmark = pytest.mark.slow

HELPER = """
import os, checks, numpy as np, pytest
from scipy import stats
X = {"x": np.random.default_rng(0).normal(size=(4, 1000))}
def ask(mean=0): return checks.compare(X, {"x": stats.norm(mean)})
"""
PASSING = """
ask()
def test_right(): ask().assert_agrees()
def test_control():
    result = ask(1)
    assert result.verdict == "disagree"
def test_raising_control():
    with pytest.raises(AssertionError): ask(1).assert_agrees()
def test_refusal():
    with pytest.raises(ValueError): checks.compare(X, {"y": stats.norm()})
def test_plain(): pass
@pytest.mark.skip(reason="no GPU")
def test_skipped(): ask(1)
def test_filtered(): ask(1)
"""


def project(folder, **files):
    for name, text in files.items():
        (path := folder / f"{name.replace('__', '/')}.py").parent.mkdir(exist_ok=True)
        path.write_text(text if name == "conftest" else HELPER + text)
    settings = "filterwarnings = error\nstrict_config = true\naddopts = --import-mode=importlib"
    (folder / "pytest.ini").write_text(f"[pytest]\n{settings}\n")


def run(folder, line, **variables):
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **variables}
    plugins = ["-p", "checks.pytest_plugin", "-p", "xdist.plugin"]
    command = [sys.executable, "-m", "pytest", *plugins, *shlex.split(line)]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def verdicts(folder):
    return [(case.id, case.verdict) for case in Record.load(folder / "record.json").cases]


def test_every_check_is_collected_alike_with_and_without_xdist(tmp_path):
    hook = "def pytest_collection_modifyitems(items): items[:] = [i for i in items if %s]"
    conftest = hook % "i.name != 'test_filtered'"
    project(tmp_path, a__test_x=PASSING, b__test_x="def test_right(): ask()", conftest=conftest)
    for options in ("--closed-form-out=alone", "--closed-form-out=spread -n 2"):
        done = run(tmp_path, options)
        assert done.returncode == 0, done.stdout + done.stderr
    assert dict(verdicts(tmp_path / "alone")) == {
        "a/test_x/check-1": "agree",
        "a/test_x/test_right": "agree",
        "a/test_x/test_control": "disagree",
        "a/test_x/test_raising_control": "disagree",
        "a/test_x/test_skipped": "not_applicable",
        "a/test_x/test_filtered": "not_applicable",
        "b/test_x/test_right": "agree",
    }
    assert verdicts(tmp_path / "spread") == verdicts(tmp_path / "alone")
    assert {"report.html", "junit.xml", "summary.md", "draws"} <= {*os.listdir(tmp_path / "spread")}


def test_a_baseline_forgives_its_failures_and_no_others(tmp_path):
    tests = """
def test_known(): ask(1).assert_agrees()
def test_known_too(): assert ask(1).verdict == "agree"
def test_unasserted(): ask(float(os.environ.get("MEAN", 0)))
def test_mixed():
    ask(1)
    assert "MEAN" not in os.environ
"""
    project(tmp_path, test_x=tests)
    assert "2 failed" in run(tmp_path, "--closed-form-out=old").stdout
    options = "--closed-form-out=new --closed-form-baseline=old/record.json"
    same = run(tmp_path, f"{options} -k 'not too'")
    assert same.returncode == 0 and "1 xfailed" in same.stdout, same.stdout
    worse = run(tmp_path, options, MEAN="1")
    assert worse.returncode == 1 and "1 failed, 1 passed, 2 xfailed" in worse.stdout
    record = Record.load(tmp_path / "new/record.json")
    assert [change.id for change in record.difference.regressions] == ["test_x/test_unasserted"]
    again = run(tmp_path, record.cases[2].command.removeprefix("pytest"), MEAN="1")
    assert again.returncode == 1 and "1 passed" in again.stdout
    assert verdicts(tmp_path / "new/again") == [("test_x/test_unasserted", "disagree")]


@pytest.mark.parametrize(
    ("stop", "code"), [("pytest.exit('', 0)", 1), ("os.kill(os.getpid(), 9)", -9)]
)
def test_a_session_that_stops_early_keeps_its_checks_and_does_not_pass(tmp_path, stop, code):
    project(tmp_path, test_x=f"def test_a(): ask()\ndef test_b(): {stop}\ndef test_c(): ask(1)")
    assert run(tmp_path, "--closed-form-out=out").returncode == code
    first, *rest = (verdict for _, verdict in verdicts(tmp_path / "out"))
    assert (first, set(rest)) == ("agree", {"error"})


def test_nothing_is_imported_or_written_unless_it_is_asked_for(tmp_path):
    heavy = {"numpy", "pydantic", "scipy", "pymc", "checks.core"}
    (tmp_path / "test_x.py").write_text(
        f"import sys\ndef test(): assert not {heavy} & {{*sys.modules}}"
    )
    assert run(tmp_path, "-p no:cacheprovider").returncode == 0
    assert set(os.listdir(tmp_path)) <= {"test_x.py", "__pycache__"}


def test_a_users_own_report_is_not_replaced(tmp_path):
    (tmp_path / "junit.xml").write_text("<mine/>")
    done = run(tmp_path, "--closed-form-out=.")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR and "junit.xml" in done.stderr
    assert (tmp_path / "junit.xml").read_text() == "<mine/>"
