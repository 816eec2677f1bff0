"""`verify_variational`: textbook updates, real slips, other factorisations, and bad input."""

import numpy as np
import pymc as pm
import pytest
from mean_field import CASES, LOG_2PI, e_log, pair_of
from scipy import special, stats

import checks
from checks import verify_variational
from closed_form import Categorical, Gamma, Joint, MultivariateNormal, Normal


def verify(case, **options):
    return verify_variational(case.model, case.q, updates=case.updates, elbo=case.elbo, **options)


def made(name, slip=None):
    return CASES[name](np.random.default_rng(5), slip)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1000, 1000 + 4 * len(CASES)))
def test_a_generated_pair_gets_the_right_verdict(seed):
    _, case, subject = pair_of(seed)
    result = verify(case, seed=seed)
    assert result.verdict == ("formula_mismatch" if subject else "agree"), result
    assert "quasi" not in result.reason
    assert not subject or subject in [found.subject for found in result.findings]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "slip", "cause"),
    [
        ("normal", "square of mean", "square-of-mean"),
        ("normal", "log of mean", "log-of-mean"),
        ("normal", "lost entropy", "lost-entropy"),
        ("mixture", "square of mean", "square-of-mean"),
        ("topics", "log of mean", "log-of-mean"),
        ("topics", "hard labels", "hard-assignment"),
        ("random_effects", "inverse of mean", "inverse-of-mean"),
        ("random_effects", "no prior", "missing-term"),
        ("normal", "half a count", ""),
        ("regression", "transposed root", ""),
        ("regression", "diagonal root", ""),
        ("regression", "n for d", ""),
        ("sticks", "shifted sum", ""),
    ],
)
def test_the_cause_is_named_only_if_it_explains_the_claim(name, slip, cause):
    assert verify(made(name, slip)).findings[0].cause == cause


def test_an_elbo_that_lacks_a_constant_is_told_the_constant():
    case = made("normal", "constant")
    (found,) = verify(case).findings
    count = case.model["y"].type.shape[0] + 1
    assert (found.code, found.size) == ("elbo-off-by-constant", pytest.approx(count * LOG_2PI / 2))


@pytest.mark.slow
def test_a_wrong_update_has_a_plot_and_a_record():
    for case in (made("normal", "half a count"), made("mixture", "one more")):
        result = verify(case)
        assert result.plot().axes
        assert checks.Result.model_validate_json(result.model_dump_json()).findings


@pytest.mark.parametrize("extra", [0, 0.5])
def test_the_right_shape_depends_on_the_factorisation(extra):
    y = np.array([0.4, 1.9, 1.2])
    with pm.Model() as model:
        lam = pm.Gamma("lam", 2, 1)
        pm.Normal("y", pm.Normal("mu", 0, tau=2 * lam), tau=lam, observed=y)

    def together(y):
        rate = 1 + (y @ y - y.sum() ** 2 / 5) / 2
        return Joint(lam=Gamma(3.5 + extra, rate), mu=lambda lam: Normal(0.7, (5 * lam) ** -0.5))

    def apart(mu, y):
        squares = ((y - mu.mean()) ** 2).sum() + 2 * mu.mean() ** 2 + 5 * mu.var()
        return Gamma(3.5 + extra, 1 + squares / 2)

    joint = verify_variational(
        model, {("mu", "lam"): together(y)}, updates={("mu", "lam"): together}
    )
    split = verify_variational(
        model, {"mu": Normal(0, 1), "lam": Gamma(1, 1)}, updates={"lam": apart}
    )
    assert (bool(joint), bool(split)) == (extra == 0, extra == 0.5)


@pytest.mark.parametrize(("power", "verdict"), [(1, "agree"), (-1, "formula_mismatch")])
def test_a_slip_that_hides_at_the_given_hyperparameter(power, verdict):
    h = np.tanh(0.5) / 4
    with pm.Model() as model:
        w = pm.Normal("w", 0, tau=pm.Data("alpha", 1.0))
        pm.Potential("bound", w - h * (2 * w) ** 2)

    def update(alpha):
        precision = alpha**power + 8 * h
        return Normal(1 / precision, precision**-0.5)

    assert verify_variational(model, {"w": Normal(0, 1)}, updates={"w": update}).verdict == verdict


