import numpy as np
import pymc as pm
import pytest
from scipy import stats

import checks

N, G = stats.norm(), stats.gamma(2)


@pytest.fixture(scope="module")
def model():
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", shape=2), pm.Gamma("tau", 2, 1)
        pm.Normal("y", mu, pm.Deterministic("sigma", tau**-0.5), observed=[1, 2])
    return model


@pytest.mark.parametrize(
    ("claims", "words"),
    [
        ({}, "nothing is claimed"),
        ({"posterior": {}}, "posterior is empty"),
        ({"posterior": N}, "must be a dict.*mu, tau"),
        ({"posterior": {"mu": N}}, "no distribution for tau"),
        ({"posterior": {"mu": N, "taus": G}}, "taus.*Did you mean tau"),
        ({"posterior": {"mu": N, "sigma": G}}, "sigma, which is a Deterministic"),
        ({"posterior": {"mu": stats.norm([0, 0, 0]), "tau": G}}, r"mu has shape \(2,\)"),
        ({"posterior": {"mu": N, "tau": stats.gamma(np.nan)}}, "claim for tau.*nan"),
        ({"posterior": {"mu": N, "tau": stats.gamma}}, "tau.*with its parameters"),
        ({"posterior": {"mu": lambda tau: 1 / 0, "tau": G}}, "mu raised ZeroDivisionError"),
        ({"posterior": {"mu": lambda sd: N.nothing, "tau": G}}, "mu takes sd"),
        ({"posterior": {"mu": lambda tau: N, "tau": lambda mu: G}}, "verify_conditional"),
        ({"posterior": lambda mu, tau: np.nan}, "mu, tau has a log density of NaN"),
        ({"posterior": lambda at: at["nu"]}, "nu is not given"),
        ({"posterior": lambda mu, nu: 0.0}, "takes nu"),
        ({"posterior": lambda y: y[5]}, "posterior raised IndexError at y ="),
        ({"posterior": lambda y: None}, "returned None"),
        ({"marginals": {"nu": N}}, "marginals names nu"),
        ({"predictive": {"mu": N}}, "predictive names mu"),
        ({"predictive": stats.norm([0, 0, 0])}, r"y has shape \(2,\)"),
        ({"log_evidence": np.nan}, "log_evidence.*NaN"),
        ({"log_evidence": [1, 2]}, "log_evidence must be one number"),
        ({"log_evidence": 0, "sampler": "nutpy"}, "Did you mean nutpie"),
        ({"log_evidence": 0, "datasets": -1}, "datasets"),
    ],
)
def test_the_message_names_the_variable_and_the_cause(model, claims, words):
    with pytest.raises(ValueError, match=words):
        checks.verify(model, sample=False, **claims)


@pytest.mark.slow
def test_models_that_cannot_be_checked():
    with pytest.raises(ValueError, match=r"must be a pymc\.Model, not dict"):
        checks.verify({"p": N}, N)
    with pytest.raises(ValueError, match="no free variable"):
        checks.derive(pm.Model())
    with pm.Model() as model:
        pm.Binomial("y", 5, pm.Beta("p", 1, 1), observed=7)
    for claim in ({"posterior": stats.beta(8, 1)}, {"log_evidence": 0}):
        with pytest.raises(ValueError, match="data may be impossible"):
            checks.verify(model, **claim)
    with pm.Model() as model:
        pm.Normal(
            "y", pm.Normal("mu"), observed=pm.Minibatch(np.arange(9.0), batch_size=3), total_size=9
        )
    with pytest.raises(ValueError, match="y is itself random"):
        checks.verify(model, N)
