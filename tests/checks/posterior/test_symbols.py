"""A wrong claim is answered in the model's own symbols."""

import subprocess
import sys

import pymc as pm
import pytest
from scipy import stats

import checks

pytestmark = pytest.mark.slow


def poisson(free_rate):
    with pm.Model() as model:
        rate = pm.Exponential("b0", 1) if free_rate else pm.Data("b0", 0.7)
        pm.Poisson("y", pm.Gamma("lam", pm.Data("a0", 2.5), rate), observed=[3, 0, 4])
    return model


def without_b0(y, a0):
    return stats.gamma(a0 + y.sum(), scale=1 / len(y))


@pytest.mark.parametrize(
    "check",
    [
        lambda: checks.verify(poisson(False), without_b0, sample=False),
        lambda: checks.verify(poisson(False), stats.gamma(9.5, scale=1 / 3), sample=False),
        lambda: checks.verify_conditional(poisson(True), "lam", without_b0),
    ],
)
def test_a_missing_term_is_named_and_typeset(check):
    result = check()
    (pair,) = result.symbolic
    assert "lacks the term b₀" in result.reason
    assert "b_" in pair.right_latex and "b_" not in pair.claimed_latex


def test_a_check_that_passes_does_not_load_sympy():
    program = """
import sys, checks, pymc as pm, scipy.stats
with pm.Model() as model:
    pm.Poisson("y", pm.Gamma("lam", pm.Data("a", 2.0), 1), observed=3)
right = lambda a: scipy.stats.gamma(a + 3, scale=1 / 2)
assert checks.verify(model, right, sample=False, datasets=2)
assert checks.verify_conditional(model, "lam", right, datasets=2)
assert "sympy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
