"""An exercise is graded on what it asked for, and may build on the student's earlier answers."""

import pytest

from checks import teach
from checks.teach.attempt import Attempt

pytestmark = pytest.mark.slow
POSITIVE = teach.EXERCISES["positive_step"]
ON_THE_LOG_SCALE = """
import math

def positive_step(x, logp, rng):
    old = math.log(x)
    new = old + rng.uniform(-1.5, 1.5)
    gain = logp(math.exp(new)) + new - logp(math.exp(old)) - old
    return math.exp(new) if -rng.exponential() < gain else x
"""


def test_the_positive_step_must_keep_a_multiplicative_proposal():
    additive = POSITIVE.grade(teach.EXERCISES["metropolis_step"].solution)
    assert not additive.passed and "random factor" in additive.message
    assert POSITIVE.grade(ON_THE_LOG_SCALE).passed


def test_exact_draws_that_ignore_logp_are_no_metropolis_step():
    grade = teach.EXERCISES["short_step"].grade("def f(x, logp, rng): return rng.gamma(4, 0.5)")
    assert not grade.passed and "never asks for logp" in grade.message


def test_an_answer_may_call_an_earlier_one_and_its_mark_follows_that_too(tmp_path):
    first = Attempt(teach.EXERCISES["metropolis_step"], tmp_path)
    second = Attempt(teach.EXERCISES["persistent_step"], tmp_path, [first])
    first.edit(first.exercise.solution)
    second.edit("def persistent_step(x, logp, rng): return metropolis_step(x, logp, rng)")
    second.check()
    assert "Correct" in second.status()
    first.edit("def metropolis_step(:")
    assert "Correct" not in second.status()
    second.check()
    assert "NameError" in second.status() and "earlier" in second.status()


def test_a_wrong_conditional_is_explained_in_symbols_only_as_a_hint():
    exercise = teach.EXERCISES["tau_given_mu"]
    wrong = exercise.solution.replace("squares / 2", "squares")
    hint = exercise.grade(wrong).hint
    assert "In symbols" in hint and "rate" in hint and "shape" not in hint
    assert hint not in exercise.check(wrong).markdown
    assert hint in exercise.check(wrong, hints=1).markdown


STALE_TAU = """
def gibbs_sweep(state, data, rng):
    y = data["y"]
    tau = rng.gamma(2 + len(y) / 2, 1 / (3 + ((y - state["mu"]) ** 2).sum() / 2))
    precision = 1 / 10**2 + len(y) * state["tau"]
    return {"mu": rng.normal(state["tau"] * y.sum() / precision, precision**-0.5), "tau": tau}
"""


def test_a_stale_value_is_named():
    exercise = teach.EXERCISES["gibbs_sweep"]
    stale_mu = exercise.solution.replace("(y - mu)", '(y - state["mu"])')
    for code, stale, other in ((STALE_TAU, "tau", "mu"), (stale_mu, "mu", "tau")):
        grade = exercise.grade(code)
        assert not grade.passed
        assert f"stale {stale}" in grade.message and f"stale {other}" not in grade.message
