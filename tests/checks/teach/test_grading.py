import subprocess
import sys
import threading

import numpy as np
import psutil
import pymc as pm
import pytest
from scipy import stats

import checks
from checks import teach
from checks.teach.attempt import Attempt

pytestmark = pytest.mark.slow

STEP = """
import numpy as np

def step(x, logp, rng):
    new = x + rng.normal(0, {size})
    return new if {rule} else x
"""
RIGHT = "np.log(rng.uniform()) < logp(new) - logp(x)"


@pytest.mark.parametrize(
    "rule",
    [
        RIGHT,
        "rng.uniform() < min(1, np.exp(logp(new)) / np.exp(logp(x)))",
        "rng.uniform() < 1 / (1 + np.exp(logp(x) - logp(new)))",  # Barker's rule is right too.
    ],
)
def test_a_right_step_passes(rule):
    assert checks.grade_metropolis(STEP.format(size=1, rule=rule), seed=len(rule)).passed


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (STEP.format(size=2, rule="True"), "logp is -inf"),
        (STEP.format(size=2, rule="False"), "never moves"),
        (STEP.format(size=2, rule="logp(new) > logp(x)"), "downhill"),
        (STEP.format(size=2, rule="np.log(rng.uniform()) < 2 * (logp(new) - logp(x))"), "too low"),
        (STEP.format(size=0.01, rule=RIGHT), "Aim for about half"),
        (STEP.format(size=2, rule="lgp(x)"), "name 'lgp' is not defined. Define or import it"),
        ("def step(x, logp, rng):\n    return x +", "SyntaxError: invalid syntax (line 2)"),
        ("def step(x, logp, rng):\n\n    return logp('1')", "(line 3)"),
        ("def step(x, logp): return x", "must take (x, logp, rng)"),
        ("def step(x, logp, rng): return input()", "EOFError"),
        ("import os\ndef step(x, logp, rng): os._exit(3)", "exit or crash"),
        ("def a(x, logp, rng): pass\ndef b(x, logp, rng): pass", "could be a or b"),
        ("def step(x, logp, rng): return float('nan')", "reaches nan"),
        ("def step(x, logp, rng): raise SystemExit(1)", "SystemExit"),
        ("from textwrap import fill", "defines no function"),
    ],
)
def test_a_wrong_step_is_told_why(source, message):
    grade = checks.grade_metropolis(source)
    assert not grade.passed
    assert message in str(grade)


@pytest.mark.parametrize(
    ("returned", "seen"),
    [
        ("return new, True", "the tuple"),
        ("return np.exp(new) > 0", "returns True"),
        ("return '1.5'", "the str"),
        (f"if {RIGHT}: return new", "returns nothing"),
    ],
)
def test_a_step_that_returns_no_number_is_told_what_to_return(returned, seen):
    source = STEP.format(size=2, rule="RULE").replace("return new if RULE else x", returned)
    grade = checks.grade_metropolis(source)
    assert seen in grade.message and "Return one number" in grade.message and not grade.hint


@pytest.mark.parametrize(
    "source",
    [
        STEP.format(size=2, rule=RIGHT) + "def run(f, start, n): return step(start, f, n)",
        STEP.format(size=2, rule="accept(x, new, logp, rng)")
        + f"def accept(x, new, logp, rng): return {RIGHT}",
        STEP.format(size=2, rule=RIGHT).replace("def step", "def metropolis_step")
        + "def first_try(x, logp, rng): return x",
        STEP.format(size="2, size=1", rule=RIGHT),
    ],
)
def test_the_step_is_found_among_other_functions_and_may_return_an_array_of_one(source):
    assert checks.grade_metropolis(source).passed


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("def step(x, logp, rng):\n    print('here')\n    while True: x = abs(x)", 3),
        ("print('here')\nwhile True: x = abs(1)", 2),
        ("import time\ndef step(x, logp, rng):\n    print('here')\n    time.sleep(1e6)", 4),
        ("import itertools\ndef step(x, logp, rng): sum(itertools.count())", None),
    ],
)
def test_code_that_never_ends_is_stopped(source, line):
    before = set(psutil.Process().children())
    grade = checks.grade_metropolis(source, time_limit=0.6)
    assert "out of time" in grade.message
    assert line is None or (f"(line {line})" in grade.message and grade.printed == "here")
    assert set(psutil.Process().children()) <= before


def test_the_code_does_not_outlive_a_grader_that_is_killed(tmp_path):
    source = "import os, sys\nopen('pid', 'w').write(f'{os.getpid()}\\n')\nwhile True: pass"
    program = f"import checks; checks.grade_metropolis({source!r}, time_limit=100)"
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) as grader:
        file = tmp_path / "pid"
        while grader.poll() is None and not (file.exists() and file.read_text()):
            threading.Event().wait(0.05)
        child = psutil.Process(int(file.read_text()))
        grader.kill()
    assert not psutil.wait_procs([child], timeout=20)[1] or child.status() == psutil.STATUS_ZOMBIE


