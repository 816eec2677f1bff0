"""A bound that is off by rounding alone, and a Deterministic that overflows far out."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import checks


@pytest.mark.parametrize(
    ("bound", "verdict"),
    [(4e-16, "agree"), (-4e-16, "agree"), (1e-4, "formula_mismatch"), (-1e-4, "formula_mismatch")],
)
def test_a_density_may_start_a_rounding_error_from_zero(bound, verdict):
    with pm.Model() as model:
        pm.Poisson("y", pm.Exponential("lam", 1), observed=0)

    class Late(stats.rv_continuous):
        def _pdf(self, x):
            return 2 * np.exp(-2 * x)

        def _ppf(self, q):
            return bound - np.log1p(-q) / 2

    assert checks.verify(model, Late(a=bound)(), sample=False).verdict == verdict


@pytest.mark.parametrize(("mean", "verdict"), [(0, "agree"), (0.3, "formula_mismatch")])
def test_the_exponential_of_a_normal_is_not_taken_for_affine(mean, verdict):
    for sd in (0.015, 0.5, 1.8):
        with pm.Model() as model:
            pm.Deterministic("phi", pm.math.exp(pm.Normal("x", 0, sd)))
        claim = {"phi": stats.lognorm(sd, scale=np.exp(mean))}
        assert checks.verify(model, marginals=claim, sample=False).verdict == verdict
