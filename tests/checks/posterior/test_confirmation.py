"""A fault of our own interpreter convicts no formula."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import checks
from checks.model.density import Density

RIGHT = stats.norm(0.5, 0.5**0.5)
EVIDENCE = stats.norm(0, 2**0.5).logpdf(1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "check",
    [
        lambda model: checks.verify(model, RIGHT, sample=False),
        lambda model: checks.verify(model, marginals=RIGHT, sample=False),
        lambda model: checks.verify(model, log_evidence=EVIDENCE, sample=False),
        lambda model: checks.verify_conditional(model, "mu", RIGHT),
    ],
)
def test_a_mismatch_that_pytensor_does_not_confirm(monkeypatch, check):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), 1, observed=1.0)
    check(model).assert_agrees()
    sound = Density.strictly

    def faulty(self, points, jitter=None):
        return sound(self, points, jitter) + np.tanh(points["mu"])

    monkeypatch.setattr(Density, "strictly", faulty)
    assert [finding.code for finding in check(model).findings] == ["unconfirmed-mismatch"]
