"""Claims that are functions of the data."""

import numpy as np
import pymc as pm
import pytest
from pymc.distributions.transforms import Interval
from scipy import special, stats

import checks

pytestmark = pytest.mark.slow


def verify(model, *posterior, **claims):
    return checks.verify(model, *posterior, sample=False, datasets=10, **claims)


def test_a_formula_that_is_right_only_for_one_observation():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 2, 1), observed=[4])
    verify(model, stats.gamma(6, scale=1 / 2)).assert_agrees()
    result = verify(model, lambda y: stats.gamma(2 + y.mean(), scale=1 / (1 + len(y))))
    assert result.verdict == "formula_mismatch"
    shown = result.reason.partition("smallest failing data set found is y = [")[2].partition("]")[0]
    assert len(shown.split()) in (2, 3)
    right = verify(
        model, lambda data: {"lam": stats.gamma(2 + data.y.sum(), 0, 1 / (1 + data.y.size))}
    )
    assert right and "of size 1 to 8" in right.checks[-1].message


def test_a_formula_that_is_right_only_for_a_symmetric_prior():
    with pm.Model() as model:
        p = pm.Beta("p", pm.Data("a", 2.0), pm.Data("b", 2.0))
        pm.Binomial("k", pm.Data("n", np.array(10)), p, observed=3)
    assert not verify(model, lambda k, n, a, b: stats.beta(b + k, a + n - k))
    assert verify(
        model,
        lambda k, n, a, b: stats.beta(a + k, b + n - k),
        log_evidence=lambda k, n, a, b: stats.betabinom(n, a, b).logpmf(k),
    )


def test_a_size_written_into_the_formula_is_pointed_out():
    with pm.Model() as model:
        pm.Bernoulli("y", pm.Beta("p", 1, 1), observed=[1, 0, 0, 1])
    result = verify(model, lambda y: stats.beta(1 + y.sum(), 5 - y.sum()))
    assert not result and "holds at the model's own size, 4" in result.reason


@pytest.mark.parametrize("as_data", [False, True])
def test_covariates_shrink_with_the_data_only_if_the_claim_reads_them(as_data):
    t = np.array([1.0, 2, 3, 4, 9, 2])
    with pm.Model() as model:
        exposure = pm.Data("t", t) if as_data else t
        pm.Poisson("y", pm.Gamma("lam", 2, 1) * exposure, observed=[1, 0, 4, 2, 9, 1])

    def formula(y, t):
        return stats.gamma(2 + y.sum(), scale=1 / (1 + t.sum()))

    result = verify(model, formula if as_data else lambda y: formula(y, t))
    assert result and result.checks[-1].message.endswith("1 to 13" if as_data else "size 6")


def vague():
    pm.Poisson("y", pm.Gamma("lam", 0.001, 0.001), observed=[3, 4])
    return {"posterior": lambda y: stats.gamma(0.001 + y.sum(), scale=1 / (0.001 + len(y)))}


def improper():
    pm.Normal("y", pm.Flat("mu"), 2, observed=[3, 4])
    return {"posterior": lambda y: stats.norm(y.mean(), 2 / np.sqrt(len(y)))}


def bounded_by_the_data():
    upper = pm.Pareto("upper", 2, 1, default_transform=Interval(7, None), initval=8)
    pm.Uniform("y", 0, upper, observed=[3, 7])
    return {"posterior": lambda y: stats.pareto(2 + len(y), scale=max(1, y.max()))}


def one_of_two_observed():
    lam = pm.Gamma("lam", 2, 1)
    pm.Poisson("y", lam, observed=[3, 4])
    pm.Poisson("other", lam, observed=5)
    return {"marginals": {"lam": lambda y: stats.gamma(7 + y.sum(), scale=1 / (2 + len(y)))}}


def a_log_density_of_the_data():
    pm.Laplace("y", pm.Normal("mu"), 1, observed=[3, 4])
    return {"posterior": lambda mu, y: -(mu**2) / 2 - abs(y - mu).sum()}


def rows_of_counts():
    pm.Multinomial("y", 5, pm.Dirichlet("p", np.ones(3)), observed=[[1, 0, 4], [2, 2, 1]])
    return {"posterior": lambda y: stats.dirichlet(1 + y.sum(axis=0))}


def an_evidence_and_a_predictive():
    pm.Exponential("y", pm.Gamma("lam", 1, 1), observed=[3, 4])
    return {
        "log_evidence": lambda y: special.gammaln(1 + len(y)) - (1 + len(y)) * np.log1p(y.sum()),
        "predictive": lambda y: stats.lomax(1 + len(y), scale=1 + y.sum()),
    }