@pytest.mark.parametrize(("power", "weight"), [(2, 1), (1, 1), (2, 0.7)])
def test_the_term_at_fault_in_an_elbo_is_named(power, weight):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("f"), pm.Data("sigma", 1.0), observed=1)

    def elbo(f, y, sigma):
        fit = LOG_2PI + power * np.log(sigma) + ((y - f.mean()) ** 2 + f.var()) / sigma**power
        return -(weight * fit + f.var() + f.mean() ** 2 - 1 - np.log(f.var())) / 2

    result = verify_variational(model, {"f": Normal(0, 1)}, elbo=elbo)
    assert bool(result) == ((power, weight) == (2, 1))
    assert result or ("p(y |" in result.reason and "p(f |" not in result.reason)


@pytest.mark.parametrize("power", [2, 1])
def test_an_sd_for_a_variance_in_a_sparse_bound(power):
    with pm.Model() as model:
        u = pm.Normal("u")
        pm.Normal("y", pm.Normal("f", 0.8 * u, 0.6), 0.5, observed=1)
    best = Joint(u=Normal(0.8 / 0.89, (0.25 / 0.89) ** 0.5), f=lambda u: Normal(0.8 * u, 0.6))
    noise = 0.5**power
    bound = stats.norm(0, np.sqrt(0.64 + noise)).logpdf(1) - 0.36 / (2 * noise)
    assert bool(verify_variational(model, {("u", "f"): best}, elbo=bound)) == (power == 2)


def test_one_normal_factor_of_two_variables():
    x, y = np.array([0.5, 1, 2.5]), np.array([1.0, 0.2, 3])
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("a") + pm.Normal("b") * x, tau=pm.Gamma("tau", 2, 1), observed=y)
    design = np.column_stack([x**0, x])

    def update(tau, keep=1):
        cov = np.linalg.inv(np.eye(2) + tau.mean() * design.T @ design)
        return MultivariateNormal(tau.mean() * cov @ design.T @ y, cov * [[1, keep], [keep, 1]])

    q = {("a", "b"): update(Gamma(1, 1)), "tau": stats.gamma(2)}
    assert verify_variational(model, q, updates={("a", "b"): update})
    assert not verify_variational(model, q, updates={("a", "b"): lambda tau: update(tau, 0)})


@pytest.mark.parametrize("truncated", [True, False])
def test_a_factor_with_bounds(truncated):
    sign = np.array([1, -1, 1])
    with pm.Model() as model:
        z = pm.Normal("z", pm.Normal("b"), shape=3, initval=sign)
        pm.Potential("signs", pm.math.switch(sign * z > 0, 0, -np.inf))

    def update_z(b, edge=0.0):
        low, high = np.where(sign > 0, edge, -np.inf), np.where(sign > 0, np.inf, -edge)
        return stats.truncnorm(low - b.mean(), high - b.mean(), b.mean())

    q = {"b": Normal(0, 1), "z": update_z(Normal(0, 1))}
    updates = {
        "b": lambda z: Normal(z.mean().sum() / 4, 0.5),
        "z": lambda b: update_z(b, 0 if truncated else 0.3),
    }
    result = verify_variational(model, q, updates=updates)
    assert [found.cause for found in result.findings] == ([] if truncated else ["support"])


def test_a_factor_that_is_not_conjugate_is_integrated():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), pm.math.exp(pm.Normal("h")), observed=2)

    def update(h, spread=2):
        precision = np.exp(-2 * h.mean() + spread * h.var())
        return Normal(2 * precision / (1 + precision), (1 + precision) ** -0.5)

    q = {"mu": Normal(0, 1), "h": Normal(0, 0.4)}
    assert verify_variational(model, q, updates={"mu": update})
    assert not verify_variational(model, q, updates={"mu": lambda h: update(h, 0)})
    unfit = verify_variational(model, q, updates={"h": lambda mu: Normal(0, 0.5)})
    assert unfit.findings[0].cause == "family"


