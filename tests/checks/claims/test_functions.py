"""What a user's function means is read from its signature."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import special, stats

import checks
import closed_form as cf
from checks.claims.factors import Conditional


@pytest.fixture(scope="module")
def model():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 2, 1), observed=[3, 4])
    return model


@pytest.mark.slow
@pytest.mark.parametrize(
    "claim",
    [
        lambda x: 8 * np.log(x) - 3 * x,
        lambda at: 8 * np.log(at["lam"]) - 3 * at.lam,
        lambda lam, y: (1 + y.sum()) * np.log(lam) - (1 + len(y)) * lam,
    ],
)
def test_forms_of_a_log_density(model, claim):
    checks.verify(model, claim, sample=False, datasets=2).assert_agrees()


def test_a_function_of_the_data_must_name_them(model):
    for claim in (lambda counts: stats.gamma(2 + counts.sum()), lambda counts: len(counts)):
        with pytest.raises(ValueError, match="takes counts, so it is read as a log density"):
            checks.verify(model, claim, sample=False)
    with pytest.raises(ValueError, match="takes counts, which the model lacks"):
        checks.verify(model, log_evidence=lambda counts: 0.0, sample=False)


def test_a_label_can_index():
    means = np.array([0, 2, 5.0])
    with pm.Model() as model:
        x = pm.Normal("x", pt.as_tensor(means)[pm.Categorical("z", [0.2, 0.3, 0.5])])
        pm.Normal("y", x, observed=1.0)
    p = special.softmax(np.log([0.2, 0.3, 0.5]) + stats.norm(means, 2**0.5).logpdf(1))
    claim = {"z": cf.Categorical(p), "x": lambda z: stats.norm((means[z] + 1) / 2, 0.5**0.5)}
    checks.verify(model, claim, sample=False).assert_agrees()


def test_a_scalar_parent_of_a_vector_does_not_take_a_call_for_each_point():
    calls = []

    def law(v):
        calls.append(v)
        return stats.norm(np.arange(9), np.exp(v / 2))

    v = np.linspace(-3, 3, 500)
    laws = Conditional("x", law, {"v": (), "x": (9,)})(v=v)
    np.testing.assert_allclose(laws.std(), np.exp(v / 2)[:, None] * np.ones(9))
    assert len(calls) < 10