@pytest.mark.parametrize(
    "build",
    [
        vague,
        improper,
        bounded_by_the_data,
        one_of_two_observed,
        a_log_density_of_the_data,
        rows_of_counts,
        an_evidence_and_a_predictive,
    ],
)
def test_right_formulas_hold_on_other_data(build):
    with pm.Model() as model:
        claims = build()
    result = checks.verify(model, sample=False, datasets=5, **claims)
    result.assert_agrees()
    assert result.checks[-1].name == "other data"


@pytest.mark.filterwarnings("ignore:Degrees of freedom")
def test_a_formula_that_is_undefined_for_one_observation():
    with pm.Model() as model:
        pm.Normal("y", 0, tau=pm.Gamma("tau", 2, 2), observed=[0.3, -1.2, 2.0, 0.7])

    def formula(y, ddof=1):
        squares = (len(y) - 1) * y.var(ddof=ddof) + len(y) * y.mean() ** 2
        return stats.gamma(2 + len(y) / 2, scale=1 / (2 + squares / 2))

    result = verify(model, formula)
    assert result and result.checks[-1].message.endswith("undefined on some of size 1")
    assert not verify(model, lambda y: formula(y, 1 + (len(y) == 3)))


def test_a_formula_that_is_right_only_for_an_identity_covariance():
    with pm.Model() as model:
        mu = pm.MvNormal("mu", np.zeros(2), pm.Data("S", np.eye(2)))
        pm.Normal("y", mu, 1, observed=[1.0, 2])

    def formula(y, S, change=np.linalg.inv):
        cov = np.linalg.inv(change(S) + np.eye(2))
        return stats.multivariate_normal(cov @ y, cov)

    verify(model, formula).assert_agrees()
    assert not verify(model, lambda y, S: formula(y, S, np.asarray))


def test_flags_in_a_float_array_are_not_varied():
    with pm.Model() as model:
        lam, seen = pm.Gamma("lam", 2, 1), pm.Data("seen", np.ones(3))
        pm.Poisson("y", pm.math.switch(seen, lam, 1), observed=[1, 0, 4])
    verify(
        model, lambda y, seen: stats.gamma(2 + y @ seen, scale=1 / (1 + seen.sum()))
    ).assert_agrees()


@pytest.mark.parametrize("datasets", [2, 6])
def test_hyperparameters_are_varied_however_few_the_data_sets(datasets):
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", pm.Data("a", 1.0), 1), observed=[3, 4, 0, 1])
    result = checks.verify(
        model,
        lambda y, a: stats.gamma(a**2 + y.sum(), scale=1 / (1 + len(y))),
        sample=False,
        datasets=datasets,
    )
    assert result.verdict == "formula_mismatch"


@pytest.mark.parametrize("dtype", [int, float])
def test_counts_vary(dtype):
    with pm.Model() as model:
        trials = pm.Data("n", np.full(3, 8, dtype=dtype))
        pm.Binomial("y", trials, pm.Beta("p", 1, 1), observed=[3, 4, 5])
    verify(model, lambda y, n: stats.beta(1 + y.sum(), 1 + (n - y).sum())).assert_agrees()
    result = verify(model, lambda y, n: stats.beta(1 + y.sum(), 1 + (n.max() - y).sum()))
    assert [finding.code for finding in result.findings] == ["wrong-on-other-data"]


def test_a_hyperparameter_that_the_claim_does_not_take_is_named():
    with pm.Model() as model:
        pm.Data("unused", 1.0)
        mu = pm.Normal("mu", pm.Data("centre", 0.0))
        pm.Normal("y", mu, observed=pm.Data("values", [1.0, 2]))
    result = verify(model, lambda y: stats.norm(y.sum() / (1 + len(y)), (1 + len(y)) ** -0.5))
    assert result and "does not take centre, on which" in result.reason


def test_a_formula_may_refuse_small_data_sets_but_not_large_ones():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 2, 1), observed=[4, 0, 2, 1])

    def formula(y, most=np.inf):
        if not 3 <= len(y) <= most:
            raise ValueError("out of range")
        return stats.gamma(2 + y.sum(), scale=1 / (1 + len(y)))

    verify(model, formula).assert_agrees()
    assert verify(model, lambda y: formula(y, 4)).verdict == "formula_mismatch"
