from typing import TYPE_CHECKING

import numpy as np
import pymc as pm
import pytest
from scipy import linalg, stats

import checks
import closed_form
from checks.claims.laws import as_law
from checks.claims.undefined import is_undefined

if TYPE_CHECKING:
    from numpy.typing import NDArray


@pytest.fixture(scope="module")
def model():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), 1, observed=[0.3, -1.2, 0.8, 1.9])
    return model


@pytest.mark.slow
@pytest.mark.parametrize("message", ["variance is nan", "variance is none", "variance is inf"])
def test_the_wording_of_an_exception_does_not_excuse_it(model, message):
    def posterior(y):
        if len(y) > 4:
            raise ValueError(message)
        return stats.norm(y.sum() / (len(y) + 1), (len(y) + 1) ** -0.5)

    assert checks.verify(model, {"mu": posterior}, sample=False).verdict == "formula_mismatch"


@pytest.mark.parametrize("message", ["variance is nan", "variance is none"])
def test_the_wording_of_an_exception_does_not_make_a_claim_undefined(message):
    assert not is_undefined(ValueError(message))
    assert is_undefined(ZeroDivisionError(message))


@pytest.mark.parametrize(
    "claim",
    [
        lambda x: closed_form.Normal(0, x),
        lambda x: stats.norm(0, x),
        lambda x: stats.weibull_min(2, scale=x),
        lambda x: stats.Logistic() + x,
        lambda x: stats.poisson(x),
        lambda x: stats.multivariate_normal([0, 0], np.diag([1, x])),
        lambda x: stats.norm(linalg.solve([[x]], [1])),
        lambda x: pm.Gamma.dist(x, 1),
        lambda x: pm.Laplace.dist(0, x),
    ],
)
@pytest.mark.parametrize("parameter", [np.nan, np.inf])
def test_a_parameter_that_is_not_finite_leaves_a_claim_undefined(claim, parameter):
    with pytest.raises(ValueError) as caught, np.errstate(all="ignore"):
        as_law(claim(parameter), "x")
    assert is_undefined(caught.value)


@pytest.mark.parametrize("claim", [stats.norm(0, -1), stats.poisson(-1), pm.Gamma.dist(-1, 1)])
def test_a_finite_parameter_out_of_range_is_a_fault(claim):
    with pytest.raises(ValueError, match="the claim for inf") as caught:
        as_law(claim, "inf")
    assert not is_undefined(caught.value)


@pytest.mark.slow
def test_annotations_that_only_a_type_checker_imports_are_not_read(model):
    def posterior(y: NDArray) -> NDArray:
        return stats.norm(y.sum() / (len(y) + 1), (len(y) + 1) ** -0.5)

    def log_density(mu: NDArray, y: NDArray) -> NDArray:
        return -(mu**2 + ((y - mu) ** 2).sum()) / 2

    for claim in ({"mu": posterior}, log_density):
        assert checks.verify(model, claim, sample=False, datasets=2).verdict == "agree"
