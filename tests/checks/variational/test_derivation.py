"""`derive_variational`: its updates against the books', and its distance from the posterior."""

import numpy as np
import pymc as pm
import pytest
from latex2mathml.converter import convert
from mean_field import CASES

from checks import derive_variational, verify_variational
from checks.model.variables import data_of


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["normal", "regression", "mixture", "topics", "sticks", "random_effects"]
)
def test_the_fitted_factors_are_a_fixed_point_of_the_books_updates(name):
    case = CASES[name](np.random.default_rng(2), n=10)
    found = derive_variational(case.model, factors=list(case.q))
    assert all(one.family and one.parameters for one in found.values())
    assert r"\mathbb{E}" in found.latex() and convert(found.latex())
    values = data_of(case.model)
    for key, factor in found.q.items():
        values |= dict.fromkeys([key] if isinstance(key, str) else key, factor)
    for key, update in case.updates.items():
        code = update.__code__
        theirs = update(**{name: values[name] for name in code.co_varnames[: code.co_argcount]})
        draws = found.q[key].rvs(3, rng=0)
        assert theirs.logpdf(draws) == pytest.approx(found.q[key].logpdf(draws), abs=1e-4)


@pytest.mark.slow
def test_the_distance_from_a_correlated_normal():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("a") + pm.Normal("b"), 0.5, observed=1)
    found, correlation = derive_variational(model), 0.8
    assert found.kl == pytest.approx(-np.log(1 - correlation**2) / 2)
    assert found.sd_ratios["a"] == pytest.approx(np.sqrt(1 - correlation**2))
    assert len(found.plot().axes) == 2
    assert verify_variational(model, found.q, updates=found.updates)
    assert derive_variational(model, factors=[["a", "b"]]).kl == pytest.approx(0, abs=1e-8)


def test_a_factor_in_no_family_has_a_kernel_and_no_fit():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), pm.HalfCauchy("sd", 1), observed=[1, 2])
    found = derive_variational(model)
    assert (found["mu"].family, found["sd"].family) == ("Normal", None)
    assert found["sd"].log_kernel is not None and list(found.updates) == ["mu"]
    with pytest.raises(ValueError, match="no standard family"):
        _ = found.q


@pytest.mark.parametrize("factors", ["mu", [["mu", "nu"]], [["mu", "tau"], "mu"], [[]]], ids=str)
def test_bad_factors_are_refused(factors):
    with pytest.raises(ValueError, match="factors"):
        derive_variational(CASES["normal"](np.random.default_rng(0)).model, factors=factors)