def test_what_the_code_prints_is_shown_within_bounds_and_as_text():
    grade = checks.grade_metropolis("def step(x, logp, rng):\n    print('```<b>', x)\n    return x")
    assert grade.printed.startswith("```<b> 0.5\n") and grade.printed.endswith("not shown]")
    assert len(grade.printed) < 2100
    assert grade._repr_markdown_().count("```") == 4


def test_a_function_runs_in_another_process_and_its_error_has_a_line():
    calls = []

    def step(x, logp, rng):
        calls.append(x)
        return 1 / 0

    message = checks.grade_metropolis(step).message
    assert message.endswith(f"(line {step.__code__.co_firstlineno + 2})") and not calls


def test_what_cannot_be_graded_is_refused():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="cannot be sent"):
        checks.grade_metropolis(lambda x, logp, rng: lock)
    with pytest.raises(ValueError, match="function or its source"):
        checks.grade_metropolis(3)
    with pytest.raises(ValueError, match="time_limit"):
        checks.grade_metropolis("", time_limit=0)


@pytest.fixture(scope="module")
def grade_lam():
    y = np.array([2, 0, 5])
    with pm.Model() as model:
        rate = pm.Exponential("rate", 1)
        pm.Poisson("y", pm.Gamma("lam", 3, rate), observed=y)
    return lambda answer: checks.grade_conditional(answer, model, "lam", y=y)


def test_a_conditional_is_held_to_the_model_and_the_true_law_is_kept_back(grade_lam):
    def with_shape(shape):
        return grade_lam(lambda rate, y: stats.gamma(shape + y.sum(), scale=1 / (rate + len(y))))

    assert with_shape(3).passed
    wrong = with_shape(1)
    assert not wrong.passed and "centred too low and too narrow" in wrong.message
    assert "shape=10" in wrong.answer
    assert "shape" not in f"{wrong} {wrong!r} {wrong._repr_markdown_()}"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def lam(rate, y): return 10, rate + 3", "Return the law itself"),
        ("def lam(rate, n): pass", "can take only rate, y"),
        ("def lam(rate):\n    return rate[3]", "(line 2)"),
    ],
)
def test_a_conditional_that_gives_no_law_is_told_why(grade_lam, source, message):
    assert message in grade_lam(source).message


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("y - mu", "y - state['mu']", "no longer exact"),
        ("1 / rate", "rate", "tau given the rest: the step raises its mean"),
        ('"mu": mu', '"mu": state["mu"]', "mu never changes"),
        ('"mu": mu, ', "", "has no mu"),
        ("return {", "return mu, {", "the tuple"),
        ("rate = 3", "rate = 1 / 0", "ZeroDivisionError: division by zero (line 5)"),
    ],
)
def test_a_wrong_sweep_is_told_why_but_not_the_conditionals(right, wrong, message):
    exercise = teach.EXERCISES["gibbs_sweep"]
    grade = exercise.grade(exercise.solution.replace(right, wrong))
    assert not grade.passed and message in grade.message
    assert "Gamma" not in str(grade) and "Normal" not in str(grade)


def test_a_notebook_gives_hints_and_the_answer_only_on_request():
    exercise = teach.EXERCISES["short_step"]
    plain, hinted, answered = (
        repr(exercise.check(exercise.starter, **asked))
        for asked in ({}, {"hints": 1}, {"answer": True})
    )
    assert "only climbs" in plain and "downhill" not in plain
    assert exercise.hints[0] in hinted and exercise.hints[1] not in hinted
    assert "np.log" not in plain + hinted and exercise.solution in answered


def test_marks_and_hints_come_back_with_the_code_until_the_box_is_emptied(tmp_path):
    exercise = teach.EXERCISES["short_step"]
    first = Attempt(exercise, tmp_path)
    first.edit(exercise.solution)
    first.check()
    first.ask_for_hint()
    assert "✓ Correct" in first.feedback() and "Hint 1 of" in first.feedback()
    assert Attempt(exercise, tmp_path).feedback() == first.feedback()
    first.edit("")
    assert Attempt(exercise, tmp_path).feedback().strip() == "*Not checked yet.*"
    (tmp_path / "short_step.json").write_text('{"hints": ')
    assert Attempt(exercise, tmp_path).feedback().strip() == "*Not checked yet.*"


def test_work_is_kept_until_the_box_is_emptied_and_a_failure_to_save_is_shown(tmp_path):
    exercise = teach.EXERCISES["short_step"]
    Attempt(exercise, tmp_path).edit("τ = 1\n")
    assert Attempt(exercise, tmp_path).code == "τ = 1\n"
    Attempt(exercise, tmp_path).edit(" \n")
    assert Attempt(exercise, tmp_path).code == exercise.starter
    blocked = Attempt(exercise, tmp_path / "short_step.py")
    blocked.edit("x = 1")
    assert blocked.code == "x = 1" and "not being saved" in blocked.feedback()
