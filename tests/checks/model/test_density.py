import math

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.compile.ops import wrap_py
from pytensor.conditional.op import ifelse
from pytensor.raise_op import Assert
from scipy import stats

import checks
from checks.interpreter.errors import GraphError
from checks.model.density import Density


def black_box(function):
    return wrap_py(itypes=[pt.dscalar], otypes=[pt.dscalar])(lambda x: np.array(function(x)))


def coin(likelihood):
    with pm.Model() as model:
        pm.Potential("likelihood", likelihood(pm.Beta("p", 1, 1)))
    return model


def raising_above(limit, kind):
    def function(p):
        if p > limit:
            raise kind("the solver gave up")
        return 6 * math.log(p) + 3 * math.log(1 - p)

    return black_box(function)


@pytest.mark.parametrize(
    "kind", [ValueError, IndexError, ZeroDivisionError, np.linalg.LinAlgError, RuntimeError]
)
def test_a_users_op_that_raises_is_no_zero_probability(kind):
    with pytest.raises(GraphError, match=r"at p = 0\.7, .*the solver gave up") as caught:
        Density(coin(raising_above(0.6, kind)))({"p": np.array([0.2, 0.7, 0.5])})
    assert isinstance(caught.value.__cause__, kind)


def test_a_users_assertion_is_no_zero_probability():
    with pytest.raises(GraphError):
        Density(coin(lambda p: Assert()(pt.log(p), p < 0.6)))({"p": np.array([0.2, 0.7])})


def test_a_users_op_may_raise_where_no_sampler_goes():
    model = coin(raising_above(1, ValueError))
    logp = Density(model)({"p": np.array([-0.5, 0, 0.5, 1, 2])})
    assert logp == pytest.approx([-np.inf, -np.inf, 9 * np.log(0.5), -np.inf, -np.inf])
    with pm.Model() as model:
        pm.Potential("likelihood", black_box(lambda x: -math.exp(x))(pm.Normal("x")))
    logp = Density(model)({"x": np.array([-100.0, 1000])})
    assert logp == pytest.approx([stats.norm.logpdf(-100), -np.inf])


@pytest.mark.slow
def test_a_right_claim_about_a_black_box_agrees():
    model = coin(raising_above(1, ValueError))
    assert checks.verify(model, {"p": stats.beta(7, 4)}, sample=False).verdict == "agree"


def test_an_index_out_of_range_has_zero_probability():
    with pm.Model() as model:
        pm.Potential("gain", pt.constant([0.0, 1.0])[pm.Poisson("k", 1)])
    logp = Density(model)({"k": np.array([1, 2, 0])})
    assert logp == pytest.approx([0, -np.inf, -1])


def test_a_matrix_that_is_not_positive_definite_has_zero_probability():
    with pm.Model() as model:
        cov = np.eye(2) + pm.Flat("rho") * (1 - np.eye(2))
        pm.MvNormal("y", np.zeros(2), cov, observed=np.zeros(2))
    logp = Density(model)({"rho": np.array([0.0, 1.5])})
    assert logp == pytest.approx([-np.log(2 * np.pi), -np.inf])


def test_a_branch_that_is_not_taken_may_fail():
    with pm.Model() as model:
        k = pm.Poisson("k", 1)
        pm.Potential("gain", ifelse(k < 2, pt.constant([0.0, 1.0], dtype=float)[k], np.float64(5)))
    logp = Density(model)({"k": np.array([1, 2])})
    assert logp == pytest.approx([0, 4 - np.log(2)])


def test_pytensors_own_value_exposes_a_wrong_rewrite(monkeypatch):
    monkeypatch.setattr("checks.interpreter.rewrites.log_complement", lambda log_p: log_p)
    density, p = Density(coin(lambda p: pt.log1mexp(-p))), np.array([0.3, 1.5])
    expected = [np.log1p(-np.exp(-0.3)), -np.inf]
    assert density({"p": p}) != pytest.approx(expected)
    assert density.by_pytensor({"p": p}) == pytest.approx(expected)
    assert density.involving(["p"]).by_pytensor({"p": p}) == pytest.approx(expected)