@pytest.mark.parametrize("spread", [1, 0])
def test_a_sampled_elbo_states_its_resolution(spread):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 3)), rng.integers(2, size=20)
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=X @ pm.Normal("w", shape=3), observed=y)
    nodes, weights = special.roots_hermitenorm(150)

    def elbo(w):
        m, cov = w.mean(), w.cov()
        eta = X @ m + spread * nodes[:, None] * np.sqrt(np.einsum("ij,jk,ik->i", X, cov, X))
        fit = weights @ special.log_expit((2 * y - 1) * eta).sum(axis=1) / weights.sum()
        return fit + (3 + np.linalg.slogdet(cov)[1] - m @ m - np.trace(cov)) / 2

    result = verify_variational(
        model, {"w": MultivariateNormal([0.3, 0, 1], np.eye(3) / 4)}, elbo=elbo
    )
    assert bool(result) == bool(spread)
    assert 1e-6 < result.checks[0].tolerance < 0.25


def test_labels_in_a_chain_may_be_updated_all_at_once():
    with pm.Model() as model:
        s = pm.Bernoulli("s", 0.4, shape=6)
        pm.Potential("neighbours", 0.8 * (s[1:] * s[:-1]).sum())

    def update(s, strength=0.8):
        on = special.expit(special.logit(0.4) + strength * np.convolve(s.mean(), [1, 0, 1], "same"))
        return stats.bernoulli(on)

    q = {"s": stats.bernoulli(0.5)}
    assert verify_variational(model, q, updates={"s": update})
    assert not verify_variational(model, q, updates={"s": lambda s: update(s, 0.4)})


def test_vague_factors_keep_their_digits():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("lam", 0.001, 0.001), observed=2)
    q = Gamma(0.001, 0.001)
    elbo = 2 * e_log(q) - q.mean() - np.log(2)
    assert verify_variational(model, {"lam": q}, elbo=elbo)
    assert not verify_variational(model, {"lam": q}, elbo=elbo + 1e-4)


def test_an_update_is_not_blamed_for_another_factor_with_impossible_values():
    case = made("normal")
    q = case.q | {"tau": Normal(1, 2)}
    updates = {"mu": lambda tau: Normal(0, 1)}
    assert verify_variational(case.model, q, updates=updates).verdict == "inconclusive"
    wrong = verify_variational(case.model, case.q, updates={"tau": lambda mu: Normal(0, 1)})
    assert wrong.findings[0].cause == "support"


def test_a_crash_in_an_update_is_an_error():
    case = made("normal")
    result = verify_variational(case.model, case.q, updates={"mu": lambda tau: tau.no_such_thing})
    assert result.verdict == "error" and "no_such_thing" in result.traceback


Q = {"mu": Normal(0, 1), "tau": Gamma(1, 1)}


@pytest.mark.parametrize(
    ("q", "claims", "words"),
    [
        (Q, {}, "nothing is claimed"),
        (None, {"elbo": 0}, "q must be a dict"),
        ({"mu": Q["mu"]}, {"elbo": 0}, "no factor for tau"),
        (Q | {"y": Q["mu"]}, {"elbo": 0}, "is observed"),
        (Q | {("mu", "tau"): Q}, {"elbo": 0}, "more than one factor"),
        (Q | {"mu": 3}, {"elbo": 0}, "must be a distribution"),
        (Q | {"mu": Normal([0, 0], 1)}, {"elbo": 0}, "shape"),
        (Q | {"mu": Categorical([0.5, 0.5])}, {"elbo": 0}, "mu is continuous"),
        (Q, {"updates": {"nu": print}}, "updates names nu"),
        (Q, {"updates": {"mu": None}}, "must be a function"),
        (Q, {"updates": {"mu": lambda tau: None}}, "must be a distribution"),
        (Q, {"updates": {"mu": lambda tau, x: tau}}, "takes x"),
        (Q, {"elbo": lambda mu: [1, 2]}, "one number"),
    ],
)
def test_bad_input_is_refused(q, claims, words):
    with pytest.raises(ValueError, match=words):
        verify_variational(made("normal").model, q, **claims)
